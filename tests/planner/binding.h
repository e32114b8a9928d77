// Parses and binds statements against one small table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "circa/error.h"
#include "planner/statement.h"
#include "storage/table.h"

namespace circa {

inline const std::vector<Field> kFields = {
    {"a", {TypeId::kInteger}},     {"b", {TypeId::kBigInt}},     {"s", {TypeId::kVarchar}},
    {"Price", {TypeId::kDouble}},  {"error", {TypeId::kDouble}}, {"confidence", {TypeId::kDouble}},
    {"energy", {TypeId::kDouble}}, {"f", {TypeId::kBoolean}}};

inline BoundQuery BindSql(std::string_view sql, const std::vector<Value>& parameters = {}) {
  auto table = std::make_shared<Table>();
  table->fields = kFields;
  return Bind(ParseStatement(sql), [&](std::string_view) { return table; }, parameters, TimeZone());
}

// The message that parsing or binding fails with, or "no error".
inline std::string ErrorOf(std::string_view sql, const std::vector<Value>& parameters = {}) {
  try {
    BindSql(sql, parameters);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace circa
