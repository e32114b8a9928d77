#pragma once

#include <cstdint>
#include <vector>

#include "runtime/report/bracket.h"
#include "runtime/report/ordering.h"

namespace circa::reports {

// How far the order of some estimates is proven to be that of the true values.
class OrderDoubts {
 public:
  OrderDoubts(const Ordering& ordering, const BracketTable& table);

  // How many leading keys are exact in all rows.
  size_t exact_keys() const { return exact_keys_; }
  // Whether the row at this position surely is there, and has the peers that it seems to have.
  bool IsProven(uint32_t position) const { return clusters_[position].empty(); }
  // The positions that the row may truly have.
  Stretch Around(uint32_t position) const {
    return IsProven(position) ? Stretch{position, position + 1} : clusters_[position];
  }
  // The nearest boundaries that no row can cross.
  uint32_t Floor(uint32_t boundary) const {
    return boundary < clusters_.size() ? Around(boundary).begin : boundary;
  }
  uint32_t Ceiling(uint32_t boundary) const { return boundary > 0 ? Around(boundary - 1).end : 0; }

 private:
  size_t exact_keys_ = 0;
  std::vector<Stretch> clusters_;  // by position; empty where it is proven
};

}  // namespace circa::reports
