#include "runtime/report/bracket.h"

#include <algorithm>

#include "base/paced.h"
#include "runtime/estimate/stored_bounds.h"

namespace circa::reports {

Bracket ExactBracket(const Vector& values, size_t row) {
  if (values.IsNull(row)) return {{Bounds::Empty(), true}, true};
  return {HasBounds(values.type) ? RangeOfValue(values.At(row)) : ValueRange{{}, false}, true};
}

BracketTable BracketTable::Take(std::span<const uint32_t> rows) const {
  BracketTable taken(rows.size(), width_);
  for (size_t i = 0; i < rows.size(); ++i) {
    Spend(width_);
    std::copy_n(ranges_.data() + rows[i] * width_, width_, taken.ranges_.data() + i * width_);
    std::copy_n(is_exact_.data() + rows[i] * width_, width_, taken.is_exact_.data() + i * width_);
  }
  return taken;
}

std::vector<Bracket> BracketTable::Of(const Expression& expression, const Vector* values) const {
  const std::vector<int> inputs = InputsOf(expression);
  std::vector<Bracket> brackets(rows_);
  for (size_t row = 0; row < rows_; ++row) {
    Spend(expression.nodes);
    const bool is_exact = std::ranges::all_of(
        inputs, [&](int input) { return is_exact_[row * width_ + input] != 0; });
    brackets[row] =
        is_exact && values != nullptr
            ? ExactBracket(*values, row)
            : Bracket{RangeOf(expression, std::span(ranges_).subspan(row * width_, width_)),
                      is_exact};
  }
  return brackets;
}

Digest Digest::Of(const Bracket& value, Bounds times) {
  const Bounds bounds = value.range.bounds;
  if (times.hi == 0) return {};
  if (bounds.empty()) return {.is_exact = value.is_exact};
  if (value.range.may_be_null) times.lo = 0;
  return {Widen(times == kOnce ? bounds : bounds * times, kSumRounding), times, bounds,
          times.lo > 0 ? bounds : Bounds{}, value.is_exact && times == kOnce};
}

Digest operator+(const Digest& a, const Digest& b) {
  return {a.sum + b.sum, a.count + b.count, Hull(a.hull, b.hull), Intersect(a.inner, b.inner),
          a.is_exact && b.is_exact};
}

Bracket Digest::Aggregated(AggregateFunction function, Type type) const {
  if (function == AggregateFunction::kCount) return {{count, false}, is_exact};
  if (count.hi == 0) return {{Bounds::Empty(), true}, is_exact};
  Bounds bounds = hull;
  if (function == AggregateFunction::kSum) bounds = UnlessOverflowing(sum, type);
  if (function == AggregateFunction::kMin) bounds.hi = std::min(hull.hi, inner.hi);
  if (function == AggregateFunction::kMax) bounds.lo = std::max(hull.lo, inner.lo);
  if (function == AggregateFunction::kAvg)
    bounds = Intersect(Widen(hull, kSumRounding), sum / Bounds{std::max(count.lo, 1.0), count.hi});
  return {{bounds, count.lo == 0}, is_exact};
}

}  // namespace circa::reports
