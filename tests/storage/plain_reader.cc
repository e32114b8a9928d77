#include "tests/storage/plain_reader.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/vector.h"

namespace circa {
namespace {

UInt128 CodeAt(const PlaneView& planes, size_t position) {
  UInt128 code = 0;
  for (int band = planes.bands() - 1; band >= 0; --band) {
    const uint8_t* block = planes.data + planes.Offset(band, position / 512);
    for (int plane = 0; plane < planes.PlanesIn(band); ++plane) {
      code = code << 1 | (block[plane * 64 + position % 512 / 8] >> position % 8 & 1);
    }
  }
  return code;
}

Value ValueOf(const ColumnChunk& chunk, Type type, UInt128 code) {
  const auto number = static_cast<Int128>(chunk.base + code * chunk.step);
  const bool single = type.id == TypeId::kFloat;
  if (chunk.encoding == Encoding::kInteger) return Value::Integer(number, type);
  if (chunk.encoding == Encoding::kDictionary) {
    return Value::Text(std::string(chunk.dictionary[static_cast<size_t>(code)]));
  }
  if (chunk.encoding == Encoding::kShortDecimal) {
    const double real = static_cast<double>(number) / std::pow(10.0, chunk.digits);
    return Value::Real(single ? static_cast<float>(real) : real, type);
  }
  return Value::Real(single ? FromOrderedBits(static_cast<uint32_t>(number))
                            : FromOrderedBits(static_cast<uint64_t>(number)),
                     type);
}

bool Same(const Value& a, const Value& b) {
  if (a.is_null() || b.is_null()) return a.is_null() == b.is_null();
  if (IsText(a.type())) return a.text() == b.text();
  if (IsReal(a.type())) return OrderedBits(a.real()) == OrderedBits(b.real());
  return a.integer() == b.integer();
}

void CheckCodes(const ColumnChunk& chunk, Type type, const std::vector<UInt128>& codes) {
  if (codes.empty() || chunk.encoding == Encoding::kText) {
    EXPECT_TRUE(chunk.min.is_null() && chunk.max.is_null());
    EXPECT_EQ(chunk.codes.width, 0);
    return;
  }
  const auto [least, most] = std::ranges::minmax(codes);
  EXPECT_TRUE(least == 0 && most == chunk.max_code);
  EXPECT_TRUE(most == 0 ? chunk.codes.width == 0 : most >> (chunk.codes.width - 1) == 1);
  EXPECT_TRUE(Same(chunk.min, ValueOf(chunk, type, 0)));
  EXPECT_TRUE(Same(chunk.max, ValueOf(chunk, type, most)));
  EXPECT_EQ(chunk.min.type(), type);
  if (chunk.encoding == Encoding::kDictionary) {
    EXPECT_TRUE(chunk.dictionary.size == most + 1);
    std::vector<bool> used(chunk.dictionary.size);
    for (const UInt128 code : codes) used.at(static_cast<size_t>(code)) = true;
    for (size_t code = 1; code < used.size(); ++code) {
      ASSERT_TRUE(used[code] && chunk.dictionary[code - 1] < chunk.dictionary[code]);
    }
  } else if (chunk.encoding == Encoding::kFloatBits) {
    long double sum = 0;
    long double magnitude = 0;
    for (const UInt128 code : codes) {
      sum += ValueOf(chunk, type, code).real();
      magnitude += std::abs(ValueOf(chunk, type, code).real());
    }
    EXPECT_TRUE(!(magnitude < 1e308) || std::abs(chunk.real_sum - sum) <= 1e-13 * magnitude);
  } else if (chunk.codes.width <= 64) {
    EXPECT_TRUE(chunk.code_sum == std::accumulate(codes.begin(), codes.end(), UInt128{0}));
  }
}

Values ReadShuffled(const Segment& segment, size_t column, Type type) {
  const ColumnChunk& chunk = segment.columns[column];
  segment.Touch(column, 0, segment.blocks());
  segment.TouchDictionary(column);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(chunk.codes.data) % 64, 0);
  Values values(segment.rows);
  std::vector<UInt128> codes;
  TextTile tile;
  for (size_t position = 0; position < segment.blocks() * kBlockRows; ++position) {
    const bool is_text = chunk.encoding == Encoding::kText && position < segment.rows;
    if (is_text && position % kTileRows == 0) segment.ReadText(column, position / kTileRows, tile);
    const UInt128 code = CodeAt(chunk.codes, position);
    if (chunk.null_count > 0 ? CodeAt(chunk.validity, position) == 0 : position >= segment.rows) {
      EXPECT_TRUE(code == 0 && (!is_text || tile[position % kTileRows].empty()));
      continue;
    }
    codes.push_back(code);
    values.at(position) =
        is_text ? Value::Text(std::string(tile[position % kTileRows])) : ValueOf(chunk, type, code);
  }
  EXPECT_EQ(codes.size(), segment.rows - chunk.null_count);
  CheckCodes(chunk, type, codes);
  return values;
}

std::string Spell(const Value& value) {
  if (value.is_null()) return "NULL";
  return IsText(value.type()) ? value.text() : testing::PrintToString(value.ToDouble());
}

}  // namespace

Values ReadColumn(const Table& table, size_t column) {
  Values values(table.rows);
  std::vector<bool> seen(table.rows);
  size_t run_start = 0;
  size_t rows = 0;
  for (const auto& segment : table.segments) {
    if (!segment->is_head) run_start = rows;
    rows += segment->rows;
    Values shuffled = ReadShuffled(*segment, column, table.fields[column].type);
    std::vector<uint32_t> places(segment->rows);
    std::iota(places.begin(), places.end(), 0);
    segment->ToInputOrder(places);
    for (size_t position = 0; position < places.size(); ++position) {
      values.at(run_start + places[position]) = std::move(shuffled[position]);
      seen[run_start + places[position]] = true;
    }
  }
  EXPECT_EQ(rows, table.rows);
  EXPECT_EQ(std::count(seen.begin(), seen.end(), false), 0);
  return values;
}

testing::AssertionResult SameValues(const Values& actual, const Values& expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " rows, not " << expected.size();
  }
  const auto [got, wanted] = std::ranges::mismatch(actual, expected, Same);
  if (got == actual.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "row " << got - actual.begin() << " is " << Spell(*got) << ", not " << Spell(*wanted);
}

}  // namespace circa
