#include "runtime/summary/probe.h"

#include <algorithm>
#include <array>

#include "expression/quantile.h"
#include "expression/rewrite.h"
#include "runtime/estimate/stored_bounds.h"
#include "runtime/join/join_order.h"
#include "runtime/summary/questions.h"

namespace circa {
namespace {

using enum AggregateFunction;

bool CountsValues(SummaryKind kind) {
  return kind == SummaryKind::kCountMin || kind == SummaryKind::kCountSketch ||
         kind == SummaryKind::kFrequentItems;
}
bool CountsRanges(SummaryKind kind) { return kind >= SummaryKind::kKll; }

bool Covers(const SummarySource& source, std::span<const int> columns) {
  return std::ranges::all_of(
             columns,
             [&](int column) { return std::ranges::count(source.record().columns, column) > 0; }) &&
         source.summary().fault.empty();
}

bool HasNulls(const Table& table, int column) {
  return std::ranges::any_of(
      table.segments, [&](const auto& segment) { return segment->columns[column].null_count > 0; });
}

// One for each of the synopsis's columns. Nothing if some are of other columns.
std::optional<std::vector<Restriction>> Arranged(const SummarySource& source,
                                                 std::span<const Restriction> restrictions) {
  std::vector<int> columns;
  for (const Restriction& restriction : restrictions) columns.push_back(restriction.column);
  if (!Covers(source, columns)) return std::nullopt;
  std::vector<Restriction> arranged;
  for (const int column : source.record().columns) {
    const auto own = std::ranges::find(restrictions, column, &Restriction::column);
    arranged.push_back(own != restrictions.end() ? *own : Restriction::None(column));
  }
  return arranged;
}

// A synopsis skips the rows with a NULL. This is how many of those may pass.
double SkippedRows(const SummarySource& source, std::span<const Restriction> arranged) {
  const auto lets_null_pass = [&](const Restriction& restriction) {
    return restriction.nulls && HasNulls(*source.table, restriction.column);
  };
  if (std::ranges::none_of(arranged, lets_null_pass)) return 0;
  uint64_t rows = source.table->rows;
  for (const auto& layer : source.summary().layers) rows -= layer->count();
  return static_cast<double>(rows);
}

// A sum or an average of a column whose NULLs the restrictions leave out.
Question TotalOf(const SummarySource& source, const Aggregate& aggregate, int column,
                 std::span<const Restriction> restrictions) {
  const SummaryKind kind = source.record().kind;
  const auto arranged = CountsRanges(kind) && kind != SummaryKind::kKll
                            ? Arranged(source, restrictions)
                            : std::nullopt;
  if (!arranged || SkippedRows(source, *arranged) > 0) return {};
  const auto own = std::ranges::find(*arranged, column, &Restriction::column);
  Bounds values = Bounds::Empty();
  for (const synopses::ValueRange& range : own->ranges)
    values = Hull(values, range.lower.is_null() ? Bounds{}
                                                : Hull(RangeOfValue(range.lower).bounds,
                                                       RangeOfValue(range.upper).bounds));
  Question count = CountInRanges(source, *arranged);
  Question sum = SumInRanges(source, *arranged, own - arranged->begin());
  if (!count || !sum) return {};
  return
      [=, is_average = aggregate.function == kAvg, type = aggregate.type](double risk) -> Finding {
        const Finding rows = count(risk);
        const Bounds limits = rows.range.bounds;
        if (limits.hi < 1) return {{Bounds::Empty()}};
        const Finding total = sum(risk);
        const bool may_be_null = limits.lo <= 0;
        // Adding up the parts has rounded, and so may the query's own sum.
        const Bounds sums = Widen(total.range.bounds, 1e-13);
        if (!is_average) return {{UnlessOverflowing(sums, type), may_be_null}, total.value};
        const Bounds means =
            Intersect(sums / Bounds{std::max(limits.lo, 1.0), limits.hi}, Widen(values, 1e-13));
        return {{means, may_be_null}, total.value / std::max(rows.value, 1.0)};
      };
}

// Makes the restrictions leave out the rows in which the column is NULL.
void LeaveOutNulls(int column, std::vector<Restriction>& restrictions) {
  auto own = std::ranges::find(restrictions, column, &Restriction::column);
  if (own == restrictions.end()) own = restrictions.insert(own, Restriction::None(column));
  own->nulls = false;
}

using Asker = std::function<Question(const SummarySource&)>;

// For an aggregate of all rows, other than a count, a sum or an average.
Asker AskerOfColumn(const Aggregate& aggregate, int column) {
  return [&aggregate, column](const SummarySource& source) -> Question {
    const SummaryKind kind = source.record().kind;
    const bool is_quantile = kind == SummaryKind::kKll && IsQuantile(aggregate.function) &&
                             IsNonDecreasing(*aggregate.argument);
    const bool is_distinct = aggregate.function == kCountDistinct &&
                             aggregate.argument->op == Op::kInput &&
                             (kind == SummaryKind::kKmv ||
                              (kind == SummaryKind::kHyperLogLog && aggregate.is_approximate));
    if (!(is_quantile || is_distinct) || !Covers(source, {&column, 1})) return {};
    return is_quantile ? QuantileOf(source, aggregate) : DistinctValues(source);
  };
}

// Empty if no synopsis can serve.
Asker AskerFor(const Aggregate& aggregate, const ExpressionPtr& condition, const Table& table,
               std::span<const SummarySource> sources) {
  const std::vector<int> read =
      aggregate.argument != nullptr ? InputsOf(*aggregate.argument) : std::vector<int>();
  if (aggregate.argument != nullptr && read.size() != 1) return {};
  const AggregateFunction function = aggregate.function;
  if (function != kCount && function != kSum && function != kAvg)
    return condition == nullptr ? AskerOfColumn(aggregate, read[0]) : Asker();
  if (condition == nullptr) return {};
  if (!read.empty()) {
    const Expression& argument = *aggregate.argument;
    const bool widens = argument.op == Op::kCast && argument.type.id == TypeId::kDouble &&
                        argument.children[0]->op == Op::kInput &&
                        IsReal(argument.children[0]->type);
    if (argument.op != Op::kInput && !widens) return {};
  }
  // Restrictions number a column's values, which is not worth it for nothing.
  const std::vector<int> filtered = InputsOf(*condition);
  if (std::ranges::none_of(sources, [&](const SummarySource& source) {
        return !source.is_cube() && Covers(source, filtered);
      }))
    return {};
  std::optional<std::vector<Restriction>> restrictions = RestrictionsOf(condition, table);
  if (!restrictions || restrictions->empty()) return {};
  if (!read.empty() && (function != kCount || HasNulls(table, read[0])))
    LeaveOutNulls(read[0], *restrictions);
  return [&aggregate, read, restrictions = std::move(*restrictions)](const SummarySource& source) {
    return aggregate.function == kCount ? CountOfRows(source, restrictions)
                                        : TotalOf(source, aggregate, read[0], restrictions);
  };
}

// For count(*) of two tables that are joined by one column each, and not filtered.
std::vector<Probe> JoinProbes(const Aggregate& aggregate, const BoundQuery& query,
                              std::span<const SummarySource> sources) {
  const ExpressionPtr& filter = query.filter;
  const auto is_column = [](const ExpressionPtr& side) { return side->op == Op::kInput; };
  if (aggregate.function != kCount || aggregate.argument != nullptr ||
      aggregate.filter != nullptr || query.relations.size() != 2 ||
      query.relations[1].kind != JoinKind::kInner || filter == nullptr ||
      filter->op != Op::kEqual || !std::ranges::all_of(filter->children, is_column) ||
      RelationsOf(query, *filter).size() != 2)
    return {};
  const auto sketches = [&](size_t source, size_t side) {
    const int input = filter->children[side]->index;
    const Relation& relation = query.relations[RelationOf(query, input)];
    return sources[source].table == relation.table.get() &&
           sources[source].record().kind == SummaryKind::kCountSketch &&
           Covers(sources[source], std::array{input - relation.first});
  };
  for (size_t left = 0; left < sources.size(); ++left) {
    for (size_t right = 0; right < sources.size() && sketches(left, 0); ++right) {
      const SynopsisRecord& a = sources[left].record();
      const SynopsisRecord& b = sources[right].record();
      if (sketches(right, 1) && a.size == b.size && a.seed == b.seed)
        return {
            {{left, right}, Guarantee::kProbabilistic, EqualPairs(sources[left], sources[right])}};
    }
  }
  return {};
}

}  // namespace

Guarantee GuaranteeOf(SummaryKind kind) {
  using enum SummaryKind;
  if (kind == kHyperLogLog) return Guarantee::kAsymptotic;
  const bool is_random = kind == kKmv || kind == kCountMin || kind == kCountSketch || kind == kKll;
  return is_random ? Guarantee::kProbabilistic : Guarantee::kDeterministic;
}

Question CountOfRows(const SummarySource& source, std::span<const Restriction> restrictions) {
  const SummaryKind kind = source.record().kind;
  const bool can_count = CountsRanges(kind) || (CountsValues(kind) && restrictions[0].is_points);
  const auto arranged = can_count ? Arranged(source, restrictions) : std::nullopt;
  if (!arranged) return {};
  Question count = CountsRanges(kind) ? CountInRanges(source, *arranged)
                                      : CountOfValues(source, arranged->front());
  if (!count) return {};
  const double skipped = SkippedRows(source, *arranged);
  const double sure = arranged->size() == 1 ? skipped : 0;
  return [=, all = static_cast<double>(source.table->rows)](double risk) {
    Finding rows = count(risk);
    Bounds& bounds = rows.range.bounds;
    bounds.lo = std::max(bounds.lo, 0.0);
    rows.Add(sure, (sure + skipped) / 2, skipped);
    const Bounds whole = StoredBounds(bounds, {TypeId::kBigInt});
    bounds = {std::clamp(whole.lo, 0.0, all), std::clamp(whole.hi, 0.0, all)};
    rows.value = bounds.Clamp(rows.value);
    return rows;
  };
}

std::vector<Probe> ProbesFor(const Aggregate& aggregate, const BoundQuery& query,
                             std::span<const SummarySource> sources) {
  if (query.relations.size() > 1) return JoinProbes(aggregate, query, sources);
  const Asker asker = AskerFor(aggregate, AllOf({query.filter, aggregate.filter}),
                               *query.relations[0].table, sources);
  std::vector<Probe> probes;
  for (size_t i = 0; asker && i < sources.size(); ++i) {
    if (Question question = asker(sources[i]))
      probes.push_back({{i}, GuaranteeOf(sources[i].record().kind), std::move(question)});
  }
  return probes;
}

}  // namespace circa
