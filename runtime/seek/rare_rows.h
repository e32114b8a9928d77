#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "expression/expression.h"
#include "storage/table.h"

namespace circa {

class DerivedCache;
class Workers;

// The copy of the rows of one index's rare values. It is made in parts, each from a few runs of the
// table, and a later snapshot keeps the parts that would come out the same. Thread-safe.
class RareRows {
 public:
  // The rows that fail `is_common`, which tests for the `common` values, as they were loaded.
  // Throws Error if they do not fit the memory limit.
  std::shared_ptr<const Table> Of(const Table& table, const std::vector<Value>& common,
                                  const ExpressionPtr& is_common, DerivedCache& cache,
                                  Workers& workers);

  // Of the latest copy.
  uint64_t bytes() const;

 private:
  struct Copy;

  mutable std::mutex mutex_;
  std::shared_ptr<const Copy> latest_;
};

}  // namespace circa
