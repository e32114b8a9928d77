// Turns values into 64-bit words, for hashing. Equal numbers, instants and strings have equal words
// in any type. An integer that fits is its own word; the others are hashed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/vector.h"

namespace circa {

// Writes the words of `count` rows from `first` on. All NULLs have one word.
void WriteWords(const Vector& keys, size_t first, size_t count, int64_t* words);

// A date, time, timestamp or interval in one unit. As in SQL's comparisons, a month is 30 days.
Int128 NanosecondsOf(Int128 stored, Type type);

// Whether the stored integers of that type are their words.
constexpr bool IsOwnWord(Type type) {
  return type.id < TypeId::kFloat && PhysicalOf(type) == Physical::kInt64;
}

}  // namespace circa
