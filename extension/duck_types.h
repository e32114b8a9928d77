// Circa's types as DuckDB's, and back.
#pragma once

#include <optional>

#include "circa/result.h"
#include "extension/duck.h"

namespace circa::duck {

DuckType ToDuck(Type type);
DuckType ToDuck(const ResultColumn& column);

// An ENUM is text. Nothing if Circa has no such type.
std::optional<Type> FromDuck(duckdb_logical_type type);

// Calls `function` with a value of the C++ type in which DuckDB holds `type`. A wide integer comes
// as an Int128, which DuckDB aligns to only 8 bytes.
template <typename Function>
void VisitStored(Type type, const Function& function) {
  using enum TypeId;
  switch (type.id) {
    case kBoolean:
    case kUTinyInt:
      return function(uint8_t{});
    case kTinyInt:
      return function(int8_t{});
    case kSmallInt:
      return function(int16_t{});
    case kUSmallInt:
      return function(uint16_t{});
    case kNull:
    case kInteger:
    case kDate:
      return function(int32_t{});
    case kUInteger:
      return function(uint32_t{});
    case kUBigInt:
      return function(uint64_t{});
    case kHugeInt:
      return function(Int128{});
    case kFloat:
      return function(float{});
    case kDouble:
      return function(double{});
    case kDecimal:
      if (type.precision <= 4) return function(int16_t{});
      if (type.precision <= 9) return function(int32_t{});
      return type.precision <= 18 ? function(int64_t{}) : function(Int128{});
    case kBigInt:
    case kTime:
    case kTimestamp:
    case kTimestampTz:
      return function(int64_t{});
    case kInterval:
      return function(duckdb_interval{});
    case kVarchar:
      return function(duckdb_string_t{});
  }
}

}  // namespace circa::duck
