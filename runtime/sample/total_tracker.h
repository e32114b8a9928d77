#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "runtime/sample/sample_reader.h"
#include "stats/total_sequence.h"

namespace circa {

// What a round saw of y in a stratum that it left unfinished.
struct Observation {
  const StratumSample* sample = nullptr;
  Bounds range;
  // Of the rows that counted. On the others y is 0.
  double hits = 0;
  double mean = 0;
  double scatter = 0;  // not below the sum of squared distances from the mean
};

// Follows one total of one group through the rounds: its limits, and how more rows would narrow
// them.
class TotalTracker {
 public:
  explicit TotalTracker(double alpha, Inequality inequality = Inequality::kBernstein)
      : sequence_(alpha, inequality) {}

  // `known` covers all rows read. The bet aims at what a round of level `horizon` would achieve;
  // the first round of a tracker bets nothing. At most `most_hits` of the unread rows count.
  void Update(const SampleReader& reader, double known, std::span<const Observation> observations,
              double horizon, double most_hits = kInfinity);

  Bounds sure() const { return is_finite_ ? sure_ : Bounds{}; }
  double last_bet() const { return last_bet_; }
  double estimate() const { return sequence_.estimate(); }
  // The limits now, or those expected after another round of a level above 0.
  Bounds BoundsAt(const SampleReader& reader, double level) const;

 private:
  // Estimated from the latest round, over the rows that are still unread.
  struct Tier {
    size_t number = 0;
    double guess = 0;
    Spread spread;  // of a round that takes each row with a weight of 1
    // Of the strata that the round drew from.
    double unread = 0;
    double drawn = 0;
    double mean = 0;
    double mean_square = 0;  // of the distance from that mean
  };

  // Adds it if it is new.
  Tier& TierOf(const Observation& seen);
  void Summarise(std::span<const Observation> observations);
  // What the round suggests of a stratum's mean, and of its rows' squared distances from that.
  std::pair<double, double> Outlook(const Observation& seen);
  void Bet(const SampleReader& reader, double known, std::span<const Observation> observations,
           double horizon);

  TotalSequence sequence_;
  std::vector<Tier> tiers_;  // those that may hold the group, by number
  Bounds sure_;
  double last_bet_ = 0;
  bool is_started_ = false;
  bool is_finite_ = true;
};

}  // namespace circa
