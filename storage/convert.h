#pragma once

#include "base/vector.h"
#include "circa/types.h"

namespace circa {

// The same values in the type of `column`. Throws Error unless each of them converts back to
// itself. Numbers convert to numbers, and times to times of the same kind; a date is a midnight.
Vector ConvertLosslessly(const Vector& values, const Field& column);

}  // namespace circa
