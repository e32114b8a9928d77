#pragma once

#include <span>

namespace circa {

enum class Wave : bool { kSine, kCosine };

// Rounded to the nearest double, except where that is a close call: those come from the C library,
// which thus agrees on the others too.
void ComputeWave(Wave wave, std::span<const double> x, double* out);

}  // namespace circa
