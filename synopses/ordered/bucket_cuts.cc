#include "synopses/ordered/bucket_cuts.h"

#include <algorithm>
#include <cmath>

#include "base/bounds.h"

namespace circa::synopses {
namespace {

// Halved, so that it cannot overflow.
double HalfLength(KeyRange keys, KeyType type) {
  return type.is_real() ? RealOfKey(keys.max) / 2 - RealOfKey(keys.min) / 2
                        : static_cast<double>(Distance(keys.min, keys.max)) / 2;
}

double HalfSpacing(std::span<const Bin> bins, KeyType type) {
  std::vector<double> gaps;
  for (size_t i = 1; i < bins.size(); ++i) {
    const KeyRange between{bins[i - 1].keys.max, bins[i].keys.min};
    if (!between.empty() && HalfLength(between, type) > 0)
      gaps.push_back(HalfLength(between, type));
  }
  if (gaps.empty()) return 1;
  const auto median = gaps.begin() + (std::ssize(gaps) - 1) / 2;
  std::ranges::nth_element(gaps, median);
  return *median;
}

}  // namespace

std::vector<size_t> EquiDepthCuts(std::span<const Bin> bins, size_t buckets) {
  uint64_t rest = 0;
  for (const Bin& bin : bins) rest += bin.count;
  std::vector<size_t> ends;
  size_t end = 0;
  for (size_t left = buckets; left > 1; --left) {
    uint64_t rows = bins[end++].count;
    while (end + left <= bins.size() && rows + bins[end].count / 2 < rest / left) {
      rows += bins[end++].count;
    }
    rest -= rows;
    ends.push_back(end);
  }
  ends.push_back(bins.size());
  return ends;
}

// The error is the sum of the squared frequencies, which no cut changes, less that of each bucket's
// count² / width.
std::vector<size_t> VOptimalCuts(std::span<const Bin> bins, size_t buckets, KeyType type) {
  const double spacing = HalfSpacing(bins, type);
  // Calls visit(first, gain) for each bucket that can end there.
  const auto for_each_start = [&](size_t end, auto visit) {
    Bin bucket;
    for (size_t first = end; first-- > 0;) {
      bucket.Add(bins[first]);
      const auto count = static_cast<double>(bucket.count);
      visit(first, count * count / (HalfLength(bucket.keys, type) / spacing + 1));
    }
  };
  // Row i, column b: the most that the first i bins gain as b buckets.
  const size_t stride = buckets + 1;
  std::vector<double> best((bins.size() + 1) * stride, -kInfinity);
  best[0] = 0;
  for (size_t end = 1; end <= bins.size(); ++end) {
    double* extended = &best[end * stride + 1];
    for_each_start(end, [&](size_t first, double gain) {
      const double* before = &best[first * stride];
      for (size_t b = 0; b < buckets; ++b) extended[b] = std::max(extended[b], before[b] + gain);
    });
  }
  std::vector<size_t> ends(buckets, bins.size());
  for (size_t b = buckets - 1; b > 0; --b) {
    for_each_start(ends[b], [&](size_t first, double gain) {
      if (best[first * stride + b] + gain == best[ends[b] * stride + b + 1]) ends[b - 1] = first;
    });
  }
  return ends;
}

}  // namespace circa::synopses
