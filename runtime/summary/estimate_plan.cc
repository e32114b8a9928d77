#include "runtime/summary/estimate_plan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "circa/error.h"
#include "expression/rewrite.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/aggregate/table_scan.h"
#include "runtime/estimate/estimated_answer.h"
#include "runtime/summary/frequent_groups.h"

namespace circa {
namespace {

bool MayFollowFromZoneMaps(const Aggregate& aggregate) {
  using enum AggregateFunction;
  const bool is_plain = aggregate.argument == nullptr || InputsOf(*aggregate.argument).size() == 1;
  const auto function = aggregate.function;
  return is_plain && (function == kCount || function == kSum || function == kAvg ||
                      function == kMin || function == kMax);
}

Vector ValueByZoneMaps(const AggregatePlan& plan) {
  ScanCost none;
  Vector value =
      AggregateValues(plan, 0, AggregateTable(plan, nullptr, none).passed, std::array{0U});
  value.OwnTexts();
  return value;
}

double Width(const Finding& finding) {
  const Bounds bounds = finding.range.bounds;
  return bounds.empty() ? 0 : finding.range.may_be_null ? kInfinity : bounds.hi - bounds.lo;
}

}  // namespace

EstimatePlan::EstimatePlan(const BoundQuery& query, std::span<const SummarySource> sources)
    : query_(query), sources_(sources), parts_(query.aggregates.size()) {
  if (!query.keys.empty()) return;
  const Table& table = *query.relations[0].table;

  for (size_t i = 0; i < parts_.size(); ++i) {
    const Aggregate& aggregate = query.aggregates[i];
    Ways& ways = ways_.emplace_back(nullptr, ProbesFor(aggregate, query, sources));
    const bool is_filtered = query.filter != nullptr || aggregate.filter != nullptr;
    if (query.relations.size() == 1 && MayFollowFromZoneMaps(aggregate) &&
        (!is_filtered || ways.probes.empty())) {
      parts_[i] = {.filter = query.filter, .is_aggregation = true, .aggregates = {aggregate}};
      auto plan = std::make_unique<const AggregatePlan>(parts_[i], table);
      if (plan->scanned.empty()) ways = {std::move(plan)};
    }
    if (ways.by_zone_maps == nullptr && ways.probes.empty()) break;
  }
}

SummaryEstimate EstimatePlan::Judged(std::span<const Reading> readings,
                                     const std::vector<Vector>& values) const {
  SummaryEstimate estimate{.used = std::vector(sources_.size(), false)};
  Guarantee guarantee = Guarantee::kDeterministic;
  GroupBounds bounds;
  GroupBounds points;
  GroupBounds shown;  // without the exact values, which doubles might round
  for (const auto& [probe, finding] : readings) {
    // With NaN or an infinity in reach, a synopsis has no value to give.
    if (probe != nullptr && !finding.range.bounds.empty() && !finding.range.bounds.finite())
      return {};
    bounds.inputs.push_back(finding.range);
    points.inputs.push_back(finding.range.bounds.empty()
                                ? finding.range
                                : ValueRange{Bounds::Point(finding.range.bounds.Clamp(
                                                 std::isnan(finding.value) ? 0 : finding.value)),
                                             false});
    shown.inputs.push_back(probe != nullptr ? points.inputs.back() : ValueRange{});
    if (probe == nullptr) continue;
    for (const size_t source : probe->sources) estimate.used[source] = true;
    guarantee = std::max(guarantee, probe->guarantee);
  }
  Judge judge(query_);
  judge.Frame({&bounds, 1}, {&points, 1}, 0);
  estimate.error = judge.WidestError({&bounds, 1});
  const auto standings = judge.Settle({&bounds, 1});
  const bool is_joint = query_.criterion != nullptr && query_.budget.error;
  estimate.meets_budget = is_joint
                              ? query_.criterion->TestFor({}, {&points, 1})({&bounds, 1}).empty()
                              : standings.has_value();
  const bool is_settled = judge.Settle({&bounds, 1}, false).has_value();
  const bool is_listed = !is_settled || query_.having == nullptr ||
                         RangeOf(*query_.having, bounds.inputs).SurelyTrue();
  const EstimatedGroup group{0, &bounds, &shown};
  std::vector<Vector> inputs = values;
  for (Vector& input : inputs) {
    if (!is_listed) input = input.Take({});
  }
  try {
    estimate.answer = EstimatedAnswer(query_, std::move(inputs), {&group, is_listed ? 1U : 0U},
                                      judge, is_settled);
  } catch (const Error&) {
    return {};  // only the exact values may raise an error
  }
  estimate.answer->info.guarantee = guarantee;
  estimate.answer->info.all_groups = is_settled;
  return estimate;
}

SummaryEstimate EstimatePlan::Run(const std::vector<bool>& allowed, double risk) const {
  if (!query_.keys.empty()) return FrequentGroups(query_, sources_, allowed);
  const auto is_allowed = [&](const Probe& probe) {
    return (risk > 0 || probe.guarantee <= Guarantee::kDeterministic) &&
           std::ranges::all_of(probe.sources, [&](size_t source) { return allowed[source]; });
  };
  std::vector<std::vector<const Probe*>> probes;  // by aggregate
  double risky = 0;
  for (const Ways& ways : ways_) {
    std::vector<const Probe*>& own = probes.emplace_back();
    for (const Probe& probe : ways.probes) {
      if (!is_allowed(probe)) continue;
      own.push_back(&probe);
      risky += probe.guarantee > Guarantee::kDeterministic ? 1 : 0;
    }
    if (own.empty() && ways.by_zone_maps == nullptr) return {};
  }
  if (std::ranges::all_of(probes, [](const auto& own) { return own.empty(); })) return {};

  std::vector<Reading> readings(ways_.size());
  std::vector<Vector> values;
  for (size_t i = 0; i < ways_.size(); ++i) {
    const AggregatePlan* exact = ways_[i].by_zone_maps.get();
    values.push_back(exact != nullptr ? ValueByZoneMaps(*exact)
                                      : Vector::Repeat(Value::Null(query_.aggregates[i].type), 1));
    if (exact == nullptr) continue;
    const ValueRange range = RangeOfValue(values[i].At(0));
    readings[i].finding = {range, range.bounds.lo};
  }
  // A weaker guarantee is taken only where the stronger ones do not meet the budget.
  SummaryEstimate estimate;
  bool takes_risk = false;
  for (const Guarantee guarantee :
       {Guarantee::kDeterministic, Guarantee::kProbabilistic, Guarantee::kAsymptotic}) {
    bool has_changed = false;
    bool is_whole = true;
    for (size_t i = 0; i < probes.size(); ++i) {
      for (const Probe* probe : probes[i]) {
        if (probe->guarantee != guarantee) continue;
        takes_risk = guarantee > Guarantee::kDeterministic;
        const Finding finding = probe->ask(risk / std::max(risky, 1.0));
        if (readings[i].probe != nullptr && Width(finding) >= Width(readings[i].finding)) continue;
        readings[i] = {probe, finding};
        has_changed = true;
      }
      is_whole = is_whole && (probes[i].empty() || readings[i].probe != nullptr);
    }
    if (has_changed && is_whole) estimate = Judged(readings, values);
    if (estimate.meets_budget) break;
  }
  estimate.takes_risk = takes_risk;
  return estimate;
}

bool EstimatePlan::Serves(size_t source) const {
  return std::ranges::any_of(ways_, [&](const Ways& ways) {
    return std::ranges::any_of(ways.probes, [&](const Probe& probe) {
      return std::ranges::count(probe.sources, source) > 0;
    });
  });
}

std::string EstimatePlan::WhyUnused(size_t source, const SummaryEstimate& estimate) const {
  if (const std::string& fault = sources_[source].summary().fault; !fault.empty()) return fault;
  const SummaryKind kind = sources_[source].record().kind;
  if (query_.keys.empty() ? !Serves(source) : !CanListGroups(query_, sources_[source])) {
    return kind == SummaryKind::kHyperLogLog
               ? "it serves only approx_count_distinct of its whole column"
               : "it says nothing about this query";
  }
  if (query_.budget.confidence >= 1 && GuaranteeOf(kind) > Guarantee::kDeterministic)
    return "CONFIDENCE 100% needs sure bounds";
  return estimate.answer ? "another synopsis has better bounds"
                         : "nothing bounds the rest of the query";
}

}  // namespace circa
