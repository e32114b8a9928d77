#include "runtime/shard/waste.h"

#include <algorithm>
#include <cmath>

namespace circa::shards {
namespace {

constexpr double kMostWaste = 0.2;
constexpr double kFirstSample = 0.04;  // of the exact time
// In rounds: the most exact work whose spare share cannot pay for one more.
constexpr double kSmall = (1 - kMostWaste) / (kMostWaste - kFirstSample);

}  // namespace

// A small shard answers exactly, and may hold the round up for kSmall rounds' time. A shard whose
// own spare time cannot cover that wait, and another round, fills it with exact work that is kept.
FirstRound::FirstRound(double exact_seconds, double round_seconds)
    : sample_seconds(kFirstSample * exact_seconds) {
  const double uncovered =
      (kSmall + 1 - kMostWaste) * round_seconds - (kMostWaste - kFirstSample) * exact_seconds;
  exact_share = exact_seconds > 0 ? std::clamp(uncovered / exact_seconds, 0.0, 1.0) : 1;
}

void WasteAccount::Note(const Question& question, std::span<const State> states) {
  double longest = 0;
  for (const State& state : states) {
    const Seconds& own = state.seconds;
    exact_ = std::max(exact_, own.exact);
    longest = std::max(longest, own.sample + (question.sweeps ? own.sweep : 0) +
                                    (question.step == Step::kFirst ? own.exact - own.rest : 0));
  }
  spent_ += question.options.round_seconds + longest;
}

bool WasteAccount::Affords(const Question& question, std::span<const State> states, uint64_t rung,
                           bool sweeps) const {
  const double growth = std::exp2(static_cast<double>(rung - question.rung));
  double sample = 0;
  double rest = 0;
  for (const State& state : states) {
    sample = std::max(sample, growth * state.seconds.sample + (sweeps ? state.seconds.sweep : 0));
    rest = std::max(rest, state.seconds.rest);
  }
  const double round = question.options.round_seconds;
  return spent_ + (round + sample) + (round + rest) <= (1 + kMostWaste) * (round + exact_);
}

}  // namespace circa::shards
