#include "runtime/sample/value_feed.h"

#include <array>
#include <cmath>

#include "base/paced.h"
#include "kernels/reduce.h"
#include "runtime/scan/stripes.h"

namespace circa {

template <typename Visit>
void ValueFeed::ForNewValues(size_t aggregate, const Visit& visit) const {
  const Measure& measure = plan.measures.list[plan.measures.of_aggregate[aggregate]];
  const size_t list = measure.quantile ? measure.quantile->list : measure.resampled.value();
  const bool is_real = PhysicalOf(plan.program[measure.node].type) != Physical::kInt64;
  const double units = UnitsPerOne(measure.argument->type);
  const ValueList& all = total.List(list);
  // Texts and values of over 64 bits have no bits, and keep the bounds of their range.
  if (all.bits.empty()) return;
  size_t next = 0;
  const auto add = [&](const StratumSample* sample, double weight, size_t count) {
    PacedRuns(count, [&](size_t begin, size_t end) {
      std::array<double, kPace> values;
      for (size_t i = 0; i < end - begin; ++i) {
        const uint64_t bits = all.bits[next + i];
        const double real = FromOrderedBits(bits);
        values[i] = !is_real           ? static_cast<double>(IntegerOfOrderedBits(bits))
                    : std::isnan(real) ? kInfinity
                                       : real;
      }
      for (size_t i = 0; units != 1 && i < end - begin; ++i) values[i] /= units;
      visit(sample, weight, &all.slots[next], std::span<const double>(values.data(), end - begin));
      next += end - begin;
    });
  };
  // The total lists this round's values last.
  size_t earlier = all.bits.size();
  for (const StratumSample& sample : samples)
    earlier -= sample.rows > 0 ? sample.partial->List(list).bits.size() : 0;
  if (first_newcomer < tracked.size()) add(nullptr, 1, earlier);
  next = earlier;
  for (const StratumSample& sample : samples) {
    for (size_t i = 0; sample.rows > 0 && i < sample.takes.size(); ++i)
      add(&sample, sample.takes[i].weight(), sample.listed[i * total.layout().lists + list]);
  }
}

int ValueFeed::TrackerFor(const StratumSample* sample, uint32_t slot) const {
  const int tracker = tracker_of_slot[slot];
  return sample != nullptr || tracker >= static_cast<int>(first_newcomer) ? tracker : -1;
}

void ValueFeed::UpdateQuantile(size_t aggregate) const {
  std::vector<QuantileSequence::Rows> rows(tracked.size());
  const Measure& measure = plan.measures.list[plan.measures.of_aggregate[aggregate]];
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!tracked[i].is_retired())
      rows[i].values.reserve(total.Group(tracked[i].slot())[measure.count.place]);
  }
  std::vector<int> fed;
  ForNewValues(aggregate, [&](const StratumSample* sample, double weight, const uint32_t* slots,
                              std::span<const double> values) {
    if (plan.query.keys.empty()) {
      PacedAppend(rows[0].values, values);
      return rows[0].EndRun(weight);
    }
    fed.clear();
    for (size_t i = 0; i < values.size(); ++i) {
      const int tracker = TrackerFor(sample, slots[i]);
      if (tracker < 0) continue;
      if (!rows[tracker].has_open_run()) fed.push_back(tracker);
      rows[tracker].values.push_back(values[i]);
    }
    for (const int tracker : fed) rows[tracker].EndRun(weight);
  });
  for (size_t i = 0; i < tracked.size(); ++i) {
    if (!tracked[i].is_retired()) tracked[i].UpdateQuantile(aggregate, rows[i]);
  }
}

void ValueFeed::UpdateClassical(size_t aggregate) const {
  std::vector<ClassicalTracker*> trackers;
  for (GroupTracker& group : tracked) trackers.push_back(group.Classical(aggregate));
  const bool resamples = plan.query.budget.method == Method::kBootstrap;
  if (resamples && plan.query.aggregates[aggregate].function != AggregateFunction::kCount) {
    ForNewValues(aggregate, [&](const StratumSample* sample, double /*weight*/,
                                const uint32_t* slots, std::span<const double> values) {
      for (size_t i = 0; i < values.size(); ++i) {
        const int tracker = TrackerFor(sample, slots[i]);
        if (tracker >= 0 && trackers[tracker] != nullptr)
          trackers[tracker]->AddValue(sample, values[i]);
      }
    });
  }
  std::erase(trackers, nullptr);
  if (resamples)
    return ForEachInParallel(trackers.size(), [&](size_t i) { trackers[i]->Conclude(); });
  for (ClassicalTracker* tracker : trackers) {
    Checkpoint();
    tracker->Conclude();
  }
}

}  // namespace circa
