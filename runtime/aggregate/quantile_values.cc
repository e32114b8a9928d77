#include "runtime/aggregate/quantile_values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/counting_sort.h"
#include "base/paced.h"
#include "base/parallel_copy.h"
#include "expression/quantile.h"
#include "expression/sort.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

constexpr size_t kFewKeys = 256;

// Quickselect without a branch on a key, which would be mispredicted half the time.
uint64_t SelectAmongFew(std::span<const uint64_t> keys, size_t rank) {
  std::array<std::array<uint64_t, kFewKeys>, 2> sides;
  while (true) {
    const auto [low, high] = std::minmax(keys.front(), keys.back());
    const uint64_t pivot = std::clamp(keys[keys.size() / 2], low, high);
    size_t below = 0;
    size_t above = 0;
    // The keys may be either side, whose writes never pass the reads.
    for (const uint64_t key : keys) {
      sides[0][below] = key;
      sides[1][above] = key;
      below += key < pivot ? 1 : 0;
      above += key > pivot ? 1 : 0;
    }
    const size_t reached = keys.size() - above;
    if (rank >= below && rank < reached) return pivot;
    keys = rank < below ? std::span(sides[0]).first(below) : std::span(sides[1]).first(above);
    if (rank >= reached) rank -= reached;
  }
}

// The keys at two ranks. Counts the leading digits in which they differ, and goes on with just the
// keys that share the digit of a rank.
std::array<uint64_t, 2> RadixSelect(std::span<const uint64_t> keys, std::array<size_t, 2> ranks) {
  constexpr int kDigitBits = 11;
  if (keys.size() <= kFewKeys) {
    Spend(keys.size());
    const uint64_t first = SelectAmongFew(keys, ranks[0]);
    if (ranks[1] == ranks[0]) return {first, first};
    // The second is usually the next one.
    size_t reached = 0;
    uint64_t gap = ~uint64_t{0};
    for (const uint64_t key : keys) {
      reached += key <= first ? 1 : 0;
      gap = std::min(gap, key - first - 1);
    }
    if (ranks[1] > reached) return {first, SelectAmongFew(keys, ranks[1])};
    return {first, ranks[1] < reached ? first : first + gap + 1};
  }
  uint64_t least = keys[0];
  uint64_t greatest = keys[0];
  PacedForEach(keys, [&](uint64_t key) {
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  });
  const int shift = std::max(static_cast<int>(std::bit_width(greatest - least)) - kDigitBits, 0);
  std::vector<size_t> ends(((greatest - least) >> shift) + 1);
  PacedForEach(keys, [&](uint64_t key) { ++ends[(key - least) >> shift]; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const auto digit_of = [&](size_t rank) -> uint64_t {
    return std::ranges::upper_bound(ends, rank) - ends.begin();
  };
  if (shift == 0) return {least + digit_of(ranks[0]), least + digit_of(ranks[1])};
  const auto descend = [&](size_t first, size_t last) {
    const uint64_t digit = digit_of(first);
    const size_t below = digit == 0 ? 0 : ends[digit - 1];
    Buffer<uint64_t> kept(ends[digit] - below + 1);
    size_t count = 0;
    PacedForEach(keys, [&](uint64_t key) {
      kept[count] = key;
      count += (key - least) >> shift == digit ? 1 : 0;
    });
    return RadixSelect({kept.data(), count}, {first - below, last - below});
  };
  if (digit_of(ranks[0]) == digit_of(ranks[1])) return descend(ranks[0], ranks[1]);
  return {descend(ranks[0], ranks[0])[0], descend(ranks[1], ranks[1])[0]};
}

// A list's keys, group by group. Values that are too wide for a key stand in by their ranks.
class GroupedKeys {
 public:
  GroupedKeys(const ValueList& list, size_t slots) : all_(list.bits) {
    Buffer<uint64_t> ranks(list.others.size);
    if (!ranks.empty()) {
      const SortColumn column{&list.others};
      order_ = SortRows({&column, 1}, ranks.size(), ranks.size());
      TouchInParallel(std::span(ranks));
      PacedFor(ranks.size(), [&](size_t rank) { ranks[order_[rank]] = rank; });
      all_ = ranks;
    } else if (slots == 1) {
      starts_ = {0, all_.size()};
      return;
    }
    sorted_.resize(all_.size());
    TouchInParallel(std::span(sorted_));
    starts_ = CountingSort<size_t>(
        all_.size(), slots, PartsWithTables(all_.size(), slots * sizeof(size_t)),
        [of_item = list.slots.data()](size_t item) { return of_item[item]; },
        [from = all_.data(), to = sorted_.data()](size_t item, size_t place) {
          to[place] = from[item];
        });
    all_ = sorted_;
  }

  std::span<const uint64_t> Of(size_t slot) const {
    return all_.subspan(starts_[slot], starts_[slot + 1] - starts_[slot]);
  }
  uint32_t PlaceOfRank(uint64_t rank) const { return order_[rank]; }

 private:
  Buffer<size_t> starts_;
  std::span<const uint64_t> all_;
  Buffer<uint64_t> sorted_;
  std::vector<uint32_t> order_;
};

// Calls `visit(i)` for each of `count` groups, on many threads if they hold many `keys`.
template <typename Visit>
void ForGroups(size_t count, size_t keys, const Visit& visit) {
  const size_t parts = std::clamp<size_t>(count, 1, StripesForRows(keys));
  ForParts(count, parts, [&](size_t /*part*/, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      Spend(4);
      visit(i);
    }
  });
}

std::array<uint64_t, 2> KeysAt(const QuantileCells& cells, const uint64_t* group,
                               std::span<const uint64_t> inside, QuantileRanks ranks) {
  const uint64_t skipped = group[cells.below.place] + group[cells.first.count.place];
  const auto place = [&](uint64_t rank) {
    return std::min(std::max(rank, skipped) - skipped, inside.size() - 1);
  };
  std::array<uint64_t, 2> keys{};
  if (!inside.empty()) keys = RadixSelect(inside, {place(ranks.lower), place(ranks.upper)});
  for (const size_t i : {0, 1}) {
    const uint64_t rank = i == 0 ? ranks.lower : ranks.upper;
    if (rank < skipped) keys[i] = group[cells.first.bits.place];
    if (rank >= skipped + inside.size()) keys[i] = group[cells.last.bits.place];
  }
  return keys;
}

}  // namespace

