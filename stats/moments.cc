#include "stats/moments.h"

#include <algorithm>

namespace circa {

double Moments::Scatter() const { return std::max(sums[1] - sums[0] * (sums[0] / count), 0.0); }

Moments Moments::Around(double new_pivot) const {
  const double d = pivot - new_pivot;
  const auto [s1, s2, s3, s4] = sums;
  const double n = count;
  return {n,
          new_pivot,
          {s1 + d * n, s2 + d * (2 * s1 + d * n), s3 + d * (3 * s2 + d * (3 * s1 + d * n)),
           s4 + d * (4 * s3 + d * (6 * s2 + d * (4 * s1 + d * n)))}};
}

void Moments::Merge(const Moments& other) {
  if (other.count == 0) return;
  if (count == 0) {
    *this = other;
    return;
  }
  const double offsets = sums[0] + other.sums[0] + (other.pivot - pivot) * other.count;
  *this = Around(pivot + offsets / (count + other.count));
  const Moments added = other.Around(pivot);
  count += added.count;
  for (size_t k = 0; k < sums.size(); ++k) sums[k] += added.sums[k];
}

}  // namespace circa
