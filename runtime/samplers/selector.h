// The samplers that decide on each row as it passes.
#pragma once

#include <cstdint>
#include <memory>

#include "base/buffer.h"
#include "circa/samplers.h"
#include "runtime/samplers/owned_arrow.h"
#include "sim/devices/gaps.h"

namespace circa::samplers {

// Independent trials, one for each row of a partition, at the cost of the successes alone.
class RowTrials {
 public:
  RowTrials(double rate, const BatchSamplerOptions& options);

  // Calls success(row) for those of the partition's next `count` rows, numbered from `first`.
  template <typename Success>
  void Run(int64_t first, int64_t count, const Success& success) {
    int64_t next = gap_;
    while (next < count) {
      success(first + next);
      next += 1 + Gap();
    }
    gap_ = next - count;
  }

  // For the rows after the one that succeeds.
  void SetRate(double rate) { gaps_ = sim::Gaps(rate); }
  uint64_t Random() { return RandomAt(stream_, draws_++); }

 private:
  int64_t Gap() { return static_cast<int64_t>(gaps_.Draw(Random())); }

  sim::Gaps gaps_;
  uint64_t stream_;
  uint64_t draws_ = 0;
  int64_t gap_;
};

class RowSelector {
 public:
  virtual ~RowSelector() = default;
  // Appends the kept ones of the partition's next rows, and their weights.
  virtual void Select(const ArrowArray& batch, int64_t first, int64_t count, Buffer<int64_t>& rows,
                      Buffer<double>& weights) = 0;
};

// Not for a reservoir. Throws Error if the design is out of range or does not fit the schema.
std::unique_ptr<RowSelector> MakeSelector(const Schema& schema, const SamplingDesign& design,
                                          const BatchSamplerOptions& options);

}  // namespace circa::samplers
