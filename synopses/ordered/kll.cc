#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/rank.h"
#include "circa/distributions.h"
#include "circa/error.h"
#include "synopses/ordered/compactors.h"
#include "synopses/ordered/prepared.h"
#include "synopses/rows.h"

namespace circa::synopses {
namespace {

// The kept keys in order, each with the rows that it and those before it stand for.
class Ranks {
 public:
  explicit Ranks(const Compactors& compactors) : range_(compactors.range()) {
    uint64_t weight = 1;
    for (const auto& keys : compactors.levels()) {
      for (const int64_t key : keys) entries_.push_back({key, weight});
      std::ranges::inplace_merge(entries_, entries_.end() - std::ssize(keys), {}, &Entry::key);
      weight *= 2;
    }
    for (Entry& entry : entries_) entry.rank = rows_ += entry.rank;
  }

  uint64_t AtMost(int64_t key) const {
    const auto after = std::ranges::upper_bound(entries_, key, {}, &Entry::key);
    return after == entries_.begin() ? 0 : after[-1].rank;
  }

  // Ranks count from 1.
  int64_t At(uint64_t rank) const {
    if (rank <= 1) return range_.min;
    if (rank >= rows_) return range_.max;
    return std::ranges::lower_bound(entries_, rank, {}, &Entry::rank)->key;
  }

 private:
  struct Entry {
    int64_t key;
    uint64_t rank;
  };

  std::vector<Entry> entries_;
  KeyRange range_;
  uint64_t rows_ = 0;
};

struct KllState {
  KeyType type;
  Compactors compactors;
  Prepared<Ranks> view;
};

// The rows by which none of so many ranks is off, in either direction.
uint64_t Margin(const Compactors& compactors, uint64_t rows, double confidence, double ranks = 1) {
  if (!(confidence > 0 && confidence <= 1)) {
    throw Error(fmt::format("cannot use the confidence {}: give a share such as 0.95", confidence));
  }
  if (compactors.variance() == 0) return 0;
  const double margin =
      std::sqrt(2 * compactors.variance() * std::log(2 * ranks / (1 - confidence)));
  return margin < static_cast<double>(rows) ? static_cast<uint64_t>(margin) : rows;
}

}  // namespace

Kll::Kll(size_t k, uint64_t seed) {
  if (k < Compactors::kLeastCapacity || k > Compactors::kLargestCapacity) {
    Refuse("make", fmt::format("k is {}. Choose it from {} to {}", k, Compactors::kLeastCapacity,
                               Compactors::kLargestCapacity));
  }
  state_ = KllState{.compactors = {k, seed}};
}

size_t Kll::k() const { return Inspect<KllState>(state_).compactors.k(); }
Type Kll::type() const { return Inspect<KllState>(state_).type.type(); }
Value Kll::min() const { return Quantile(0).value; }
Value Kll::max() const { return Quantile(1).value; }

size_t Kll::bytes() const {
  size_t bytes = sizeof(KllState);
  for (const auto& keys : Inspect<KllState>(state_).compactors.levels()) {
    bytes += sizeof(std::vector<int64_t>) + keys.capacity() * sizeof(int64_t);
  }
  return bytes;
}

ValueEstimate Kll::Quantile(double fraction, double confidence) const {
  if (!(fraction >= 0 && fraction <= 1)) {
    throw Error(fmt::format("cannot find the quantile {}: give a share from 0 to 1", fraction));
  }
  const auto& [type, compactors, view] = Inspect<KllState>(state_);
  uint64_t margin = Margin(compactors, count(), confidence);
  if (count() == 0) return {};
  const uint64_t rank = RankOfFraction(fraction, count());
  if (rank <= 1 || rank == count() || compactors.range().min == compactors.range().max) margin = 0;
  const Ranks& ranks = view.Get(compactors);
  ValueEstimate quantile{type.ValueOf(ranks.At(rank)),
                         type.ValueOf(ranks.At(rank - std::min(rank, margin))),
                         type.ValueOf(ranks.At(rank + margin))};
  if (margin > 0) {
    quantile.guarantee = confidence == 1 ? Guarantee::kDeterministic : Guarantee::kProbabilistic;
    quantile.confidence = confidence;
  }
  return quantile;
}

Estimate Kll::Count(const ValueRange& range, double confidence) const {
  const auto& [type, compactors, view] = Inspect<KllState>(state_);
  const auto margin = static_cast<double>(Margin(compactors, count(), confidence));
  const KeyRange keys = type.KeysIn(range);
  const KeyRange all = compactors.range();
  if (keys.empty() || keys.min > all.max || keys.max < all.min) return Estimate::Exact(0);
  const Ranks& ranks = view.Get(compactors);
  const bool cuts_low = keys.min > all.min;
  const bool cuts_high = keys.max < all.max;
  const auto value =
      static_cast<double>(ranks.AtMost(keys.max) - (cuts_low ? ranks.AtMost(keys.min - 1) : 0));
  // The deviations of two ranks add up at worst, so two margins need no higher confidence.
  const double cuts = (cuts_low ? 1 : 0) + (cuts_high ? 1 : 0);
  if (cuts * margin == 0) return Estimate::Exact(value);
  const double error = cuts * margin + cuts - 1;  // each margin was rounded down
  // The least and the greatest value are surely in the range or surely not.
  return Estimate::Likely(value, std::max(value - error, 2 - cuts),
                          std::min(value + error, static_cast<double>(count()) - cuts), confidence,
                          confidence == 1 ? Guarantee::kDeterministic : Guarantee::kProbabilistic);
}

Estimate Kll::Rank(const Value& value, bool inclusive, double confidence) const {
  if (value.is_null()) throw Error("cannot find the rank of NULL: give a value");
  Estimate rank = Count({.upper = value, .upper_open = !inclusive}, confidence);
  for (double* rows : {&rank.value, &rank.lower, &rank.upper}) {
    *rows /= std::max(1.0, static_cast<double>(count()));
  }
  return rank;
}

double Kll::RankError(double confidence, bool all_at_once) const {
  const Compactors& compactors = Inspect<KllState>(state_).compactors;
  const auto rows = static_cast<double>(count());
  const auto margin = static_cast<double>(Margin(compactors, count(), confidence));
  if (margin == 0) return 0;
  if (!all_at_once) return margin / rows;
  // Ranks only rise, so it is enough to bound them at, and just below, evenly spaced quantiles.
  const double spacing = std::ceil(std::sqrt(compactors.variance()) / 4);
  const uint64_t at_each = Margin(compactors, count(), confidence, 2 * std::ceil(rows / spacing));
  return std::min(1.0, (static_cast<double>(at_each) + spacing) / rows);
}

void Kll::Add(const Rows& rows) {
  auto& state = Change<KllState>(state_);
  Buffer<int64_t> keys(rows.size);
  state.type.Encode(rows.values(), keys.data());
  state.compactors.Add(keys);
}

void Kll::Absorb(const Synopsis& other) {
  auto& state = Change<KllState>(state_);
  const auto& added = Inspect<KllState>(static_cast<const Kll&>(other).state_);
  state.type = state.type.With(added.type);
  state.compactors.Merge(added.compactors);
}

void Kll::Write(Writer& out) const {
  const auto& state = Inspect<KllState>(state_);
  state.type.Write(out);
  state.compactors.Write(out, state.type);
}

Kll Kll::Read(Reader& in) {
  const KeyType type = KeyType::Read(in);
  Kll read;
  read.state_ = KllState{type, Compactors::Read(in, type)};
  return read;
}

}  // namespace circa::synopses
