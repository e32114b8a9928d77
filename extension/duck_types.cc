#include "extension/duck_types.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

namespace circa::duck {
namespace {

using enum TypeId;
using Pair = std::pair<Type, duckdb_type>;

constexpr auto kPairs = std::to_array<Pair>({
    {{kNull}, DUCKDB_TYPE_SQLNULL},
    {{kBoolean}, DUCKDB_TYPE_BOOLEAN},
    {{kTinyInt}, DUCKDB_TYPE_TINYINT},
    {{kSmallInt}, DUCKDB_TYPE_SMALLINT},
    {{kInteger}, DUCKDB_TYPE_INTEGER},
    {{kBigInt}, DUCKDB_TYPE_BIGINT},
    {{kHugeInt}, DUCKDB_TYPE_HUGEINT},
    {{kUTinyInt}, DUCKDB_TYPE_UTINYINT},
    {{kUSmallInt}, DUCKDB_TYPE_USMALLINT},
    {{kUInteger}, DUCKDB_TYPE_UINTEGER},
    {{kUBigInt}, DUCKDB_TYPE_UBIGINT},
    {{kFloat}, DUCKDB_TYPE_FLOAT},
    {{kDouble}, DUCKDB_TYPE_DOUBLE},
    {{kDate}, DUCKDB_TYPE_DATE},
    {Type::Time(), DUCKDB_TYPE_TIME},
    {Type::Time(9), DUCKDB_TYPE_TIME_NS},
    {Type::Timestamp(0), DUCKDB_TYPE_TIMESTAMP_S},
    {Type::Timestamp(3), DUCKDB_TYPE_TIMESTAMP_MS},
    {Type::Timestamp(), DUCKDB_TYPE_TIMESTAMP},
    {Type::Timestamp(9), DUCKDB_TYPE_TIMESTAMP_NS},
    {Type::TimestampTz(), DUCKDB_TYPE_TIMESTAMP_TZ},
    {Type::TimestampTz(9), DUCKDB_TYPE_TIMESTAMP_TZ_NS},
    {{kInterval}, DUCKDB_TYPE_INTERVAL},
    {{kVarchar}, DUCKDB_TYPE_VARCHAR},
    {{kVarchar}, DUCKDB_TYPE_ENUM},
});

}  // namespace

DuckType ToDuck(Type type) {
  if (type.id == kDecimal) return DuckType(duckdb_create_decimal_type(type.precision, type.scale));
  const auto* pair = std::ranges::find(kPairs, type, &Pair::first);
  if (pair == kPairs.end()) throw std::logic_error("DuckDB has no type for " + type.Name());
  return DuckType(duckdb_create_logical_type(pair->second));
}

DuckType ToDuck(const ResultColumn& column) {
  return column.element ? DuckType(duckdb_create_list_type(ToDuck(*column.element)))
                        : ToDuck(column.type);
}

std::optional<Type> FromDuck(duckdb_logical_type type) {
  const duckdb_type id = duckdb_get_type_id(type);
  if (id == DUCKDB_TYPE_DECIMAL)
    return Type::Decimal(duckdb_decimal_width(type), duckdb_decimal_scale(type));
  const auto* pair = std::ranges::find(kPairs, id, &Pair::second);
  return pair == kPairs.end() ? std::nullopt : std::optional(pair->first);
}

}  // namespace circa::duck
