#include "runtime/sample/classical_tracker.h"

#include "base/random.h"
#include "expression/quantile.h"
#include "runtime/estimate/stored_bounds.h"
#include "runtime/sample/group_tracker.h"

namespace circa {

bool ClassicalTracker::Serves(const AggregatePlan& plan, size_t aggregate) {
  const Method method = plan.query.budget.method;
  const Aggregate& served = plan.query.aggregates[aggregate];
  if (!IsAsymptotic(method) || IsUnsampled(served.function)) return false;
  if (!IsQuantile(served.function)) return true;
  const Measure& measure = plan.measures.list[plan.measures.of_aggregate[aggregate]];
  return method == Method::kBootstrap && HasBounds(served.type) &&
         PhysicalOf(plan.program[measure.node].type) != Physical::kInt128;
}

ClassicalTracker::ClassicalTracker(const SamplePlan& plan, const SampleReader& reader,
                                   uint32_t slot, size_t aggregate, const std::vector<bool>& strata,
                                   double alpha)
    : plan_(&plan),
      reader_(&reader),
      measure_(&plan.plan.measures.list[plan.plan.measures.of_aggregate[aggregate]]),
      slot_(slot),
      seed_(RandomAt(RandomAt(reader.seed(), slot), aggregate)),
      alpha_(alpha),
      sample_{plan.plan.query.aggregates[aggregate].function, measure_->fraction} {
  sample_.strata.resize(strata.size());
  for (size_t i = 0; i < strata.size(); ++i) {
    const MeasureRange& range = plan.strata[i].measures[plan.plan.measures.of_aggregate[aggregate]];
    sample_.strata[i].range = strata[i] ? range.values : Bounds::Empty();
    sample_.strata[i].every_row = range.every_row;
  }
}

Moments ClassicalTracker::MomentsOf(const uint64_t* cells) const {
  if (sample_.function == AggregateFunction::kCount || sample_.is_quantile())
    return {static_cast<double>(cells[measure_->count.place])};
  auto moments = LoadCell<Moments>(cells + measure_->moments->place);
  const double units = UnitsPerOne(measure_->argument->type);
  moments.pivot /= units;
  moments.sums[0] /= units;
  moments.sums[1] /= units * units;
  return moments;
}

void ClassicalTracker::AddRound(std::span<const StratumSample> samples,
                                std::span<const uint64_t* const> cells) {
  for (size_t i = 0; i < samples.size(); ++i) {
    SampledStratum& stratum = sample_.strata[samples[i].takes[0].stratum];
    if (stratum.range.empty()) continue;
    if (stratum.rows == 0) stratum.population = samples[i].unread;
    stratum.rows += samples[i].rows;
    if (cells[i] != nullptr) stratum.hits.Merge(MomentsOf(cells[i]));
  }
  const uint64_t* all = reader_->total().Group(slot_);
  sample_.known = MomentsOf(all);
  // Segments that statistics answer add to a sum, but not to its moments.
  if (sample_.function == AggregateFunction::kSum || sample_.function == AggregateFunction::kAvg) {
    const auto count = static_cast<double>(all[measure_->count.place]);
    sample_.known = {count, count > 0 ? SumOf(*measure_, all) / count : 0};
  }
}

void ClassicalTracker::AddValue(const StratumSample* sample, double value) {
  if (sample != nullptr) return sample_.strata[sample->takes[0].stratum].values.push_back(value);
  if (sample_.is_quantile()) sample_.other_values.push_back(value);
}

void ClassicalTracker::Conclude() {
  interval_ = ClassicalInterval::Of(sample_, plan_->plan.query.budget.method, alpha_, seed_);
}

std::optional<Bounds> ClassicalTracker::BoundsAt(double level) const {
  if (!interval_) return std::nullopt;
  if (level == 0) return interval_->bounds();
  return interval_->Predict(
      [&](size_t stratum) { return reader_->ShareAt(plan_->strata[stratum].tier, level); });
}

}  // namespace circa
