#pragma once

#include <memory>
#include <vector>

#include "runtime/join/derived_cache.h"
#include "storage/table.h"

namespace circa {

// A table while columns are being attached to it. They are numbered after its own.
class WideTable {
 public:
  explicit WideTable(std::shared_ptr<const Table> base)
      : base_(std::move(base)), snapshot_(base_) {}

  const std::shared_ptr<const Table>& base() const { return base_; }
  // With the columns so far.
  const std::shared_ptr<const Table>& Snapshot();

  // What an expression over its columns gives, apart from the rows of the base.
  Lineage LineageOf(const Expression& expression) const;
  bool ReadsAttached(const Expression& expression) const;

  // The column of that lineage, or null.
  ExpressionPtr Find(const Lineage& lineage) const;
  // `chunks` has one for each segment.
  ExpressionPtr Attach(Type type, Lineage lineage, std::vector<ColumnChunk> chunks);

 private:
  struct Attached {
    ExpressionPtr input;
    Lineage lineage;
    std::vector<ColumnChunk> chunks;
  };

  std::shared_ptr<const Table> base_;
  std::shared_ptr<const Table> snapshot_;
  std::vector<Attached> attached_;
};

}  // namespace circa
