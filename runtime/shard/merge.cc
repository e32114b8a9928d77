#include "runtime/shard/merge.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "runtime/aggregate/group_values.h"
#include "runtime/aggregate/key_bytes.h"
#include "runtime/estimate/estimated_answer.h"
#include "runtime/estimate/stored_bounds.h"

namespace circa::shards {
namespace {

using enum AggregateFunction;
using Rows = std::span<const uint32_t>;

// Covers the rounding of adding up the shards' limits.
constexpr double kRounding = 1e-12;

// The rows of all shards' answers, and the groups that they form.
class Pool {
 public:
  Pool(const Division& division, std::vector<Vector> columns, size_t rows)
      : division_(division), query_(division.whole), columns_(std::move(columns)) {
    std::vector<const Vector*> keys;
    for (size_t i = 0; i < query_.keys.size(); ++i) keys.push_back(&columns_[i]);
    KeyWriter writer;
    const std::string_view* bytes = keys.empty() ? nullptr : writer.Write(keys, rows);
    std::unordered_map<std::string_view, size_t> places;
    for (uint32_t row = 0; row < rows; ++row) {
      const auto [place, is_new] = places.try_emplace(keys.empty() ? "" : bytes[row], size());
      if (is_new) groups_.emplace_back();
      groups_[place->second].push_back(row);
    }
  }

  size_t size() const { return groups_.size(); }

  // The keys and then the aggregates, as if the shards' values were exact.
  std::vector<Vector> Values() const {
    std::vector<uint32_t> firsts;
    for (const Rows rows : groups_) firsts.push_back(rows[0]);
    std::vector<Vector> inputs;
    for (size_t i = 0; i < query_.keys.size(); ++i) inputs.push_back(columns_[i].Take(firsts));
    for (size_t i = 0; i < query_.aggregates.size(); ++i)
      inputs.push_back(ValuesOf(query_.aggregates[i], division_.sources[i]));
    return inputs;
  }

  // Turns the bounds of Values() into ones that hold wherever all the shards' intervals do.
  void Bound(std::span<GroupBounds> groups) const {
    for (size_t group = 0; group < size(); ++group) {
      groups[group].is_exact = std::ranges::all_of(groups_[group], [&](uint32_t row) {
        for (int part = 0; part < std::ssize(division_.part.aggregates); ++part) {
          if (Column(part, 1).At(row) != Column(part, 2).At(row)) return false;
        }
        return true;
      });
      for (size_t i = 0; !groups[group].is_exact && i < query_.aggregates.size(); ++i) {
        groups[group].inputs[query_.keys.size() + i] =
            RangeIn(groups_[group], query_.aggregates[i], division_.sources[i]);
      }
    }
  }

 private:
  // `limit` is 1 for the lower one and 2 for the upper.
  const Vector& Column(int part, size_t limit = 0) const {
    return columns_[query_.keys.size() + static_cast<size_t>(part) * (division_.estimates ? 3 : 1) +
                    limit];
  }

  std::vector<uint32_t> WithValue(Rows rows, int part) const {
    std::vector<uint32_t> kept(rows.begin(), rows.end());
    std::erase_if(kept, [&](uint32_t row) { return Column(part).IsNull(row); });
    return kept;
  }

  Int128 IntegerSum(Rows rows, int part) const {
    const Vector& column = Column(part);
    const IntegerRange limits = RangeOfType(column.type);
    Int128 sum = 0;
    for (const uint32_t row : rows) {
      if (__builtin_add_overflow(sum, column.IntegerAt(row), &sum)) RefuseSum(column.type);
    }
    if (sum < limits.lo || sum > limits.hi) RefuseSum(column.type);
    return sum;
  }

  double RealSum(Rows rows, int part) const {
    double sum = 0;
    for (const uint32_t row : rows) sum += Column(part).reals[row];
    return sum;
  }

