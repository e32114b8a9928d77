#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/vector.h"
#include "planner/bound_query.h"
#include "runtime/report/fold.h"

namespace circa::reports {

// Some rows, sorted. A position is a place in that order, where ties keep the order of their rows.
class Ordering {
 public:
  // Throws Error if a key fails on `inputs`.
  Ordering(std::span<const OrderKey> order, const std::vector<Vector>& inputs, size_t rows);

  bool Follows(std::span<const OrderKey> other) const;
  const std::vector<OrderKey>& order() const { return order_; }
  // The values of order()[key], by row.
  const Vector& values(size_t key) const { return values_[key]; }
  // By position.
  const std::vector<uint32_t>& rows() const { return rows_; }

  // Whether each row is at its own position.
  bool was_sorted() const { return was_sorted_; }

  // Whether the row at this position is the first with its values of that many leading keys.
  bool Starts(size_t position, size_t keys) const {
    return position == 0 || position == rows_.size() || shared_keys_[position] < keys;
  }
  // The rows from `begin` on that tie with it on that many leading keys.
  Stretch TiesFrom(uint32_t begin, size_t keys) const;
  std::vector<Stretch> Ties(size_t keys) const;

 private:
  // Stops, and returns false, at a row that is out of order.
  bool CountSharedKeys();

  std::vector<OrderKey> order_;
  std::vector<Vector> values_;
  std::vector<uint32_t> rows_;
  bool was_sorted_ = false;
  std::vector<uint32_t> shared_keys_;  // by position: how many lead alike in the row before
};

}  // namespace circa::reports
