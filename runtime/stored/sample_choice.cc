#include "runtime/stored/sample_choice.h"

#include <algorithm>
#include <tuple>

#include "runtime/aggregate/aggregate_plan.h"
#include "runtime/stored/bias.h"
#include "storage/stored_sample.h"

namespace circa {
namespace {

// Each one that is tried takes a first round, and a share of the chance of failure.
constexpr size_t kMostTried = 2;

std::string_view ObstacleTo(const StoredSample& sample, const BoundQuery& query) {
  if (!query.is_aggregation) return "the query has no aggregate";
  if (!query.budget.error && !query.budget.is_limited()) return "the answer has to be exact";
  if (query.budget.method != Method::kDefault) return "METHOD reads the table itself";
  if (std::ranges::any_of(query.aggregates, IsDistinct, &Aggregate::function))
    return "a distinct count reads the table itself";
  if (sample.record.layers.empty()) return "its size allows too few rows";
  const auto is_held = [&](int column) { return sample.HasColumn(column); };
  return std::ranges::all_of(ColumnsReadBy(query), is_held) ? "" : "it lacks a column of the query";
}

}  // namespace

std::vector<std::string_view> ObstaclesToSamples(const BoundQuery& query) {
  const Table& table = *query.relations[0].table;
  if (table.samples.empty()) return {};
  std::vector<ExpressionPtr> selecting = query.keys;
  selecting.push_back(query.filter);
  for (const Aggregate& aggregate : query.aggregates) selecting.push_back(aggregate.filter);
  const std::vector<int> wanted = InputsOfAll(std::move(selecting));

  std::vector<std::string_view> obstacles;
  std::vector<std::pair<std::tuple<ptrdiff_t, bool, uint64_t>, size_t>> ranked;
  for (const auto& sample : table.samples) {
    const SampleRecord& record = sample->record;
    if (!obstacles.emplace_back(ObstacleTo(*sample, query)).empty()) continue;
    const ptrdiff_t shared = std::ranges::count_if(
        record.columns, [&](int column) { return std::ranges::binary_search(wanted, column); });
    const ExpressionPtr bias = BindBias(record.bias, table.fields);
    const bool has_bias = std::ranges::any_of(query.aggregates, [&](const Aggregate& aggregate) {
      return IsBias(aggregate.argument, bias);
    });
    if (shared == 0 && !has_bias) {
      obstacles.back() = "the query uses neither its strata nor its bias";
    } else {
      ranked.push_back({{shared, has_bias, record.Kept()}, obstacles.size() - 1});
    }
  }
  std::ranges::stable_sort(ranked, std::greater<>(), [](const auto& rank) { return rank.first; });
  for (size_t i = kMostTried; i < ranked.size(); ++i)
    obstacles[ranked[i].second] = "other samples suit the query better";
  return obstacles;
}

}  // namespace circa
