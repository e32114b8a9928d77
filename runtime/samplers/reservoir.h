#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "runtime/samplers/collector.h"
#include "runtime/samplers/selector.h"

namespace circa::samplers {

inline std::string PriorityName(const std::string& weight) { return weight + "_priority"; }

// Keeps the rows with the least priorities, which are uniform from 0 to 1. It holds at most about
// four times as many meanwhile.
class Reservoir {
 public:
  Reservoir(const Schema& schema, uint64_t rows, const BatchSamplerOptions& options);

  // Draws priorities, for just the rows at which they would be low enough.
  void Draw(const SharedBatch& batch, int64_t first, int64_t count);
  // Takes rows from `first` on that have priorities already.
  void Offer(const SharedBatch& batch, int64_t first, std::span<const double> priorities);
  // The kept rows, with their share of `population` and their priorities.
  Pieces Finish(double population);

 private:
  void Consider(int64_t row, double priority);
  void Tighten();
  void Store(const SharedBatch& batch);
  void DropStored(uint64_t most);

  uint64_t size_;
  uint64_t roomy_size_;
  RowTrials trials_;
  double threshold_ = 1;
  Buffer<double> least_;  // the priorities that may still be among the least
  Buffer<std::pair<int64_t, double>> candidates_;  // of the current batch
  Collector stored_;
  Buffer<double> priorities_;  // of the stored rows
};

}  // namespace circa::samplers
