#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/samplers/gatherer.h"

namespace circa::samplers {

using SharedBatch = std::shared_ptr<const ArrowArray>;
// Record batches that follow each other.
using Pieces = std::vector<std::shared_ptr<Array>>;

// Takes the batch over, and marks the original as released.
SharedBatch AdoptBatch(ArrowArray* batch);

// The given columns of a batch, which it keeps alive.
SharedBatch ProjectBatch(const SharedBatch& batch, std::span<const size_t> columns);

// Copies rows of many batches into as few as their types allow.
class Collector {
 public:
  explicit Collector(const Schema& schema)
      : gatherer_(Gatherer::Make(schema, "")), has_dictionary_(schema.HasDictionary()) {}

  // Throws Error unless the batch matches the schema.
  void Check(const ArrowArray& batch) const { gatherer_->Check(batch); }
  void Add(const SharedBatch& batch, std::span<const int64_t> rows);
  Pieces Take();

 private:
  void Cut();

  std::unique_ptr<Gatherer> gatherer_;
  bool has_dictionary_;
  SharedBatch last_;  // while it lives, no other dictionary can have the address of its own
  Pieces pieces_;
};

// Adds a column that runs through all the pieces. `valid` is as for ArrayOfDoubles.
void AttachDoubles(const Pieces& pieces, std::span<const double> values,
                   std::span<const uint8_t> valid = {});

}  // namespace circa::samplers