  struct Moments {
    double count = 0;
    double mean = 0;
    double squares = 0;  // about the mean
  };
  Moments MomentsOf(Rows rows, Division::Source source) const {
    Moments all;
    for (const uint32_t row : rows) {
      const double count = StoredAt(Column(source.count), row);
      const double gap = Column(source.mean).reals[row] - all.mean;
      const double share = count / (all.count + count);
      all = {all.count + count, all.mean + gap * share,
             all.squares + count * Column(source.value).reals[row] + all.count * share * gap * gap};
    }
    return all;
  }

  Vector Extremes(bool is_max, int part) const {
    const Vector& column = Column(part);
    std::vector<uint32_t> best;
    VisitPhysical(column.type, [&]<typename T>(T) {
      const Buffer<T>& values = column.values<T>();
      for (const Rows rows : groups_) {
        best.push_back(std::ranges::min(rows, [&](uint32_t a, uint32_t b) {
          if (column.IsNull(a) || column.IsNull(b)) return !column.IsNull(a);
          return is_max ? SqlLess(values[b], values[a]) : SqlLess(values[a], values[b]);
        }));
      }
    });
    return column.Take(best);
  }

  Vector ValuesOf(const Aggregate& aggregate, Division::Source source) const {
    const AggregateFunction function = aggregate.function;
    if (function == kMin || function == kMax) return Extremes(function == kMax, source.value);
    Vector values = Vector::Repeat(Value::Null(aggregate.type), size());
    const bool is_real = IsReal(Column(source.value).type);
    for (size_t group = 0; group < size(); ++group) {
      const std::vector<uint32_t> rows = WithValue(groups_[group], source.value);
      if (rows.empty()) continue;
      if (function == kCount || function == kSum) {
        if (is_real) {
          values.reals[group] = RealSum(rows, source.value);
        } else {
          values.SetInteger(group, IntegerSum(rows, source.value));
        }
      } else if (function == kAvg) {
        const auto count = static_cast<uint64_t>(IntegerSum(rows, source.count));
        values.reals[group] = is_real ? RealSum(rows, source.value) / static_cast<double>(count)
                                      : IntegerAverage(IntegerSum(rows, source.value), count,
                                                       UnitsPerOne(aggregate.argument->type));
      } else {
        const Moments moments = MomentsOf(rows, source);
        const double divisor = moments.count - (IsSampleForm(function) ? 1 : 0);
        if (divisor <= 0) continue;
        const double variance = moments.squares / divisor;
        values.reals[group] = IsDeviation(function) ? std::sqrt(variance) : variance;
      }
      values.valid[group] = 1;
    }
    return values;
  }

  Bounds Limits(int part, uint32_t row) const {
    return Hull(RangeOfValue(Column(part, 1).At(row)).bounds,
                RangeOfValue(Column(part, 2).At(row)).bounds);
  }

  Bounds Total(Rows rows, int part) const {
    Bounds total = Bounds::Point(0);
    for (const uint32_t row : rows) total = total + Widen(Limits(part, row), kRounding);
    const Type type = Column(part).type;
    return IsInteger(type) ? StoredBounds(total, type) : total;
  }

  // The sum of squares about the mean. It is taken about the estimate of that, and then corrected.
  Bounds Squares(Rows rows, Division::Source source) const {
    const Bounds centre = Bounds::Point(MomentsOf(rows, source).mean);
    if (!centre.finite()) return {};
    Bounds squares = Bounds::Point(0);
    Bounds drift = Bounds::Point(0);
    for (const uint32_t row : rows) {
      const Bounds count = Limits(source.count, row);
      const Bounds gap = Widen(Limits(source.mean, row), kRounding) - centre;
      squares = squares + Widen(count * (Limits(source.value, row) + Square(gap)), kRounding);
      drift = drift + count * gap;
    }
    return squares - Square(drift) / Total(rows, source.count);
  }

