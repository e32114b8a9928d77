// Random numbers addressed by (stream, counter), so that scheduling cannot change them.
#pragma once

#include <cstdint>

#include "circa/types.h"

namespace circa {

// A bijection in which every input bit affects every output bit (the SplitMix64 finaliser).
constexpr uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

constexpr uint64_t RandomAt(uint64_t stream, uint64_t counter) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return Mix(Mix(stream + kGoldenRatio) + (counter + 1) * kGoldenRatio);
}

// Maps random bits to [0, limit).
constexpr uint64_t Below(uint64_t random, uint64_t limit) {
  return static_cast<uint64_t>((UInt128{random} * limit) >> 64);
}

// Maps random bits to [0, 1).
constexpr double UnitInterval(uint64_t random) {
  return static_cast<double>(random >> 11) * 0x1p-53;
}

}  // namespace circa
