// Limits on whole numbers stay limits when they become doubles.
#pragma once

#include <cmath>

#include "base/bounds.h"
#include "circa/types.h"

namespace circa::synopses {

// For magnitudes below 2^127.
inline double RoundedUp(Int128 whole) {
  const auto nearest = static_cast<double>(whole);
  return static_cast<Int128>(nearest) < whole ? std::nextafter(nearest, kInfinity) : nearest;
}

inline double RoundedDown(Int128 whole) { return 0 - RoundedUp(-whole); }

}  // namespace circa::synopses
