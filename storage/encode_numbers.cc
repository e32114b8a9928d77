#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>
#include <utility>

#include "kernels/encode.h"
#include "storage/column_encoder.h"

namespace circa {
namespace {

constexpr int kMostDigits = 15;

double Power(int digits) { return static_cast<double>(PowerOfTen(digits)); }

// The fewest digits after the point that spell every real of the column, which has no NULL left.
std::optional<int> ShortDecimalDigits(const StagedColumn& column) {
  const bool single = column.field.type.id == TypeId::kFloat;
  // Any float is a decimal of nine digits, but only shorter ones are narrower than its bits.
  const double limit = single ? 0x1p24 : 0x1p51 - 1;
  const double lowest = RealOfKey(column.range.min);
  const double highest = RealOfKey(column.range.max);
  const std::span<const int64_t> keys = column.keys;
  const size_t blocks = BlocksFor(keys.size());
  // Each try starts at the block that ended the last, so a late long value costs no extra pass.
  size_t block = 0;
  for (int digits = 0; digits <= kMostDigits; ++digits) {
    const double power = Power(digits);
    if (!(-lowest * power < limit && highest * power < limit)) break;
    size_t passed = 0;
    for (; passed < blocks; ++passed, block = (block + 1) % blocks) {
      const std::span rest = keys.subspan(block * kBlockRows);
      if (!AreShortDecimals(rest.first(std::min(kBlockRows, rest.size())), power, single)) break;
    }
    if (passed == blocks) return digits;
  }
  return {};
}

// Turns the keys of reals into the integers of their encoding. Returns what those integers exceed
// the new keys by.
Int128 ChooseRealEncoding(StagedColumn& column, ColumnChunk& chunk) {
  std::array limits = {column.range.min, column.range.max};
  Int128 bias = 0;
  if (const std::optional<int> digits = ShortDecimalDigits(column)) {
    chunk.encoding = Encoding::kShortDecimal;
    chunk.digits = static_cast<uint8_t>(*digits);
    ToShortDecimals(column.keys, Power(*digits));
    ToShortDecimals(limits, Power(*digits));
  } else {
    chunk.encoding = Encoding::kFloatBits;
    chunk.real_sum = SumRealKeys(column.keys, column.valid_or_null());
    if (column.field.type.id == TypeId::kFloat) {
      const auto narrow = [](int64_t& key) {
        key = OrderedBits(static_cast<float>(RealOfKey(key)));
      };
      std::ranges::for_each(column.keys, narrow);
      std::ranges::for_each(limits, narrow);
    } else {
      bias = kKeySign;
    }
  }
  column.range = {limits[0], limits[1]};
  return bias;
}

void EncodeKeys(StagedColumn& column, EncodedColumn& encoded) {
  ColumnChunk& chunk = encoded.chunk;
  const Type type = column.field.type;
  FillNulls(column.keys, column.valid_or_null(), column.range.min);
  const auto value_of = [&](int64_t key) {
    return IsReal(type) ? Value::Real(RealOfKey(key), type) : Value::Integer(key, type);
  };
  chunk.min = value_of(column.range.min);
  chunk.max = value_of(column.range.max);
  const Int128 bias = IsReal(type) ? ChooseRealEncoding(column, chunk) : 0;
  const auto [low, high] = column.range;
  chunk.base = low + bias;
  if (low == high) return;
  if (chunk.encoding != Encoding::kFloatBits) chunk.step = CommonStep(column.keys, low);
  const auto max_code = static_cast<uint64_t>(Int128{high} - low) / chunk.step;
  chunk.max_code = max_code;
  chunk.codes.width = std::bit_width(max_code);
  NarrowToCodes(column.keys, low, chunk.step, chunk.codes.width);
  encoded.low_codes = column.keys.data();
}

void EncodeWide(StagedColumn& column, EncodedColumn& encoded) {
  ColumnChunk& chunk = encoded.chunk;
  Int128 low = kInt128Max;
  Int128 high = kInt128Min;
  for (size_t row = 0; row < column.rows; ++row) {
    if (column.IsNull(row)) continue;
    low = std::min(low, column.wide[row]);
    high = std::max(high, column.wide[row]);
  }
  const auto distance = [&](size_t row) {
    return column.IsNull(row) ? 0 : static_cast<UInt128>(column.wide[row]) - low;
  };
  UInt128 divisor = 0;
  for (size_t row = 0; row < column.rows && divisor != 1; ++row) {
    for (UInt128 other = distance(row); divisor != 0 || other != 0;) {
      if (divisor != 0 && (other %= divisor) == 0) break;
      std::swap(divisor, other);
    }
  }
  if (divisor != 0 && divisor >> 64 == 0) chunk.step = static_cast<uint64_t>(divisor);
  chunk.min = Value::Integer(low, column.field.type);
  chunk.max = Value::Integer(high, column.field.type);
  chunk.base = low;
  chunk.max_code = (static_cast<UInt128>(high) - low) / chunk.step;
  const int high_width = std::bit_width(static_cast<uint64_t>(chunk.max_code >> 64));
  const int low_width = high_width > 0 ? 64 : std::bit_width(static_cast<uint64_t>(chunk.max_code));
  chunk.codes.width = low_width + high_width;

  // The high parts overwrite the front of the values, which has been read by then.
  column.keys.resize(column.rows);
  auto* high_codes = reinterpret_cast<char*>(column.wide.data());
  const size_t high_bytes = CodeBytes(high_width);
  for (size_t row = 0; row < column.rows; ++row) {
    const UInt128 code = chunk.step == 1 ? distance(row) : distance(row) / chunk.step;
    const auto top = static_cast<uint64_t>(code >> 64);
    column.keys[row] = static_cast<int64_t>(code);
    std::memcpy(high_codes + row * high_bytes, &top, sizeof(top));
  }
  NarrowToCodes(column.keys, 0, 1, low_width);
  encoded.low_codes = column.keys.data();
  encoded.high_codes = high_codes;
}

}  // namespace

EncodedColumn EncodeNumbers(StagedColumn& column) {
  EncodedColumn encoded;
  ColumnChunk& chunk = encoded.chunk;
  chunk.null_count = static_cast<uint32_t>(column.CountNulls());
  if (chunk.null_count == column.rows) {
    chunk.encoding = IsReal(column.field.type) ? Encoding::kShortDecimal : Encoding::kInteger;
    chunk.min = chunk.max = Value::Null(column.field.type);
  } else if (column.wide.empty()) {
    EncodeKeys(column, encoded);
  } else {
    EncodeWide(column, encoded);
  }
  return encoded;
}

}  // namespace circa
