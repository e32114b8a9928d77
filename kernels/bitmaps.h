// Sets of numbers, as one bit for each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace circa {

void SetBits(const int64_t* bits, size_t count, std::span<uint64_t> bitmap);
// Those from `begin` up to `end`. The bitmap has a word for bit `end` too.
uint64_t CountBits(std::span<const uint64_t> bitmap, uint64_t begin, uint64_t end);

}  // namespace circa
