#pragma once

#include <cstddef>
#include <string_view>

#include "planner/source.h"

namespace circa {

// As Source::Fail, for a statement over a stated limit. No host engine gets such a statement.
[[noreturn]] void FailOverLimit(const Source& source, size_t offset, std::string_view message);

}  // namespace circa
