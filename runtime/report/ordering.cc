#include "runtime/report/ordering.h"

#include <algorithm>

#include "expression/calendar.h"
#include "runtime/answer.h"

namespace circa::reports {
namespace {

// Negative if row `a` comes first, and 0 for a tie.
template <typename T>
int Compare(const OrderKey& key, const Vector& values, size_t a, size_t b) {
  if (values.IsNull(a) || values.IsNull(b))
    return (int{values.IsNull(a)} - int{values.IsNull(b)}) * (key.nulls_first ? -1 : 1);
  T x = values.values<T>()[a];
  T y = values.values<T>()[b];
  if constexpr (std::is_same_v<T, Int128>) {
    if (values.type.id == TypeId::kInterval) {
      x = scalar::Interval::Of(x).Length();
      y = scalar::Interval::Of(y).Length();
    }
  }
  return (int{SqlLess(y, x)} - int{SqlLess(x, y)}) * (key.descending ? -1 : 1);
}

}  // namespace

Ordering::Ordering(std::span<const OrderKey> order, const std::vector<Vector>& inputs, size_t rows)
    : order_(order.begin(), order.end()), rows_(RowsInOrder({}, {}, rows, rows)) {
  for (const OrderKey& key : order) values_.push_back(EvaluateOn(*key.expression, inputs, rows));
  // Groups often come in the order of their keys.
  was_sorted_ = CountSharedKeys();
  if (was_sorted_) return;
  rows_ = RowsInOrder(order, values_, rows, rows);
  CountSharedKeys();
}

bool Ordering::CountSharedKeys() {
  shared_keys_.clear();
  PacedGrow(shared_keys_, rows_.size(), 0);
  for (size_t key = 0; key < order_.size(); ++key) {
    const bool is_sorted = VisitPhysical(values_[key].type, [&]<typename T>(T) {
      for (size_t i = 1; i < rows_.size(); ++i) {
        Spend(1);
        if (shared_keys_[i] < key) continue;
        const int sign = Compare<T>(order_[key], values_[key], rows_[i - 1], rows_[i]);
        if (sign > 0) return false;
        if (sign == 0) ++shared_keys_[i];
      }
      return true;
    });
    if (!is_sorted) return false;
  }
  return true;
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
