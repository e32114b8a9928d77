#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/join/key_index.h"

namespace circa {

// A condition on a row and one of the several partners that its key may have.
struct PartnerTest {
  // Replaces the entry of each of the batch's rows by the first of its places that passes, or by
  // places(). `values` are those of `operands`.
  void FindFirst(const KeyIndex& index, KeyColumns values, std::span<uint32_t> entries) const;

  std::vector<ExpressionPtr> operands;  // over the row's table
  ExpressionPtr condition;      // over the partner's place, and then those; null for no test
  ExpressionPtr worth_testing;  // over the row's table: other rows get no partner; may be null
};

}  // namespace circa