Vector QuantileValues(const AggregatePlan& plan, size_t aggregate, const Partial& partial,
                      std::span<const uint32_t> slots) {
  const Aggregate& wanted = plan.query.aggregates[aggregate];
  const Measure& measure = plan.measures.list[plan.measures.of_aggregate[aggregate]];
  const ValueList& list = partial.List(measure.quantile->list);
  const GroupedKeys grouped(list, partial.slots());
  std::array<Buffer<uint64_t>, 2> keys;
  for (auto& side : keys) PacedGrow(side, slots.size(), 0);
  auto weights = PacedZeros<double>(slots.size());
  ForGroups(slots.size(), list.slots.size(), [&](size_t row) {
    const uint64_t* group = partial.Group(slots[row]);
    if (group[measure.count.place] == 0) return;
    const QuantileRanks ranks =
        RanksOf(wanted.function, wanted.fraction, group[measure.count.place]);
    const auto found = KeysAt(*measure.quantile, group, grouped.Of(slots[row]), ranks);
    keys[0][row] = found[0];
    keys[1][row] = found[1];
    weights[row] = ranks.weight;
  });
  const auto values_of = [&](std::span<const uint64_t> side) {
    if (list.others.size == 0) return ValuesOfBits(measure, side, partial, slots);
    std::vector<uint32_t> places;
    PacedReserve(places, side.size());
    PacedForEach(side, [&](uint64_t rank) { places.push_back(grouped.PlaceOfRank(rank)); });
    Vector values = list.others.Take(places);
    PacedFor(slots.size(), [&](size_t row) {
      if (partial.Group(slots[row])[measure.count.place] == 0) values.SetNull(row);
    });
    return values;
  };
  if (wanted.function == AggregateFunction::kQuantileDisc) return values_of(keys[0]);
  return InterpolateQuantiles(values_of(keys[0]), values_of(keys[1]), weights, wanted.type);
}

void NarrowBrackets(const AggregatePlan& plan, double share, double unevenness, Partial& partial,
                    Brackets& brackets) {
  constexpr double kDeviations = 4.5;
  for (size_t i = 0; i < brackets.size(); ++i) {
    const Measure& measure = plan.measures.list[i];
    if (!measure.quantile || partial.List(measure.quantile->list).others.size > 0) continue;
    const QuantileCells& cells = *measure.quantile;
    const ValueList& list = partial.List(cells.list);
    if (list.bits.empty()) continue;
    const GroupedKeys grouped(list, partial.slots());
    brackets[i].resize(partial.slots());
    // With many groups, one miss among them would cost a whole scan.
    const double deviations = kDeviations + std::log10(static_cast<double>(partial.slots())) / 3;
    ForGroups(partial.slots(), list.bits.size(), [&](size_t slot) {
      const uint64_t* group = partial.Group(slot);
      const std::span<const uint64_t> keys = grouped.Of(slot);
      if (keys.empty()) return;
      const auto count = static_cast<double>(group[measure.count.place]);
      const double q = measure.fraction;
      const double margin =
          deviations * (std::sqrt(count * q * (1 - q) * (1 - share)) + 2) + count * unevenness;
      const auto skipped =
          static_cast<double>(group[cells.below.place] + group[cells.first.count.place]);
      const std::array places = {q * count - margin - skipped, q * count + margin - skipped};
      const auto last = static_cast<double>(keys.size() - 1);
      const auto found = RadixSelect(keys, {static_cast<size_t>(std::clamp(places[0], 0.0, last)),
                                            static_cast<size_t>(std::clamp(places[1], 0.0, last))});
      if (places[0] >= 0) brackets[i][slot].first = found[0];
      if (places[1] <= last) brackets[i][slot].last = found[1];
    });
    Rebracket(cells, brackets[i], partial);
  }
}

bool BracketsHold(const AggregatePlan& plan, const Partial& partial) {
  for (size_t i = 0; i < plan.query.aggregates.size(); ++i) {
    const Aggregate& aggregate = plan.query.aggregates[i];
    const Measure& measure = plan.measures.list[plan.measures.of_aggregate[i]];
    if (!IsQuantile(aggregate.function)) continue;
    const QuantileCells& cells = *measure.quantile;
    const ValueList& list = partial.List(cells.list);
    std::vector<uint64_t> kept(partial.slots());
    if (kept.size() == 1) {
      kept[0] = list.slots.size();
    } else {
      PacedForEach(list.slots, [&](uint32_t slot) { ++kept[slot]; });
    }
    for (size_t slot = 0; slot < kept.size(); ++slot) {
      Spend(1);
      const uint64_t* group = partial.Group(slot);
      if (group[measure.count.place] == 0) continue;
      const QuantileRanks ranks =
          RanksOf(aggregate.function, aggregate.fraction, group[measure.count.place]);
      const uint64_t below = group[cells.below.place];
      const uint64_t inside =
          group[cells.first.count.place] + kept[slot] + group[cells.last.count.place];
      if (ranks.lower < below || ranks.upper >= below + inside) return false;
    }
  }
  return true;
}

}  // namespace circa
