#include "runtime/samplers/reservoir.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "circa/error.h"

namespace circa::samplers {

Reservoir::Reservoir(const Schema& schema, uint64_t rows, const BatchSamplerOptions& options)
    : size_(rows),
      roomy_size_(rows + std::max<uint64_t>(rows, 1024)),
      trials_(1, options),
      stored_(schema) {
  if (rows == 0 || rows > uint64_t{1} << 32) {
    throw Error(fmt::format("cannot keep a reservoir of {} rows: give 1 to 2^32", rows));
  }
}

void Reservoir::Draw(const SharedBatch& batch, int64_t first, int64_t count) {
  trials_.Run(first, count,
              [&](int64_t row) { Consider(row, threshold_ * UnitInterval(trials_.Random())); });
  Store(batch);
}

void Reservoir::Offer(const SharedBatch& batch, int64_t first, std::span<const double> priorities) {
  for (int64_t i = 0; i < std::ssize(priorities); ++i) {
    if (priorities[i] <= threshold_) Consider(first + i, priorities[i]);
  }
  Store(batch);
}

void Reservoir::Consider(int64_t row, double priority) {
  candidates_.emplace_back(row, priority);
  least_.push_back(priority);
  if (least_.size() == roomy_size_) Tighten();
}

void Reservoir::Tighten() {
  if (least_.size() <= size_) return;
  const auto last = least_.begin() + static_cast<int64_t>(size_) - 1;
  std::ranges::nth_element(least_, last);
  threshold_ = *last;
  least_.resize(size_);
  trials_.SetRate(threshold_);
}

void Reservoir::Store(const SharedBatch& batch) {
  Buffer<int64_t> rows;
  rows.reserve(candidates_.size());
  for (const auto& [row, priority] : candidates_) {
    if (priority > threshold_) continue;
    rows.push_back(row);
    priorities_.push_back(priority);
  }
  candidates_.clear();
  stored_.Add(batch, rows);
  if (priorities_.size() > 2 * roomy_size_) DropStored(UINT64_MAX);
}

void Reservoir::DropStored(uint64_t most) {
  // Of the rows that tie at the threshold, the first ones fill what room is left.
  uint64_t ties =
      most - std::ranges::count_if(priorities_, [&](double p) { return p < threshold_; });
  size_t read = 0;
  size_t kept = 0;
  Buffer<int64_t> rows;
  for (auto& piece : stored_.Take()) {
    rows.resize(piece->length);
    const size_t before = kept;
    for (int64_t row = 0; row < piece->length; ++row) {
      const double priority = priorities_[read++];
      const bool wins_tie = priority == threshold_ && ties > 0;
      ties -= wins_tie ? 1 : 0;
      rows[kept - before] = row;
      priorities_[kept] = priority;
      kept += priority < threshold_ || wins_tie ? 1 : 0;
    }
    rows.resize(kept - before);
    ArrowArray batch;
    ExportArray(std::exchange(piece, nullptr), batch);
    stored_.Add(AdoptBatch(&batch), rows);
  }
  priorities_.resize(kept);
}

Pieces Reservoir::Finish(double population) {
  Tighten();
  if (priorities_.size() > size_) DropStored(size_);
  Pieces pieces = stored_.Take();
  const size_t rows = priorities_.size();
  AttachDoubles(pieces, Buffer<double>(rows, population / static_cast<double>(rows)));
  AttachDoubles(pieces, priorities_);
  return pieces;
}

}  // namespace circa::samplers
