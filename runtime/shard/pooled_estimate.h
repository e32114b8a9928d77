// Bounds a query from the samples of all shards, which are strata of one sample: their estimates
// and their penalties add up, and the risk is paid for once. docs/dask.md has the formulas.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/answer.h"
#include "runtime/estimate/judge.h"
#include "runtime/shard/pool.h"

namespace circa::shards {

class PooledEstimate {
 public:
  // `exact` answers the division's part for all rows but those that the samples are of.
  PooledEstimate(const Division& division, const Rows& exact,
                 std::span<const Sample* const> samples, uint64_t rung);

  bool is_complete() const { return is_complete_; }
  // The answer, if the error budget is met and the list of groups is proven.
  std::optional<Answer> Final() const;
  // The lowest rung that is expected to meet it, given a sweep.
  std::optional<uint64_t> NextRung() const;
  // Under a limit, for a table of that many rows. Throws Error if an expression fails.
  Answer SoFar(double rows) const;

 private:
  struct Terms {
    double log_odds = 0;  // ln(1 / α) of one limit at one bet
    double growth = 1;    // of the samples, for a prediction
  };
  // One aggregate of one group.
  struct Evidence;

  Terms TermsAt(uint64_t rung, double growth) const;
  Evidence EvidenceOf(size_t group, size_t aggregate) const;
  // The bounds and the estimates.
  std::pair<std::vector<GroupBounds>, std::vector<GroupBounds>> Bound(
      std::span<const Vector> values, Terms terms) const;
  // Nothing if `must_settle` and the budget is not met.
  std::optional<Answer> Judged(bool must_settle) const;

  const Scan& scan_;
  const BoundQuery& query_;
  std::span<const Sample* const> samples_;
  uint64_t rung_;
  size_t exact_rows_;
  Rows rows_;  // the exact ones, and then those of each sample
  Pool pool_;
  std::vector<std::pair<size_t, size_t>> origins_;  // of the latter: the sample, and its row
  std::vector<double> handicaps_;                   // by sample
  bool is_complete_;
};

}  // namespace circa::shards
