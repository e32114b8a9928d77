#include "runtime/aggregate/statistics.h"

#include <algorithm>

#include "kernels/reduce.h"
#include "runtime/distinct/distinct_fold.h"

namespace circa {
namespace {

Verdict VerdictOf(const Measure& measure, size_t segment) {
  return measure.filter ? measure.filter->VerdictOn(segment) : Verdict::kAll;
}

bool Suffice(const Measure& measure, const Program& program, size_t segment) {
  const Verdict verdict = VerdictOf(measure, segment);
  if (verdict != Verdict::kAll) return verdict == Verdict::kNone;
  if (measure.argument == nullptr) return true;
  if (measure.column < 0 || measure.quantile) return false;
  const Segment& stored = *program.table().segments[segment];
  const ColumnChunk& chunk = stored.columns[measure.column];
  if (!chunk.has_exact_statistics()) return false;
  if (measure.has_variance && chunk.max_code > 0) return false;
  if (chunk.encoding == Encoding::kText) return !measure.needs_values();
  return !measure.sum || chunk.encoding == Encoding::kFloatBits ||
         measure.plane_sum.IsRecorded(stored);
}

void AddExtreme(const Measure& measure, const Cell& cell, const ColumnChunk& chunk, size_t segment,
                Partial& partial, size_t slot) {
  const Value& value = cell.flip != 0 ? chunk.min : chunk.max;
  if (cell.kind == CellKind::kBoxed) return partial.OfferToBox(slot, cell, value);
  uint64_t bits = 0;
  if (measure.domain != nullptr) {
    const uint64_t code = cell.flip != 0 ? 0 : static_cast<uint64_t>(chunk.max_code);
    bits = OrderedBits(static_cast<int64_t>(measure.domain->Ordinal(segment, code)));
  } else if (IsReal(value.type())) {
    bits = OrderedBits(value.real());
  } else {
    bits = OrderedBits(static_cast<int64_t>(value.integer()));
  }
  uint64_t& largest = partial.Group(slot)[cell.place];
  largest = std::max(largest, bits ^ cell.flip);
}

}  // namespace

bool StatisticsSuffice(const AggregatePlan& plan, size_t segment) {
  return plan.filter.VerdictOn(segment) == Verdict::kAll && plan.keys[segment].candidates == 1 &&
         plan.keys[segment].has_choices &&
         std::ranges::all_of(
             plan.measures.list,
             [&](const Measure& measure) { return Suffice(measure, plan.program, segment); }) &&
         std::ranges::all_of(plan.measures.exact.distincts, [&](const DistinctMeasure& distinct) {
           return distinct.is_listed_text() && plan.table()
                                                   .segments[segment]
                                                   ->columns[distinct.key.column]
                                                   .has_exact_statistics();
         });
}

void AddStatistics(const AggregatePlan& plan, Partial& partial) {
  for (const size_t index : plan.summarised) {
    const Segment& segment = *plan.table().segments[index];
    uint64_t packed = 0;
    for (const auto& choices : plan.keys[index].choices) packed += choices[0].packed;
    const size_t slot = partial.Find(packed);
    uint64_t* group = partial.Group(slot);
    group[0] += segment.rows;
    const std::vector<DistinctMeasure>& distincts = partial.layout().distincts;
    for (size_t i = 0; i < distincts.size(); ++i) {
      if (VerdictOf(plan.measures.list[distincts[i].measure], index) == Verdict::kAll)
        AddRecordedValues(plan, i, index, slot, partial);
    }

    for (const Measure& measure : plan.measures.list) {
      if (VerdictOf(measure, index) == Verdict::kNone) continue;
      const ColumnChunk* chunk = measure.column < 0 ? nullptr : &segment.columns[measure.column];
      const uint64_t values = segment.rows - (chunk == nullptr ? 0 : chunk->null_count);
      if (measure.count.place != 0) group[measure.count.place] += values;
      if (chunk == nullptr || values == 0) continue;
      if (measure.sum && chunk->encoding == Encoding::kFloatBits) {
        measure.AddReal(group, chunk->real_sum);
      } else if (measure.sum) {
        measure.AddExact(group, measure.plane_sum.OfSegment(segment));
      }
      if (measure.has_variance) {
        MergeMomentsCell(group + measure.moments->place,
                         {static_cast<double>(values), chunk->min.real()});
      }
      if (measure.min) AddExtreme(measure, *measure.min, *chunk, index, partial, slot);
      if (measure.max) AddExtreme(measure, *measure.max, *chunk, index, partial, slot);
    }
  }
}

}  // namespace circa
