#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace circa {

// For hash tables in memory, which mix the bits further. It is the same on every target, and has no
// branch on the length of a short text.
void HashTexts(std::span<const std::string_view> texts, uint64_t* hashes);

}  // namespace circa
