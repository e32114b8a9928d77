// Properties of SQL types that every layer needs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "circa/types.h"

namespace circa {

// How the values of a type are held in a Vector.
enum class Physical : uint8_t { kInt64, kInt128, kDouble, kText };

constexpr Physical PhysicalOf(Type type) {
  switch (type.id) {
    case TypeId::kFloat:
    case TypeId::kDouble:
      return Physical::kDouble;
    case TypeId::kVarchar:
      return Physical::kText;
    case TypeId::kHugeInt:
    case TypeId::kUBigInt:
    case TypeId::kInterval:
      return Physical::kInt128;
    case TypeId::kDecimal:
      return type.precision > 18 ? Physical::kInt128 : Physical::kInt64;
    default:
      return Physical::kInt64;
  }
}

constexpr bool IsInteger(Type type) {
  return type.id >= TypeId::kTinyInt && type.id <= TypeId::kUBigInt;
}
constexpr bool IsReal(Type type) { return PhysicalOf(type) == Physical::kDouble; }
constexpr bool IsText(Type type) { return type.id == TypeId::kVarchar; }
constexpr bool IsExactNumber(Type type) { return IsInteger(type) || type.id == TypeId::kDecimal; }
constexpr bool IsNumber(Type type) { return IsExactNumber(type) || IsReal(type); }

// A FLOAT is held as a double that a float can represent. Without `volatile`, GCC 12 drops the
// rounding where it vectorises two of these side by side.
inline double RoundToFloat(double value) {
  const volatile auto rounded = static_cast<float>(value);
  return rounded;
}
inline double RoundTo(Type type, double value) {
  return type.id == TypeId::kFloat ? RoundToFloat(value) : value;
}

inline constexpr Int128 kInt128Max = static_cast<Int128>(~UInt128{0} >> 1);
inline constexpr Int128 kInt128Min = -kInt128Max - 1;

// 10^exponent, for exponents from 0 to 38.
Int128 PowerOfTen(int exponent);

// What a stored integer is divided by to give the number it stands for: 10^scale for a decimal,
// otherwise 1.
double UnitsPerOne(Type type);

struct IntegerRange {
  Int128 lo = 0;
  Int128 hi = 0;
};

// The stored integers that `type` can hold, inclusive. Not for reals or text.
IntegerRange RangeOfType(Type type);

// Identifiers ignore the case of ASCII letters.
std::string FoldCase(std::string_view name);
bool SameName(std::string_view a, std::string_view b);

}  // namespace circa
