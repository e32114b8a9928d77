// The plans that indexes add, as EXPLAIN names them.
#pragma once

#include <string_view>

namespace circa {

inline constexpr std::string_view kSeekPlan = "index seek";
inline constexpr std::string_view kRarePlan = "rare values";

}  // namespace circa
