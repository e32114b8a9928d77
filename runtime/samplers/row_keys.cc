#include "runtime/samplers/row_keys.h"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/random.h"
#include "circa/error.h"
#include "storage/arrow_parts.h"

namespace circa::samplers {
namespace {

constexpr uint64_t kNullWord = RandomAt(0, 0);

uint64_t WordOf(Int128 whole) {
  const auto low = static_cast<uint64_t>(whole);
  return whole == static_cast<int64_t>(low) ? low
                                            : RandomAt(low, static_cast<uint64_t>(whole >> 64));
}

uint64_t WordOf(double real) {
  if (std::abs(real) < 0x1p127 && real == std::trunc(real))
    return WordOf(static_cast<Int128>(real));
  return Mix(std::isnan(real) ? ~uint64_t{0} : std::bit_cast<uint64_t>(real));
}

// A decimal that a double can spell has the word of that double.
uint64_t WordOfDecimal(Int128 units, int scale) {
  constexpr int64_t kDigitsOfDouble = 1'000'000'000'000'000;
  constexpr int kLargestExactPower = 22;
  for (; scale > 0 && units % 10 == 0; --scale) units /= 10;
  if (scale == 0) return WordOf(units);
  if (units <= -kDigitsOfDouble || units >= kDigitsOfDouble || scale > kLargestExactPower) {
    return RandomAt(WordOf(units), scale);
  }
  return WordOf(static_cast<double>(units) / static_cast<double>(PowerOfTen(scale)));
}

void WriteWords(const Vector& keys, int64_t* words) {
  const auto fill = [&](const auto& word) {
    for (size_t i = 0, count = keys.size; i < count; ++i) words[i] = static_cast<int64_t>(word(i));
  };
  const Type type = keys.type;
  if (IsText(type)) {
    fill([&](size_t i) { return XXH3_64bits(keys.texts[i].data(), keys.texts[i].size()); });
  } else if (IsReal(type)) {
    fill([&](size_t i) { return WordOf(keys.reals[i]); });
  } else if (type.id == TypeId::kDecimal) {
    fill([&](size_t i) { return WordOfDecimal(keys.IntegerAt(i), type.scale); });
  } else if (type.id >= TypeId::kDate) {
    const Int128 nanoseconds = PowerOfTen(9 - type.scale) * (type.id == TypeId::kDate ? 86'400 : 1);
    fill([&](size_t i) { return WordOf(keys.integers[i] * nanoseconds); });
  } else if (PhysicalOf(type) == Physical::kInt128) {
    fill([&](size_t i) { return WordOf(keys.wide[i]); });
  } else {
    std::copy_n(keys.integers.data(), keys.size, words);
  }
  if (!keys.valid.empty()) {
    fill(
        [&](size_t i) { return keys.valid[i] != 0 ? static_cast<uint64_t>(words[i]) : kNullWord; });
  }
}

}  // namespace

ColumnReader::ColumnReader(const Schema& schema, const std::string& name)
    : index_(schema.Find(name)) {
  Schema column = schema.children[index_];
  // Bytes are laid out as strings are.
  std::string& format = (column.dictionary.empty() ? column : column.dictionary[0]).format;
  if (format == "z" || format == "vz") format.back() = 'u';
  if (format == "Z") format = "U";
  Released<ArrowSchema> exported;
  column.Export(exported);
  const std::optional<ArrowColumn> parsed = TryParseColumn(exported);
  if (!parsed) {
    throw Error(
        fmt::format("cannot use column \"{}\" as a key or a value: it has the Arrow format "
                    "\"{}\". Cast it to a number, a time, a string or binary",
                    name, format));
  }
  column_ = *parsed;
}

const Vector& ColumnReader::Read(const ArrowArray& batch, size_t first, size_t count) {
  BatchColumn{column_, batch, index_}.Read(first, count, values_);
  return values_;
}

RowKeys::RowKeys(const Schema& schema, std::span<const std::string> names)
    : words_(kImportRows, 0), more_(kImportRows) {
  for (const std::string& name : names) columns_.emplace_back(schema, name);
}

RowKeys::Words RowKeys::InPlace(const ArrowArray& batch) const {
  if (columns_.size() != 1 || columns_[0].column().index_layout) return {};
  const TypeId type = columns_[0].column().field.type.id;
  const ArrowArray& array = *batch.children[columns_[0].index()];
  if (type != TypeId::kInteger && type != TypeId::kBigInt) return {};
  if (MayHaveNulls(batch) || MayHaveNulls(array)) return {};
  const size_t bytes = type == TypeId::kInteger ? 4 : 8;
  return {static_cast<const char*>(array.buffers[1]) + (batch.offset + array.offset) * bytes,
          bytes};
}

const int64_t* RowKeys::Read(const ArrowArray& batch, size_t first, size_t count) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    WriteWords(columns_[i].Read(batch, first, count), (i == 0 ? words_ : more_).data());
    for (size_t row = 0; i > 0 && row < count; ++row) {
      words_[row] = static_cast<int64_t>(RandomAt(words_[row], more_[row]));
    }
  }
  return words_.data();
}

}  // namespace circa::samplers
