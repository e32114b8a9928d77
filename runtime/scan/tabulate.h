// Works out an expression of one column on the column's domain, instead of on its rows.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/vector.h"
#include "expression/expression.h"
#include "storage/domain.h"
#include "storage/ordinal_set.h"

namespace circa {

// values[i] holds from ordinal starts[i] up to the next start. The first start is 0. If the column
// has NULLs, their ordinal has the last step to itself.
struct Steps {
  std::vector<uint64_t> starts;
  Vector values;
};

// The column that `expression` reads, if it reads just one and that one has a domain.
std::optional<int> SoleColumn(const Expression& expression, const Table& table);

// Nothing if that would cost about as much as a scan, or if some value of the domain fails.
std::optional<Steps> Tabulate(const Expression& expression, const Table& table, int column);

// A function of several columns with few values, at least one of them text, for each combination of
// their ordinals. The first column of InputsOf counts most, and each has an ordinal for NULL if it
// has NULLs. Nothing for other expressions, and where Tabulate would give nothing.
std::optional<Vector> TabulateJointly(const Expression& expression, const Table& table);

// The ordinals, NULL's included, at which a condition has the value `wanted`.
std::optional<OrdinalSet> OrdinalsWhere(const Expression& condition, bool wanted,
                                        const Table& table, int column);

// A step function that is true on `ordinals` and false elsewhere.
Steps MembershipOf(const OrdinalSet& ordinals);

// Whether two rows hold the same value, bit for bit, or are both NULL.
bool SameRow(const Vector& values, size_t a, size_t b);

}  // namespace circa
