#include "runtime/route/path.h"

#include <algorithm>

#include "storage/stored_sample.h"

namespace circa {
namespace {

// Whether it aggregates a whole table, and only columns of one value. Bounds would then add
// nothing but their allowance for rounding.
bool AggregatesConstants(const AggregatePlan& plan) {
  if (plan.query.filter != nullptr || !plan.query.keys.empty()) return false;
  const auto& segments = plan.table().segments;
  return std::ranges::all_of(plan.measures.list, [&](const Measure& measure) {
    if (measure.filter) return false;
    if (measure.column < 0) return measure.argument == nullptr;
    return std::ranges::all_of(segments, [&](const auto& segment) {
      const ColumnChunk& chunk = segment->columns[measure.column];
      return chunk.has_exact_statistics() && chunk.encoding != Encoding::kText &&
             chunk.max_code == 0 && chunk.min == segments[0]->columns[measure.column].min;
    });
  });
}

}  // namespace

std::span<const PathKind> PathKinds() {
  using enum Guarantee;
  static constexpr PathKind kKinds[] = {
      {"statistics", kDeterministic, MakeStatisticsPath},
      {"exact scan", kExact, MakeExactPath},
      {"row sample", kAsymptotic, [](Run& run) { return MakeSamplePath(run, run.precise, false); }},
      {"top planes of row sample", kAsymptotic,
       [](Run& run) { return MakeSamplePath(run, run.precise, true); }},
      {"top planes", kDeterministic,
       [](Run& run) { return MakePlanesPath(run, run.precise, false); }},
      {"narrow floats", kDeterministic,
       [](Run& run) { return MakePlanesPath(run, run.precise, true); }},
      {"approximate memory", kProbabilistic,
       [](Run& run) { return MakePlanesPath(run, run.approximate, false); }},
      {"row sample of approximate memory", kProbabilistic,
       [](Run& run) { return MakeSamplePath(run, run.approximate, false); }},
      {"minimum values", kProbabilistic, MakeSketchPath},
      {"leading rows", kDeterministic, MakeLeadingRowsPath},
  };
  return kKinds;
}

std::string PathName(const QueryPlan& plan, size_t path) {
  if (path < PathKinds().size()) return std::string(PathKinds()[path].name);
  return "sample " + plan.table().samples[path - PathKinds().size()]->record.name;
}

namespace {

std::string_view ObstacleToDamage(const Run& run) {
  if (!run.plan.has_twin()) return "no aggregate can take a column that is placed on a device";
  if (run.budget.method != Method::kDefault) return "METHOD reads precise memory";
  if (run.settings.is_forced) return {};
  if (!run.budget.error || run.settings.streams)
    return "it serves only an error budget, outside a stream";
  if (run.plan.aggregation()->scanned.empty()) return "no row has to be read";
  if (const auto obstacle = run.ObstacleToCopies(); !obstacle.empty()) return obstacle;
  if (!Judge::CanJudge(run.plan.query())) return "bounds cannot settle these outputs or this order";
  const bool is_bounded = std::ranges::all_of(run.plan.twin().damage()->drifts, &Bounds::finite);
  return is_bounded ? "" : "nothing bounds the errors of an argument";
}

}  // namespace

std::string_view ObstacleToBounds(const Run& run, const TableCopy& source) {
  if (run.plan.aggregation() == nullptr) return "the query has no aggregate";
  if (source.is_approximate()) {
    if (const auto obstacle = ObstacleToDamage(run); !obstacle.empty()) return obstacle;
  }
  if (source.plan().aggregation()->scanned.empty()) return "no row has to be read";
  if (run.is_limited() || run.settings.is_forced) return {};
  if (!run.budget.error && !run.settings.streams) return "the answer has to be exact";
  if (!Judge::CanJudge(run.plan.query())) return "bounds cannot settle these outputs or this order";
  if (AggregatesConstants(*run.plan.aggregation())) return "all values are equal";
  return {};
}

}  // namespace circa
