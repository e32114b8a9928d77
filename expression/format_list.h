#pragma once

#include <string>

#include "base/time_zone.h"
#include "base/vector.h"

namespace circa {

// As DuckDB casts a list to VARCHAR: [a, 'b, c']. A value that could be misread is in quotes.
// None may be NULL.
std::string FormatList(const Vector& values, const TimeZone& zone);

}  // namespace circa
