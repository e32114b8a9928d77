#include "stats/tolerance.h"

#include <algorithm>
#include <cmath>

namespace circa {

Bounds AcceptableAnswers(Bounds truth, Tolerance tolerance) {
  if (!truth.finite()) return Bounds::Empty();
  Bounds answers = truth;
  // The allowance is linear between these points, so one of them is the strictest on each side.
  const double bend = tolerance.relative > 0 ? tolerance.absolute / tolerance.relative : 0;
  for (const double value : {truth.lo, truth.hi, truth.Clamp(bend), truth.Clamp(-bend)}) {
    // A hair under the budget, so that an answer at the limit still passes after rounding.
    const double allowance =
        std::max(tolerance.absolute, tolerance.relative * std::abs(value)) * (1 - 1e-9);
    // That hair is too thin where the allowance is a few units in the last place of the value.
    const auto inward = [&](double end) {
      return std::abs(end - value) > allowance ? std::nextafter(end, value) : end;
    };
    answers = Intersect(answers, {inward(value - allowance), inward(value + allowance)});
  }
  return answers;
}

}  // namespace circa
