// The kernels of the operators that have an Op of their own.
#pragma once

#include <memory>

#include "expression/kernel.h"

namespace circa::scalar {

constexpr bool IsComparison(Op op) { return op >= Op::kEqual && op <= Op::kGreaterEqual; }

// The comparison that is true just where `op` is false.
Op Opposite(Op op);
// The comparison that gives the same answer with its operands swapped.
Op Mirrored(Op op);

void ArithmeticKernel(Call& call);
void ComparisonKernel(Call& call);
void NotKernel(Call& call);

// Its one argument is the first child. The others come from PrepareIn, as a sorted Vector.
void InKernel(Call& call);
std::shared_ptr<const Vector> PrepareIn(const Expression& in);

}  // namespace circa::scalar
