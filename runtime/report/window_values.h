#pragma once

#include <cstdint>
#include <vector>

#include "base/vector.h"
#include "planner/report/report.h"
#include "runtime/report/ordering.h"

namespace circa::reports {

// Where a row stands in a window's order.
struct Seat {
  uint32_t position = 0;
  Stretch peers;
  Stretch partition;
};

Stretch FrameAt(const WindowFrame& frame, const Seat& seat);

// Calls `visit(seat)` for each position in turn.
template <typename Visit>
void ForEachSeat(const Window& window, const Ordering& ordering, const Visit& visit) {
  Seat seat;
  PacedFor(ordering.rows().size(), [&](size_t position) {
    seat.position = static_cast<uint32_t>(position);
    if (position == seat.partition.end)
      seat.partition = ordering.TiesFrom(seat.position, window.partition_keys);
    if (position == seat.peers.end)
      seat.peers = ordering.TiesFrom(seat.position, window.order.size());
    visit(seat);
  });
}

// The window's value for each row of `inputs`, which `ordering` has in the window's order.
Vector WindowValues(const Window& window, const Ordering& ordering,
                    const std::vector<Vector>& inputs);

}  // namespace circa::reports
