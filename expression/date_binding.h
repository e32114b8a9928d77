// What the binders of date functions share. Most functions are written for a DATE or a TIMESTAMP
// only, and reach the other types through casts.
#pragma once

#include "expression/calendar.h"
#include "expression/cast.h"
#include "expression/node.h"

namespace circa::scalar {

// The part that a constant argument names.
const DatePart& PartArgument(const Request& request, size_t index);

// A date or a timestamp argument: as its day, and as a TIMESTAMP on the wall clock.
ExpressionPtr DayArgument(const Request& request, size_t index);
ExpressionPtr WallArgument(const Request& request, size_t index);

}  // namespace circa::scalar
