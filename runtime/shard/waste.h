// Keeps a budget from costing time. A sampled round may fail to end the query, so it is taken only
// if the exact answer would still come within a fifth more than its own time. Times are predicted.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/shard/messages.h"

namespace circa::shards {

// What a shard may do in the first round, when it knows nothing of the others.
struct FirstRound {
  FirstRound(double exact_seconds, double round_seconds);

  double exact_share = 0;     // of its rows, which it answers exactly
  double sample_seconds = 0;  // the most for a sample of the rest
};

// The coordinator's side, for the later rounds.
class WasteAccount {
 public:
  // Takes the states of a round that has not ended the query.
  void Note(const Question& question, std::span<const State> states);
  // Whether another sample may follow that round.
  bool Affords(const Question& question, std::span<const State> states, uint64_t rung,
               bool sweeps) const;

 private:
  double exact_ = 0;  // of the slowest shard
  double spent_ = 0;
};

}  // namespace circa::shards
