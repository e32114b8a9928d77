// Bounds on a value, as values of its SQL type: in stored integers for the types that have those.
#pragma once

#include "base/bounds.h"
#include "base/vector.h"
#include "circa/budget.h"
#include "expression/range.h"
#include "stats/tolerance.h"

namespace circa {

inline bool HasBounds(Type type) { return !IsText(type) && type.id != TypeId::kInterval; }

// The narrowest bounds that `type` can state for a value of that type inside `bounds`.
Bounds StoredBounds(Bounds bounds, Type type);

// The values of `type` that meet the tolerance wherever in `bounds` the truth lies. May be empty.
// Only numbers have any tolerance.
Bounds StoredAnswers(Bounds bounds, Type type, Tolerance tolerance);

// Whether some value of `type`, or NULL, meets the tolerance wherever in `range` the truth lies.
bool IsPrecise(const ValueRange& range, Type type, Tolerance tolerance);

// The magnitude that a value surely has.
double LeastMagnitude(const ValueRange& range);
// For a column in which some value has at least that magnitude.
Tolerance ToleranceFor(const ErrorBudget& error, double largest);

// The bounds, or unknown ones if a value inside them would overflow `type`.
Bounds UnlessOverflowing(Bounds bounds, Type type);

// Sets a row to the nearest value of the vector's type.
void SetStored(Vector& vector, size_t row, double stored);
double StoredAt(const Vector& vector, size_t row);

}  // namespace circa
