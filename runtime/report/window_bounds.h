#pragma once

#include <vector>

#include "planner/report/report.h"
#include "runtime/report/bracket.h"
#include "runtime/report/ordering.h"

namespace circa::reports {

// The rows that the windows see, as far as they are known.
struct Attendance {
  bool is_proven() const { return absent.rows() == 0 && !has_doubtful; }

  BracketTable present;       // those that pass HAVING on their estimates
  std::vector<Bounds> times;  // whether each truly does
  bool has_doubtful = false;
  // Rows that are not listed, but may belong anywhere. Each stands for up to that many.
  BracketTable absent;
  std::vector<double> most_absent;
};

struct WindowBounds {
  std::vector<Bracket> values;  // by row
  std::vector<bool> is_placed;  // whether it is proven which rows that value rests on
};

// `arguments` holds the window's argument on the estimates, if it has one.
WindowBounds BoundWindow(const Window& window, const Ordering& ordering, const Vector& arguments,
                         const Attendance& attendance);

}  // namespace circa::reports
