// Hashes keys and picks them by their hash, for universe samples and sketches.
#pragma once

#include <cstddef>
#include <cstdint>

namespace circa {

// Lists first + i for each i below `count` at which Mix(keys[i] ^ salt) <= limit, and returns how
// many those are. Keys are signed integers of 4 or 8 `bytes` at any address, and count as 64 bits.
size_t PickKeys(const void* keys, size_t bytes, size_t count, uint64_t salt, uint64_t limit,
                int64_t first, int64_t* picked);

// Sets hashes[i] to Mix(keys[i] ^ salt).
void HashKeys(const int64_t* keys, size_t count, uint64_t salt, uint64_t* hashes);

}  // namespace circa
