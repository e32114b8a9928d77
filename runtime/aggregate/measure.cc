#include "runtime/aggregate/measure.h"

#include <algorithm>
#include <limits>
#include <set>

#include "circa/error.h"
#include "expression/expression_map.h"
#include "expression/quantile.h"
#include "runtime/aggregate/wilson_check.h"
#include "stats/moments.h"

namespace circa {
namespace {

// Whether any `rows` of the node's values add up within 64 bits.
bool SumFits(const Node& node, uint64_t rows) {
  return node.is_integer() &&
         std::max(-node.range.lo, node.range.hi) * rows <= std::numeric_limits<int64_t>::max();
}

// An aggregate of CASE WHEN c THEN x END is that of x with FILTER (WHERE c), unless x may fail.
Aggregate WithoutCase(Aggregate aggregate, Program& program) {
  const ExpressionPtr argument = aggregate.argument;
  if (argument == nullptr || aggregate.filter != nullptr || argument->op != Op::kCase ||
      argument->children.size() != 3) {
    return aggregate;
  }
  const Expression& other = *argument->children[2];
  if (other.op == Op::kConstant && other.value.is_null() &&
      !program[program.Add(argument->children[1])].may_fail) {
    aggregate.filter = argument->children[0];
    aggregate.argument = argument->children[1];
  }
  return aggregate;
}

Measure MakeMeasure(const ExpressionPtr& argument, const ExpressionPtr& filter, Program& program,
                    Layout& layout) {
  Measure measure{argument, filter};
  if (filter != nullptr) measure.filter.emplace(filter, program);
  if (argument != nullptr) {
    measure.node = program.Add(argument);
    const Node& node = program[measure.node];
    measure.nullable = node.nullable;
    measure.plane_sum = PlaneSum(program, measure.node);
    measure.strict_columns = measure.plane_sum.Columns();
    if (node.is_plain_column()) measure.strict_columns = {measure.column = node.column};
  }
  if (measure.filter || measure.nullable) measure.count = layout.Add(CellKind::kWordSum);
  return measure;
}

void AddSum(Measure& measure, const Program& program, Layout& layout) {
  const Node& node = program[measure.node];
  if (IsReal(node.type)) {
    measure.sum = layout.Add(CellKind::kRealSum);
    return;
  }
  const bool fits = SumFits(node, program.table().rows);
  measure.sum = layout.Add(fits ? CellKind::kWordSum : CellKind::kWideSum);
  measure.fits_lanes = measure.fits_lanes && SumFits(node, kTileRows);
}

// Makes the measure's values ones that are quick to compare.
void PrepareToOrder(Measure& measure, Program& program) {
  measure.is_searchable = program.IsSearchable(measure.node);
  if (measure.column >= 0 && IsText(measure.argument->type)) {
    measure.domain = DomainOf(program.table(), measure.column);
    if (measure.domain != nullptr) measure.node = program.AddOrdinal(measure.column);
  }
}

void AddQuantile(Measure& measure, double fraction, Program& program, Layout& layout) {
  PrepareToOrder(measure, program);
  const auto end = [&] {
    return QuantileCells::End{layout.Add(CellKind::kWordSum), layout.Add(CellKind::kLargest)};
  };
  measure.quantile = {layout.lists++, layout.Add(CellKind::kWordSum), end(), end()};
  measure.fraction = fraction;
  measure.fits_lanes = false;
}

Cell AddExtreme(Measure& measure, uint64_t flip, Program& program, Layout& layout) {
  PrepareToOrder(measure, program);
  const Node& node = program[measure.node];
  if (node.is_integer() || IsReal(node.type)) return layout.Add(CellKind::kLargest, flip);
  measure.fits_lanes = false;
  return layout.Add(CellKind::kBoxed, flip);
}

}  // namespace

void RefuseWideSum() { throw Error("a sum overflows 128 bits. Cast its argument to DOUBLE"); }

void Measure::AddInteger(uint64_t* group, Int128 value) const {
  if (sum->kind == CellKind::kWideSum) return AddToWideCell(group + sum->place, value);
  group[sum->place] += static_cast<uint64_t>(value);
}

void Measure::AddReal(uint64_t* group, double value) const {
  StoreCell(group + sum->place, LoadCell<double>(group + sum->place) + value);
}

void Measure::AddExact(uint64_t* group, ExactSum value) const {
  if (sum->kind != CellKind::kRealSum) return AddInteger(group, value.numerator);
  AddReal(group, static_cast<double>(value.numerator) / value.divisor);
}

Cell Layout::Add(CellKind kind, uint64_t flip) {
  cells.push_back({kind, kind == CellKind::kBoxed ? boxes : words, flip});
  if (kind == CellKind::kBoxed) {
    ++boxes;
  } else if (kind == CellKind::kMoments) {
    words += sizeof(Moments) / sizeof(uint64_t);
  } else {
    words += kind == CellKind::kWideSum ? 2 : 1;
  }
  return cells.back();
}

Measures::Measures(std::span<const Aggregate> aggregates, Method method, const Grouping& grouping,
                   Program& program) {
  ExpressionMap<size_t> shared;  // a quantile has a measure of its own
  for (const Aggregate& written : aggregates) {
    const Aggregate aggregate =
        IsDistinct(written.function) ? written : WithoutCase(written, program);
    // The measure of a distinct count only picks its rows.
    const ExpressionPtr argument = IsDistinct(aggregate.function) ? nullptr : aggregate.argument;
    distinct_of.push_back(exact.distincts.size());

    of_aggregate.push_back(
        IsQuantile(aggregate.function)
            ? list.size()
            : shared.try_emplace({argument, aggregate.filter}, list.size()).first->second);
    if (of_aggregate.back() == list.size())
      list.push_back(MakeMeasure(argument, aggregate.filter, program, exact));
    Measure& measure = list[of_aggregate.back()];
    if (method == Method::kWilson) CheckForWilson(aggregate, program);
    switch (aggregate.function) {
      case AggregateFunction::kCount:
        break;
      case AggregateFunction::kCountDistinct:
        exact.distincts.emplace_back(aggregate, of_aggregate.back(), grouping, program);
        break;
      case AggregateFunction::kSum:
      case AggregateFunction::kAvg:
        if (!measure.sum) AddSum(measure, program, exact);
        break;
      case AggregateFunction::kMin:
        measure.min = AddExtreme(measure, ~uint64_t{0}, program, exact);
        break;
      case AggregateFunction::kMax:
        measure.max = AddExtreme(measure, 0, program, exact);
        break;
      case AggregateFunction::kQuantileCont:
      case AggregateFunction::kQuantileDisc:
        AddQuantile(measure, aggregate.fraction, program, exact);
        break;
      default:
        if (!measure.moments) measure.moments = exact.Add(CellKind::kMoments);
        measure.has_variance = true;
    }
  }
  sample = exact;
  sample.is_sample = true;
  std::set<int> feeding;
  for (const Measure& measure : list) {
    if (measure.node < 0 || !measure.strict_columns.empty()) continue;
    feeding.insert(program[measure.node].inputs.begin(), program[measure.node].inputs.end());
  }
  for (Measure& measure : list) {
    measure.feeds_another = feeding.contains(measure.node);
    if (measure.sum && !measure.moments) measure.moments = sample.Add(CellKind::kMoments);
    if (measure.moments && method == Method::kBootstrap) measure.resampled = sample.lists++;
  }
}

}  // namespace circa
