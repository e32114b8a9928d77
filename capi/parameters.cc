#include "capi/parameters.h"

#include <fmt/format.h>

#include "capi/boundary.h"

namespace circa::capi {
namespace {

Value ValueOf(const circa_parameter& given, size_t index) {
  switch (given.kind) {
    case CIRCA_NULL:
      return {};
    case CIRCA_BOOLEAN:
      return Value::Boolean(given.integer != 0);
    case CIRCA_INTEGER:
      return Value::Integer(given.integer);
    case CIRCA_REAL:
      return Value::Real(given.real);
    case CIRCA_TEXT:
      if (given.text == nullptr) ThrowNull(fmt::format("parameters[{}].text", index));
      return Value::Text(given.text);
    default:
      throw Misuse(fmt::format("`parameters[{}].kind` is {}. Use one from CIRCA_NULL to CIRCA_TEXT",
                               index, given.kind));
  }
}

}  // namespace

std::vector<Value> ValuesOf(const circa_parameter* parameters, size_t count) {
  std::vector<Value> values;
  for (size_t i = 0; i < count; ++i)
    values.push_back(ValueOf(Required(parameters, "parameters")[i], i));
  return values;
}

}  // namespace circa::capi
