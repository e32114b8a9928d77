// A function as a few of its Haar coefficients, and limits on what the others add up to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "circa/distributions.h"
#include "synopses/bytes.h"
#include "synopses/ordered/steps.h"

namespace circa::synopses {

// No coefficient exceeds this, so no sum overflows.
inline constexpr double kLargestCoefficient = 0x1p850;

class HaarSummary {
 public:
  // The coefficients that reach beyond the function's ends, and the mean, change when it is
  // extended. With them kept as well, the summary has the function's sum and is 0 outside.
  enum class Ends : uint8_t { kKept, kLikeOthers };

  // Of a function that has at least one position.
  HaarSummary(const Steps& function, size_t size, Ends ends);

  Steps Expand() const;
  std::vector<HaarCoefficient> Coefficients() const;

  void Write(Writer& out) const;
  static HaarSummary Read(Reader& in, int64_t first, int64_t end, size_t size);

 private:
  struct Term {
    // Where the wavelet changes its sign, from the origin. The lowest set bit is half its width.
    // It is 0 for the mean.
    int64_t middle = 0;
    double value = 0;
  };
  // The errors of a Step, for an aligned stretch of positions.
  struct Zone {
    double point_error = 0;
    double prefix_error = 0;
  };

  HaarSummary(int64_t first, int64_t end, size_t size);

  int64_t WidthOf(const Term& term) const;
  size_t ZoneOf(int64_t position) const;
  // Adds the terms of a part that are not 0, and returns its mean. `next` is the first step that
  // starts after the part does.
  double Transform(const Steps& function, size_t& next, int64_t start, int64_t width);
  void KeepLargest(size_t size, Ends ends);
  void Rebuild(std::span<const Term> terms, int64_t start, int64_t width, double mean,
               Steps& out) const;
  Steps Values() const;
  void Measure(const Steps& residual, Ends ends);

  int64_t first_;
  int64_t end_;
  // The transform spans a power of two. All its parts but the whole are aligned, so they stay the
  // same when the function grows.
  int64_t width_;
  int64_t origin_;
  int zone_bits_ = 0;
  std::vector<Term> terms_;  // by their middles
  std::vector<Zone> zones_;
  double drift_ = 0;
};

}  // namespace circa::synopses
