#pragma once

#include "base/bounds.h"

namespace circa {

// How far an answer may be from the truth: the looser of the two.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// The answers inside `truth` that are within the tolerance of every value in it. Empty if there is
// none, as when `truth` is unbounded.
Bounds AcceptableAnswers(Bounds truth, Tolerance tolerance);

}  // namespace circa
