#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "circa/arrow.h"
#include "circa/load.h"
#include "storage/declared.h"
#include "storage/row_picker.h"
#include "storage/sample_declaration.h"
#include "storage/stored_index.h"
#include "storage/stored_synopsis.h"
#include "storage/table.h"

namespace circa {

class FileWriter;
class LayerMaker;

// The tables of one database, in memory or in a folder. Thread-safe. Table names ignore case.
// Changes take turns, also between processes, and each catalog of a folder sees those of the
// others.
class Catalog {
 public:
  // An empty path keeps the tables in memory.
  // A load encodes only as many runs at a time as fit in `memory_limit`, and at least one.
  explicit Catalog(const std::filesystem::path& folder, uint64_t memory_limit = UINT64_MAX);
  // Changes the folder through `writer`, which lets a test make any step fail.
  Catalog(const std::filesystem::path& folder, std::shared_ptr<FileWriter> writer);
  ~Catalog();

  // The current snapshot, which is the same pointer until the table changes. Throws Error, naming
  // the tables that exist, if there is none.
  std::shared_ptr<const Table> Find(std::string_view name) const;
  std::vector<TableInfo> List() const;
  std::vector<std::shared_ptr<const Table>> Snapshots() const;
  // What List says of one table, if there is one.
  std::optional<TableInfo> Describe(std::string_view name) const;
  // Empty in memory.
  std::filesystem::path folder() const;

  // Consumes and releases `rows`, using the threads of the calling oneTBB arena. All or nothing.
  // A table with samples needs `maker`, one with indexes `indexer`, and one with synopses
  // `summariser`. An append may first remove rows, and then `rows` may be null.

  uint64_t Load(std::string_view name, LoadMode mode, ArrowArrayStream* rows,
                const LoadOptions& options, const LayerMaker* maker = nullptr,
                const IndexMaker& indexer = {}, const SynopsisMaker& summariser = {},
                const RowRemover& remover = {});
  void Drop(std::string_view name);

  // An index lasts through appends, and through a replacement of its table that has its columns.
  void CreateIndex(const Creation& creation, const IndexMaker& indexer);
  // Returns the name of its table, which is empty if there was no such index.
  std::string DropIndex(std::string_view name, bool if_exists);
  // So does a sample. It is drawn on the threads of the calling arena.
  void CreateSample(const Creation& creation, std::string bias, SampleLimit size,
                    const LayerMaker& maker);
  void DropSample(std::string_view name, bool if_exists);
  // And so does a synopsis, though it may lapse. Throws Error if it would lapse at once. `terms`
  // has its kind, size and seed.
  void CreateSynopsis(const Creation& creation, SynopsisDeclaration terms,
                      const std::vector<std::string>& summed, const SynopsisMaker& summariser);
  void DropSynopsis(std::string_view name, bool if_exists);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace circa
