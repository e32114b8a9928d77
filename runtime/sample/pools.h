// A round adds up like strata together, so that its upkeep does not grow with their number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/aggregate/partial.h"
#include "runtime/sample/sample_plan.h"

namespace circa {

// What a round takes of one stratum.
struct Take {
  uint32_t stratum = 0;
  uint32_t kin = 0;   // the stratum's
  double unread = 0;  // before the round
  double rows = 0;    // none if it sits the round out
  uint32_t first_block = 0;
  uint32_t blocks = 0;

  double weight() const { return rows > 0 ? unread / rows : 0; }
};

// What one round read of one stratum, or of several of one kin.
struct StratumSample {
  std::span<const Take> takes;
  const Stratum* shape = nullptr;  // whose tier and ranges hold for them all
  double unread = 0;
  double rows = 0;  // with none, it has no partial
  // The most that the weight of any take, its unread rows over its rows, differs from that of all.
  double skew = 0;
  std::optional<Partial> partial;
  std::vector<uint32_t> slots;  // in the reader's total, for each of the partial's
  // For each take, and in that for each of the partial's lists: how many values it has added.
  std::vector<uint32_t> listed;
};

void ListKins(SamplePlan& plan);
// About how many samples a round over all strata has.
size_t ExpectedPools(const SamplePlan& plan);

// Reorders the takes, which the samples point into. The weights in one differ by at most
// `tolerance`, as a share, or by more where they stand for few rows. A negative one pools nothing.
void Pool(const SamplePlan& plan, std::span<Take> takes, double tolerance,
          std::vector<StratumSample>& samples);

}  // namespace circa
