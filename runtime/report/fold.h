#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/paced.h"

namespace circa::reports {

// The positions from `begin` up to `end`, which is not before it.
struct Stretch {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool empty() const { return begin == end; }
};

// Combines the items of stretches whose ends never move back, in time linear in the items. It never
// subtracts, so a value that has left the stretch leaves no rounding behind.
// `combine` is associative, and `State{}` is neutral to it.
template <typename State, typename Item, typename Combine>
class SlidingFold {
 public:
  SlidingFold(State /*neutral*/, Item item, Combine combine)
      : item_(std::move(item)), combine_(std::move(combine)) {}

  State Of(Stretch stretch) {
    if (stretch.begin >= end_) {
      middle_ = end_ = stretch.begin;
      back_ = State{};
    } else if (stretch.begin > middle_) {
      front_.clear();
      State suffix{};
      PacedFor(end_ - stretch.begin, [&](size_t i) {
        PacedPush(front_, suffix = combine_(item_(end_ - 1 - i), suffix));
      });
      middle_ = end_;
      back_ = State{};
    }
    PacedFor(stretch.end - end_, [&](size_t i) { back_ = combine_(back_, item_(end_ + i)); });
    end_ = stretch.end;
    return stretch.begin < middle_ ? combine_(front_[middle_ - 1 - stretch.begin], back_) : back_;
  }

 private:
  Item item_;
  Combine combine_;
  std::vector<State> front_;  // element i combines the i + 1 items before `middle_`
  State back_{};              // from there to `end_`
  uint32_t middle_ = 0;
  uint32_t end_ = 0;
};

}  // namespace circa::reports
