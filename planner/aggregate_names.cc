#include "planner/aggregate_names.h"

#include <algorithm>

#include "expression/quantile.h"

namespace circa {
namespace {

struct NamedAggregate {
  std::string_view name;
  AggregateFunction function;
};

// A function's usual name comes first.
constexpr NamedAggregate kAggregates[] = {
    {"count", AggregateFunction::kCount},
    {"count_star", AggregateFunction::kCount},
    {"sum", AggregateFunction::kSum},
    {"count_if", AggregateFunction::kSum},
    {"countif", AggregateFunction::kSum},
    {"avg", AggregateFunction::kAvg},
    {"mean", AggregateFunction::kAvg},
    {"min", AggregateFunction::kMin},
    {"max", AggregateFunction::kMax},
    {"var_samp", AggregateFunction::kVarSamp},
    {"variance", AggregateFunction::kVarSamp},
    {"var_pop", AggregateFunction::kVarPop},
    {"stddev_samp", AggregateFunction::kStddevSamp},
    {"stddev", AggregateFunction::kStddevSamp},
    {"stddev_pop", AggregateFunction::kStddevPop},
    {"quantile_cont", AggregateFunction::kQuantileCont},
    {"percentile_cont", AggregateFunction::kQuantileCont},
    {"median", AggregateFunction::kQuantileCont},
    {"quantile_disc", AggregateFunction::kQuantileDisc},
    {"percentile_disc", AggregateFunction::kQuantileDisc},
    {"quantile", AggregateFunction::kQuantileDisc},
    {"approx_count", AggregateFunction::kCount},
    {"approx_count_star", AggregateFunction::kCount},
    {"approx_sum", AggregateFunction::kSum},
    {"approx_avg", AggregateFunction::kAvg},
    {"approx_quantile", AggregateFunction::kQuantileDisc},
    {"approx_percentile", AggregateFunction::kQuantileDisc},
    {"approx_median", AggregateFunction::kQuantileCont},
    {"approx_count_distinct", AggregateFunction::kCountDistinct},
    {"approx_distinct", AggregateFunction::kCountDistinct},
    {"approx_top_k", AggregateFunction::kTopK},
};

constexpr std::string_view kUnsupportedFamilies[] = {"arg_m", "covar_", "histogram", "kurtosis",
                                                     "regr_"};
constexpr std::string_view kUnsupported[] = {"any_value",   "arbitrary",    "argmax",
                                             "argmin",      "array_agg",    "bit_and",
                                             "bit_or",      "bit_xor",      "bool_and",
                                             "bool_or",     "corr",         "entropy",
                                             "favg",        "first",        "fsum",
                                             "geomean",     "group_concat", "kahan_sum",
                                             "last",        "list",         "listagg",
                                             "mad",         "max_by",       "min_by",
                                             "mode",        "product",      "reservoir_quantile",
                                             "sem",         "skewness",     "string_agg",
                                             "weighted_avg"};

}  // namespace

std::optional<AggregateFunction> FindAggregate(std::string_view name) {
  const auto* found = std::ranges::find(kAggregates, name, &NamedAggregate::name);
  if (found == std::end(kAggregates)) return std::nullopt;
  return found->function;
}

std::string_view AggregateName(AggregateFunction function) {
  const auto* found = std::ranges::find(kAggregates, function, &NamedAggregate::function);
  return found == std::end(kAggregates) ? "" : found->name;
}

std::vector<std::string_view> AggregateNames() {
  std::vector<std::string_view> names;
  for (const NamedAggregate& aggregate : kAggregates) names.push_back(aggregate.name);
  return names;
}

bool IsCountIf(std::string_view name) { return name == "count_if" || name == "countif"; }

bool IsApproximate(std::string_view name) { return name.starts_with("approx_"); }

bool IsMedian(std::string_view name) { return name == "median" || name == "approx_median"; }

bool TakesFraction(std::string_view name) {
  const std::optional<AggregateFunction> function = FindAggregate(name);
  return function && IsQuantile(*function) && !IsMedian(name);
}

bool IsPercentile(std::string_view name) {
  return name == "percentile_cont" || name == "percentile_disc";
}

bool IsUnsupportedAggregate(std::string_view name) {
  return std::ranges::find(kUnsupported, name) != std::end(kUnsupported) ||
         std::ranges::any_of(kUnsupportedFamilies,
                             [&](std::string_view family) { return name.starts_with(family); });
}

}  // namespace circa
