// The values of an expression for each place of an index, whatever their type.
#pragma once

#include <memory>

#include "expression/function.h"
#include "runtime/join/key_index.h"

namespace circa {

class PlaceValues {
 public:
  // The table is the index's, perhaps with attached columns. Throws Error if the expression fails.
  PlaceValues(const KeyIndex& index, const Table& table, const ExpressionPtr& expression,
              DerivedCache& cache);
  PlaceValues(const PlaceValues&) = delete;
  PlaceValues& operator=(const PlaceValues&) = delete;

  // The value at `place`, a BIGINT that is a place or NULL. It keeps `values` alive.
  static ExpressionPtr At(const std::shared_ptr<const PlaceValues>& values,
                          const ExpressionPtr& place);

  size_t bytes() const { return bytes_; }

 private:
  static void ReadValues(scalar::Call& call);
  static void ReadValid(scalar::Call& call);

  Lease lease_;
  size_t bytes_ = 0;
  Vector values_;
  std::vector<uint64_t> flags_;  // in place of the integers of a BOOLEAN, to stay in the cache
  // Each of these is a function of its own, so that expressions can tell them apart.
  Function value_{.name = "joined column", .kernel = ReadValues};
  Function valid_{.name = "joined column", .kernel = ReadValid, .limits = {0, 1}};
};

}  // namespace circa
