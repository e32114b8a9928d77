#include "base/types.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "circa/value.h"

namespace circa {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<Int128, 39> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

template <typename T>
constexpr IntegerRange RangeOf() {
  return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
}

char FoldLetter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

std::string Type::Name() const {
  static constexpr std::array kNames = {
      "NULL",     "BOOLEAN",   "TINYINT",   "SMALLINT",    "INTEGER",  "BIGINT", "HUGEINT",
      "UTINYINT", "USMALLINT", "UINTEGER",  "UBIGINT",     "FLOAT",    "DOUBLE", "DECIMAL",
      "DATE",     "TIME",      "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL", "VARCHAR"};
  static constexpr std::array kUnits = {"_S", "_MS", "", "_NS"};
  std::string name = kNames.at(static_cast<size_t>(id));
  if (id == TypeId::kDecimal) return fmt::format("{}({},{})", name, precision, scale);
  if (id >= TypeId::kTime && id <= TypeId::kTimestampTz) name += kUnits.at(scale / 3);
  return name;
}

double Value::ToDouble() const {
  return IsReal(type_) ? real() : static_cast<double>(integer()) / UnitsPerOne(type_);
}

Int128 PowerOfTen(int exponent) { return kPowersOfTen.at(exponent); }

double UnitsPerOne(Type type) {
  return type.id == TypeId::kDecimal ? static_cast<double>(PowerOfTen(type.scale)) : 1.0;
}

IntegerRange RangeOfType(Type type) {
  switch (type.id) {
    case TypeId::kNull:
    case TypeId::kBoolean:
      return {0, 1};
    case TypeId::kTinyInt:
      return RangeOf<int8_t>();
    case TypeId::kSmallInt:
      return RangeOf<int16_t>();
    case TypeId::kInteger:
    case TypeId::kDate:
      return RangeOf<int32_t>();
    case TypeId::kUTinyInt:
      return RangeOf<uint8_t>();
    case TypeId::kUSmallInt:
      return RangeOf<uint16_t>();
    case TypeId::kUInteger:
      return RangeOf<uint32_t>();
    case TypeId::kUBigInt:
      return RangeOf<uint64_t>();
    case TypeId::kHugeInt:
    case TypeId::kInterval:
      return {kInt128Min, kInt128Max};
    case TypeId::kDecimal:
      return {1 - PowerOfTen(type.precision), PowerOfTen(type.precision) - 1};
    default:
      return RangeOf<int64_t>();
  }
}

std::string FoldCase(std::string_view name) {
  std::string folded(name);
  std::ranges::transform(folded, folded.begin(), FoldLetter);
  return folded;
}

bool SameName(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, FoldLetter, FoldLetter);
}

}  // namespace circa
