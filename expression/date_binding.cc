#include "expression/date_binding.h"

#include <fmt/core.h>

#include "circa/error.h"

namespace circa::scalar {

const DatePart& PartArgument(const Request& request, size_t index) {
  const Value name = ConstantArgument(request, index, kVarchar, "part");
  const DatePart* part = name.is_null() ? nullptr : FindDatePart(name.text());
  if (part == nullptr) {
    throw Error(fmt::format("'{}' is not a part of a date: use one such as 'year', 'day' or 'hour'",
                            name.is_null() ? "NULL" : name.text()));
  }
  return *part;
}

ExpressionPtr DayArgument(const Request& request, size_t index) {
  const ExpressionPtr& x = request.arguments[index];
  if (!HasDate(x->type) && x->type != Type{}) ThrowMismatch(request);
  return MakeCast(x, kDate, request.zone);
}

ExpressionPtr WallArgument(const Request& request, size_t index) {
  const ExpressionPtr& x = request.arguments[index];
  if (!HasDate(x->type) && x->type != Type{}) ThrowMismatch(request);
  return MakeCast(x, kTimestamp, request.zone);
}

}  // namespace circa::scalar
