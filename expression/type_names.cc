#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/refusal.h"
#include "circa/error.h"
#include "expression/build.h"
#include "expression/function.h"

namespace circa {
namespace {

struct NamedType {
  Type type;
  std::array<std::string_view, 7> names;
};

constexpr NamedType kTypes[] = {
    {{TypeId::kBoolean}, {"boolean", "bool", "logical"}},
    {{TypeId::kTinyInt}, {"tinyint", "int1"}},
    {{TypeId::kSmallInt}, {"smallint", "int2", "int16", "short"}},
    {{TypeId::kInteger}, {"integer", "int", "int4", "int32", "signed"}},
    {{TypeId::kBigInt}, {"bigint", "int8", "int64", "long"}},
    {{TypeId::kHugeInt}, {"hugeint", "int128"}},
    {{TypeId::kUTinyInt}, {"utinyint", "uint8"}},
    {{TypeId::kUSmallInt}, {"usmallint", "uint16"}},
    {{TypeId::kUInteger}, {"uinteger", "uint32"}},
    {{TypeId::kUBigInt}, {"ubigint", "uint64"}},
    {{TypeId::kFloat}, {"float", "float4", "real"}},
    {{TypeId::kDouble}, {"double", "float8", "double precision"}},
    {Type::Decimal(18, 3), {"decimal", "numeric", "dec"}},
    {{TypeId::kDate}, {"date"}},
    {Type::Time(), {"time"}},
    {Type::Time(9), {"time_ns"}},
    {Type::Timestamp(), {"timestamp", "datetime", "timestamp_us"}},
    {Type::Timestamp(0), {"timestamp_s"}},
    {Type::Timestamp(3), {"timestamp_ms"}},
    {Type::Timestamp(9), {"timestamp_ns"}},
    {Type::TimestampTz(), {"timestamptz", "timestamp with time zone"}},
    {Type::TimestampTz(9), {"timestamptz_ns"}},
    {{TypeId::kInterval}, {"interval"}},
    {{TypeId::kVarchar}, {"varchar", "text", "string", "char", "bpchar", "nvarchar"}},
};

Type WithModifiers(Type type, std::span<const int> modifiers) {
  const int first = modifiers[0];
  if (type.id == TypeId::kDecimal) {
    const int scale = modifiers.size() > 1 ? modifiers[1] : 0;
    if (modifiers.size() > 2 || first < 1 || first > scalar::kMaxPrecision || scale < 0 ||
        scale > first) {
      throw Error("DECIMAL takes a precision from 1 to 38, and a scale from 0 to that precision");
    }
    return Type::Decimal(first, scale);
  }
  if (type == scalar::kTimestamp) {
    if (modifiers.size() > 1 || first < 0 || first > 9) {
      throw Error("TIMESTAMP takes one precision, from 0 to 9");
    }
    return Type::Timestamp((first + 2) / 3 * 3);
  }
  if (IsText(type) && modifiers.size() == 1) return type;
  throw Error(fmt::format("type {} takes no such numbers in brackets: remove them", type.Name()));
}

}  // namespace

Type TypeNamed(std::string_view name, std::span<const int> modifiers) {
  for (const NamedType& named : kTypes) {
    if (name.empty() || std::ranges::find(named.names, name) == named.names.end()) continue;
    return modifiers.empty() ? named.type : WithModifiers(named.type, modifiers);
  }
  throw UnknownName(fmt::format(
      "type \"{}\" is unknown or not supported: use a number, text, date, time or boolean type",
      name));
}

}  // namespace circa
