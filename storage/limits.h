// The largest table that Circa accepts. docs/limits.md states the same numbers.
#pragma once

#include <cstddef>
#include <string_view>

namespace circa {

inline constexpr size_t kMaxColumns = 32'768;
inline constexpr size_t kMaxNameBytes = 4096;

// Throws Error if it is too long. `kind` is what has the name, such as "table".
void CheckNameLength(std::string_view kind, std::string_view name);

}  // namespace circa