  // A shard that has met its budget knows which of its values are NULL.
  ValueRange RangeIn(Rows all, const Aggregate& aggregate, Division::Source source) const {
    const std::vector<uint32_t> rows = WithValue(all, source.value);
    if (rows.empty()) return {Bounds::Empty(), true};
    const AggregateFunction function = aggregate.function;
    if (function == kCount || function == kSum)
      return {UnlessOverflowing(Total(rows, source.value), aggregate.type), false};
    if (function == kAvg) return {Total(rows, source.value) / Total(rows, source.count), false};
    if (function == kMin || function == kMax) {
      const auto better = [&](double a, double b) {
        return function == kMin ? std::min(a, b) : std::max(a, b);
      };
      Bounds best = Limits(source.value, rows[0]);
      for (const uint32_t row : rows) {
        const Bounds own = Limits(source.value, row);
        best = {better(best.lo, own.lo), better(best.hi, own.hi)};
      }
      return {best, false};
    }
    const Bounds divisor =
        Total(rows, source.count) - Bounds::Point(IsSampleForm(function) ? 1 : 0);
    if (divisor.lo <= 0) return {};
    const Bounds variance = Intersect(Squares(rows, source) / divisor, {0, kInfinity});
    return {
        IsDeviation(function) ? Bounds{std::sqrt(variance.lo), std::sqrt(variance.hi)} : variance,
        false};
  }

  const Division& division_;
  const BoundQuery& query_;
  std::vector<Vector> columns_;
  std::vector<std::vector<uint32_t>> groups_;
};

Answer MergeSelection(const BoundQuery& query, std::vector<Vector> columns, size_t rows) {
  Shape shape(query, false);
  int place = 0;
  for (ExpressionPtr& output : shape.outputs) output = MakeInput(place++, output->type);
  for (OrderKey& key : shape.order) key.expression = MakeInput(place++, key.expression->type);
  return ShapeAnswer(shape, std::move(columns), rows);
}

std::optional<Answer> Estimate(const BoundQuery& query, const Pool& pool) try {
  std::vector<Vector> inputs = pool.Values();
  const std::vector<GroupBounds> estimates = ExactBounds(inputs, pool.size());
  std::vector<GroupBounds> bounds = estimates;
  pool.Bound(bounds);
  Judge judge(query);
  judge.Frame(bounds, estimates, 0);
  const std::optional<std::vector<Standing>> standings = judge.Settle(bounds);
  if (!standings) return std::nullopt;
  std::vector<uint32_t> rows;
  std::vector<EstimatedGroup> listed;
  for (uint32_t row = 0; row < pool.size(); ++row) {
    if ((*standings)[row] != Standing::kListed) continue;
    rows.push_back(row);
    listed.push_back({row, &bounds[row], &estimates[row]});
  }
  for (Vector& input : inputs) input = input.Take(rows);
  return EstimatedAnswer(query, std::move(inputs), listed, judge, true);
} catch (const Error&) {
  return std::nullopt;  // only the exact values may raise an error
}

}  // namespace

std::optional<Answer> MergeStates(const Division& division, std::span<const State> states) {
  const BoundQuery& query = division.whole;
  std::vector<Vector> columns;
  for (const Vector& column : states[0].columns) columns.emplace_back(column.type, 0);
  size_t rows = 0;
  Guarantee guarantee = Guarantee::kExact;
  for (const State& state : states) {
    if (division.estimates && !(state.info.budget_met && state.info.all_groups))
      return std::nullopt;
    for (size_t i = 0; i < columns.size(); ++i) columns[i].Append(state.columns[i]);
    rows += state.rows;
    guarantee = std::max(guarantee, state.info.guarantee);
  }
  if (!query.is_aggregation) return MergeSelection(query, std::move(columns), rows);

  const Pool pool(division, std::move(columns), rows);
  if (guarantee == Guarantee::kExact)
    return ShapeAnswer(Shape(query, query.has_budget), pool.Values(), pool.size());
  std::optional<Answer> answer = Estimate(query, pool);
  if (!answer) return std::nullopt;
  answer->info.guarantee = guarantee;
  if (guarantee != Guarantee::kDeterministic) answer->info.confidence = query.budget.confidence;
  return answer;
}

}  // namespace circa::shards
