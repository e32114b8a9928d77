// Reads values from text, as CAST does. Each function returns null for text that it cannot read.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time_zone.h"
#include "circa/types.h"

namespace circa::scalar {

std::optional<int64_t> ParseBoolean(std::string_view text);
// The stored integer of an integer or a decimal, rounded. It may not fit the type.
std::optional<Int128> ParseExact(std::string_view text, Type type);
std::optional<double> ParseReal(std::string_view text, Type type);

// Throws Error if the text spells an infinite date. Even TRY_CAST must, since DuckDB gives no NULL.
void RefuseInfinity(std::string_view text);

// A DATE, a TIME or a timestamp. A TIMESTAMPTZ that names no zone is in `zone`.
std::optional<int64_t> ParseTemporal(std::string_view text, Type type, const TimeZone& zone);
std::optional<Int128> ParseInterval(std::string_view text);

}  // namespace circa::scalar
