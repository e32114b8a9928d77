#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/vector.h"
#include "expression/expression.h"
#include "runtime/join/derived_cache.h"
#include "runtime/join/key_reader.h"
#include "runtime/join/key_set.h"
#include "runtime/scan/predicate.h"

namespace circa {

// Finds the rows of one snapshot by their keys. Each distinct key is an entry, and each row has a
// place; those of an entry are consecutive. A row with a NULL in its key has neither. Without keys,
// all rows are one entry. Immutable, and the same on any number of threads.
class KeyIndex {
 public:
  enum class Kind : uint8_t {
    kRows,
    kSeeminglyUniqueRows,
    kKeysAlone,  // tells only whether a key occurs: each entry is one place, which no row has
  };

  // From the cache, or else built on the threads of the calling arena. Both `keys` and `filter`,
  // which may be null, read the table's columns. Throws Error if it would not fit the memory limit.
  static std::shared_ptr<const KeyIndex> Of(std::shared_ptr<const Table> table,
                                            const std::vector<ExpressionPtr>& keys,
                                            const ExpressionPtr& filter, DerivedCache& cache,
                                            Kind kind = Kind::kRows);

  // The same without a filter, if the keys are unique. Most that are not, it tells from a sample.
  static std::shared_ptr<const KeyIndex> IfUnique(const std::shared_ptr<const Table>& table,
                                                  const std::vector<ExpressionPtr>& keys,
                                                  DerivedCache& cache);

  // One without a filter that is never cached.
  static std::unique_ptr<KeyIndex> Unshared(const std::shared_ptr<const Table>& table,
                                            const std::vector<ExpressionPtr>& keys,
                                            DerivedCache& cache);

  const std::shared_ptr<const Table>& table() const { return table_; }
  const Lineage& lineage() const { return lineage_; }
  size_t bytes() const { return lease_.bytes() + key_lease_.bytes(); }

  uint32_t entries() const { return keys_.size(); }
  uint32_t places() const { return places_; }
  // The most rows that share a key.
  uint32_t fan_out() const { return fan_out_; }
  bool is_unique() const { return fan_out_ <= 1; }

  // Turns keys into entries, with entries() for a key that no row has.
  const KeySet& keys() const { return keys_; }
  // Both take that number too: it has no rows, and its first place is places().
  uint32_t FirstPlace(uint32_t entry) const { return is_unique() ? entry : firsts_[entry]; }
  uint32_t RowsOf(uint32_t entry) const {
    return is_unique() ? uint32_t{entry < places_} : firsts_[entry + 1] - firsts_[entry];
  }

  // By position, with places() for a row that has none.
  std::span<const uint32_t> PlacesIn(size_t segment) const;

  // Calls `visit(batch, places)` in parallel, with batches that together choose all rows that have
  // a place. The program is for this table, or for one that has columns attached to it.
  void ForEachBatch(const Program& program,
                    const std::function<void(Batch&, const uint32_t*)>& visit) const;

 private:
  KeyIndex(std::shared_ptr<const Table> table, Lineage lineage, const KeyReader& reader,
           const Predicate& filter, DerivedCache& cache, Kind kind);
  static std::unique_ptr<KeyIndex> Build(const std::shared_ptr<const Table>& table, Lineage lineage,
                                         const std::vector<ExpressionPtr>& keys,
                                         const ExpressionPtr& filter, DerivedCache& cache,
                                         Kind kind);
  void NumberInOrder();
  void SpreadOverPlaces(size_t parts);

  std::shared_ptr<const Table> table_;
  Lineage lineage_;
  Lease lease_;
  Lease key_lease_;
  std::vector<size_t> starts_;  // of each segment's rows, and the end
  Buffer<uint32_t> row_places_;
  KeySet keys_;
  Buffer<uint32_t> firsts_;  // by entry, unless they are unique
  uint32_t places_ = 0;
  uint32_t fan_out_ = 0;
};

}  // namespace circa
