#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/join/key_index.h"
#include "runtime/join/partner_test.h"
#include "runtime/join/wide_table.h"

namespace circa {

// What is known beforehand of the places that some rows lead to.
struct Reach {
  uint32_t rows = 0;
  std::optional<CodeRange> places;  // contains them all
  bool may_miss = true;
};

// Leads from each row of one segment to at most one place of an index. Thread-safe.
class SegmentLink {
 public:
  virtual ~SegmentLink() = default;

  // The places of a piece within one tile, with the index's places() for none. They last until the
  // thread's next call.
  const uint32_t* Follow(size_t first_block, size_t blocks) const;

  Reach reach;

 private:
  virtual void Find(size_t first_block, size_t blocks, uint32_t* places) const = 0;

  static inline std::atomic<uint64_t> made_ = 0;
  uint64_t serial_ = ++made_;
};

// The same for a whole table.
struct Link {
  // To the first row that passes `test` and whose key equals `probes`, which read the columns of
  // `from`.
  static Link ByKeys(WideTable& from, const std::vector<ExpressionPtr>& probes,
                     std::shared_ptr<const KeyIndex> index, DerivedCache& cache,
                     const PartnerTest& test = {});

  std::shared_ptr<const KeyIndex> index;
  std::vector<std::shared_ptr<const SegmentLink>> segments;
  // Apart from the segment, so that it still holds after an append. It ends with the index's.
  Lineage lineage{.is_lasting = false};
};

// Turns the keys of one table's rows into the entries of an index on another. Thread-safe.
class Prober {
 public:
  Prober(const std::shared_ptr<const Table>& table, const std::vector<ExpressionPtr>& probes,
         const KeyIndex& index, PartnerTest test = {});

  const Program& program() const { return reader_.program; }
  void Find(Batch& batch, uint32_t* entries) const;
  // For each of the tile's rows, the first place that passes the test.
  void FindPlaces(Tile& tile, uint32_t* places) const;

 private:
  std::shared_ptr<const Table> table_;
  const KeyIndex& index_;
  KeyReader reader_;
  PartnerTest test_;
  Predicate worth_testing_;
  std::vector<int> operand_nodes_;
  // For a column of repeated texts, which are then hashed just once.
  int ordinal_node_ = -1;
  Buffer<uint32_t> entry_of_ordinal_;
};

}  // namespace circa
