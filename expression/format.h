// The text of a value, as CAST(… AS VARCHAR) gives it.
#pragma once

#include <cstdint>
#include <string>

#include "base/time_zone.h"
#include "circa/types.h"

namespace circa::scalar {

// For any type that is stored as an integer.
void AppendStored(std::string& out, Int128 value, Type type, const TimeZone& zone);
void AppendReal(std::string& out, double value, Type type);

// With zeros in front, up to `digits` digits.
void AppendPadded(std::string& out, uint64_t value, int digits);
// As "+02" or "-04:30".
void AppendOffset(std::string& out, int64_t seconds);

}  // namespace circa::scalar
