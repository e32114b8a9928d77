#pragma once

namespace circa {

// The sum of (y − guess)² over `rows` rows. `hits` of them have that mean, and that sum of squared
// distances from it. On the others y is 0.
inline double SquaresAround(double guess, double rows, double hits, double mean, double scatter) {
  const double offset = mean - guess;
  return scatter + hits * offset * offset + (rows - hits) * guess * guess;
}

}  // namespace circa
