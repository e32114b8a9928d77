#pragma once

#include "storage/stored_sample.h"

namespace circa {

// Draws a layer in two passes: one counts the rows of each class, and one fills the bins.
class SampleMaker : public LayerMaker {
 public:
  void Check(const SampleDeclaration& sample, const std::vector<Field>& fields) const override;
  SampleLayer Make(const SampleDeclaration& sample, const std::shared_ptr<const Table>& table,
                   uint64_t skipped, uint64_t most_rows, bool is_strict) const override;
};

}  // namespace circa
