// Aggregates over stretches of a column: the frames of a window, or the groups that make a
// subtotal. All ignore NULLs, and give one row for each stretch. The stretches never move back.
#pragma once

#include <span>

#include "base/vector.h"
#include "circa/query.h"
#include "runtime/report/fold.h"

namespace circa::reports {

using Stretches = std::span<const Stretch>;

Vector CountsOver(const Vector& values, Stretches stretches);
// Throws Error if one overflows `type`.
Vector SumsOver(const Vector& values, Stretches stretches, Type type);
Vector ExtremesOver(AggregateFunction function, const Vector& values, Stretches stretches);
// From each group's var_pop, average and count.
Vector VariancesOver(AggregateFunction function, const Vector& variances, const Vector& means,
                     const Vector& counts, Stretches stretches);

// Row by row, the sum over the count.
Vector Averages(const Vector& sums, const Vector& counts);

// Copies a value between vectors of one type. The caller keeps its text alive.
void CopyRow(const Vector& from, size_t from_row, Vector& to, size_t to_row);

}  // namespace circa::reports
