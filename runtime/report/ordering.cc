#include "runtime/report/ordering.h"

#include <algorithm>

#include "expression/calendar.h"
#include "runtime/answer.h"

namespace circa::reports {
namespace {

template <typename T>
bool AreTied(const Vector& values, size_t a, size_t b) {
  if (values.IsNull(a) || values.IsNull(b)) return values.IsNull(a) == values.IsNull(b);
  const T& x = values.values<T>()[a];
  const T& y = values.values<T>()[b];
  if constexpr (std::is_same_v<T, Int128>) {
    if (values.type.id == TypeId::kInterval)
      return scalar::Interval::Of(x).Length() == scalar::Interval::Of(y).Length();
  }
  if constexpr (std::is_same_v<T, double>) return !SqlLess(x, y) && !SqlLess(y, x);
  return x == y;
}

}  // namespace

Ordering::Ordering(std::span<const OrderKey> order, const std::vector<Vector>& inputs, size_t rows)
    : order_(order.begin(), order.end()), shared_keys_(PacedZeros<uint32_t>(rows)) {
  for (const OrderKey& key : order) values_.push_back(EvaluateOn(*key.expression, inputs, rows));
  rows_ = RowsInOrder(order, values_, rows, rows);
  for (size_t key = 0; key < order.size() && rows > 0; ++key) {
    VisitPhysical(values_[key].type, [&]<typename T>(T) {
      PacedFor(rows - 1, [&](size_t i) {
        if (shared_keys_[i + 1] == key && AreTied<T>(values_[key], rows_[i], rows_[i + 1]))
          ++shared_keys_[i + 1];
      });
    });
  }
}

bool Ordering::Follows(std::span<const OrderKey> other) const {
  return std::ranges::equal(order_, other, [](const OrderKey& a, const OrderKey& b) {
    return a.descending == b.descending && a.nulls_first == b.nulls_first &&
           SameExpression(*a.expression, *b.expression);
  });
}

Stretch Ordering::TiesFrom(uint32_t begin, size_t keys) const {
  uint32_t end = begin + 1;
  for (; !Starts(end, keys); ++end) Spend(1);
  return {begin, end};
}

std::vector<Stretch> Ordering::Ties(size_t keys) const {
  std::vector<Stretch> ties;
  for (uint32_t begin = 0; begin < rows_.size(); begin = ties.back().end) {
    Spend(1);
    PacedPush(ties, TiesFrom(begin, keys));
  }
  return ties;
}

}  // namespace circa::reports
