#include "runtime/query_plan.h"

#include <algorithm>

#include "runtime/sample/sampler.h"
#include "runtime/stored/sample_choice.h"
#include "storage/stored_sample.h"

namespace circa {

QueryPlan::QueryPlan(BoundQuery query, std::shared_ptr<const Replica> replica)
    : table_(query.relations[0].table),
      replica_(std::move(replica)),
      query_(std::move(query)),
      sample_obstacles_(ObstaclesToSamples(query_)),
      on_samples_(sample_obstacles_.size()) {
  if (query_.is_aggregation) {
    aggregation_.emplace(query_, *table_);
  } else {
    selection_.emplace(query_, *table_);
  }
  if (replica_ == nullptr || !aggregation_) return;
  placed_.emplace(query_, replica_);
  storage_ = [this](const Precision* precision) { return placed_->OnPrecise(precision); };
}

QueryPlan::QueryPlan(const QueryPlan& precise, const PlacedQuery& placed)
    : table_(placed.replica().shadow().table()),
      query_(placed.Rewrite(precise.query_)),

      aggregation_(std::in_place, query_, *table_),
      storage_([&placed](const Precision* /*precision*/) { return placed.OnApproximate(); }),
      damage_(placed.Damage(*aggregation_)) {}

QueryPlan::Twin::Twin(const QueryPlan& precise) : plan(new QueryPlan(precise, *precise.placed_)) {}

QueryPlan::Twin::Twin(const QueryPlan& whole, const StoredSample& sample) {
  BoundQuery query = whole.query_;
  query.relations[0].table = sample.table;
  auto made = std::make_unique<QueryPlan>(std::move(query));
  made->stored_ = &sample;
  plan = std::move(made);
}

const QueryPlan& QueryPlan::OnSample(size_t sample) const {
  return *on_samples_[sample].Get(*this, *table_->samples[sample]).plan;
}

double QueryPlan::SamplesTried() const {
  return static_cast<double>(std::ranges::count(sample_obstacles_, ""));
}

const QueryPlan& QueryPlan::twin() const { return *twin_.Get(*this).plan; }

StatisticsOutlook::StatisticsOutlook(const SamplePlan& plan) {
  Sampler sampler(plan, 0);
  sampler.Read({});
  sampler.Weigh({});
  meets_budget = plan.plan.query.budget.error && sampler.Assess() == Sampler::Progress::kSettled &&
                 sampler.Final();
  if (sampler.roster().is_complete()) error = sampler.ErrorAt(0);
}

}  // namespace circa
