#pragma once

#include <cstdint>
#include <string>

namespace circa {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

// SQL types, named as in DuckDB. The numbers are stored in database files.
enum class TypeId : uint8_t {
  kNull = 0,  // an untyped NULL
  kBoolean = 1,
  kTinyInt = 2,
  kSmallInt = 3,
  kInteger = 4,
  kBigInt = 5,
  kHugeInt = 6,
  kUTinyInt = 7,
  kUSmallInt = 8,
  kUInteger = 9,
  kUBigInt = 10,
  kFloat = 11,
  kDouble = 12,
  kDecimal = 13,      // an integer count of 10^-scale
  kDate = 14,         // days since 1970-01-01
  kTime = 15,         // 10^-scale seconds since midnight
  kTimestamp = 16,    // 10^-scale seconds since 1970-01-01, on a wall clock
  kTimestampTz = 17,  // 10^-scale seconds since 1970-01-01 UTC
  kInterval = 18,     // months (top 32 bits), days (next 32) and microseconds (low 64)
  kVarchar = 19,
};

struct Type {
  TypeId id = TypeId::kNull;
  uint8_t precision = 0;  // decimals only
  uint8_t scale = 0;      // digits after the point, of a decimal or of a time's seconds

  static constexpr Type Decimal(int precision, int scale) {
    return {TypeId::kDecimal, static_cast<uint8_t>(precision), static_cast<uint8_t>(scale)};
  }
  static constexpr Type Time(int scale = 6) {
    return {TypeId::kTime, 0, static_cast<uint8_t>(scale)};
  }
  static constexpr Type Timestamp(int scale = 6) {
    return {TypeId::kTimestamp, 0, static_cast<uint8_t>(scale)};
  }
  static constexpr Type TimestampTz(int scale = 6) {
    return {TypeId::kTimestampTz, 0, static_cast<uint8_t>(scale)};
  }

  // The SQL spelling, such as "DECIMAL(15,2)".
  std::string Name() const;

  bool operator==(const Type&) const = default;
};

struct Field {
  std::string name;
  Type type;

  bool operator==(const Field&) const = default;
};

}  // namespace circa
