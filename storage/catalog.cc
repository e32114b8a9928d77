#include "storage/catalog.h"

#include <fmt/core.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "circa/error.h"
#include "storage/compaction.h"
#include "storage/folder.h"
#include "storage/loader.h"
#include "storage/placement.h"

namespace circa {
namespace {

struct Entry {
  TableRecord record;
  // In a folder, a table is opened when it is first needed. Until then it is null, and so are
  // those of its segments that no earlier snapshot had opened.
  std::shared_ptr<const Table> table;
  Segments segments;
};

using Entries = std::map<std::string, Entry>;  // by folded name

// The entry for `record`, with whatever `old` has already opened of it.
Entry Renew(const TableRecord& record, const Entry& old) {
  if (old.record == record) return old;
  Entry entry{record, nullptr, Segments(record.files.size())};
  for (size_t i = 0; i < std::min(record.files.size(), old.segments.size()); ++i) {
    if (record.files[i] == old.record.files[i]) entry.segments[i] = old.segments[i];
  }
  return entry;
}

Entry Describe(std::string name, const RunTarget& target, Segments segments) {
  TableRecord record{.name = std::move(name), .fields = target.fields, .runs = target.runs};
  for (const auto& segment : segments) {
    record.rows += segment->rows;
    record.bytes += segment->image->size;
    record.files.push_back(segment->image->file);
  }
  return {std::move(record), nullptr, std::move(segments)};
}

// Refuses a change from inside a stream or callback of another, which would wait for ever.
class NoReentry {
 public:
  explicit NoReentry(std::string database) {
    if (std::ranges::find(changing, database) != changing.end()) {
      throw Error("cannot change the database from inside a load of it. Let the load end first");
    }
    changing.push_back(std::move(database));
  }
  NoReentry(const NoReentry&) = delete;
  NoReentry& operator=(const NoReentry&) = delete;
  ~NoReentry() { changing.pop_back(); }

 private:
  static inline thread_local std::vector<std::string> changing;
};

}  // namespace

struct Catalog::State {
  class Change;

  // Locks the entries, and brings them up to date with the folder.
  std::unique_lock<std::mutex> Current() {
    std::unique_lock lock(mutex);
    Refresh();
    return lock;
  }

  // Returns whether the manifest has changed.
  bool Refresh() {
    const std::optional<Manifest> manifest = folder ? folder->ReadIfChanged() : std::nullopt;
    if (!manifest) return false;
    Entries renewed;
    for (const TableRecord& record : manifest->tables) {
      const auto old = entries.find(FoldCase(record.name));
      renewed[FoldCase(record.name)] = Renew(record, old == entries.end() ? Entry() : old->second);
    }
    entries = std::move(renewed);
    return true;
  }

  Entry& Named(std::string_view name) {
    if (const auto entry = entries.find(FoldCase(name)); entry != entries.end())
      return entry->second;
    std::string names;
    for (const auto& [key, entry] : entries)
      names += (names.empty() ? "" : ", ") + entry.record.name;
    const std::string place = folder ? fmt::format(" in \"{}\"", folder->path().string()) : "";
    throw Error(fmt::format("there is no table \"{}\"{}. {}{}", name, place,
                            names.empty() ? "Load one first" : "The tables are: ", names));
  }

  const Entry& Opened(std::string_view name) {
    while (true) {
      Entry& entry = Named(name);
      try {
        if (entry.table == nullptr) Open(entry);
        return entry;
      } catch (const Error&) {
        // Another writer may have replaced the table, and removed its files, just now.
        if (!Refresh()) throw;
      }
    }
  }

  void Open(Entry& entry) const {
    for (size_t i = 0; i < entry.segments.size(); ++i) {
      if (entry.segments[i] == nullptr)
        entry.segments[i] = folder->OpenSegment(entry.record.files[i]);
    }
    if (folder) PlaceSegments(entry.segments, Topology::OfMachine());
    auto table = std::make_shared<Table>();
    table->name = entry.record.name;
    table->fields = entry.record.fields;
    table->segments = entry.segments;
    table->rows = entry.record.rows;
    for (StoredIndex& index : entry.record.indexes) {
      if (folder) folder->Open(index);
      table->indexes.push_back(std::make_shared<const StoredIndex>(index));
    }
    for (SampleRecord& sample : entry.record.samples) {
      for (SampleLayer& layer : sample.layers) {
        for (size_t i = layer.bins.size(); i < layer.files.size(); ++i)
          layer.bins.push_back(folder->OpenSegment(layer.files[i]));
      }
      table->samples.push_back(std::make_shared<const StoredSample>(sample, *table));
    }
    entry.table = std::move(table);
  }

  // Empty if there is no such table.
  TableRecord RecordOf(std::string_view name) {
    const auto lock = Current();
    const auto entry = entries.find(FoldCase(name));
    return entry == entries.end() ? TableRecord() : entry->second.record;
  }

  // A copy, for a change to start from.
  Entry Draft(std::string_view name) {
    const auto lock = Current();
    return Opened(name);
  }

  template <typename Declared>
  std::vector<DeclaredName> Names(std::vector<Declared> TableRecord::* list) {
    std::vector<DeclaredName> names;
    for (const auto lock = Current(); const auto& [key, entry] : entries) {
      for (const Declared& one : entry.record.*list) names.push_back({one.name, entry.record.name});
    }
    return names;
  }

  // As NewName. One without a name exists only if `record` has an equal one, and otherwise gets a
  // name that is free.
  template <typename Declared, typename IsEqual>
  std::optional<std::string> NameFor(std::string_view kind,
                                     std::vector<Declared> TableRecord::* list, Creation creation,
                                     const TableRecord& record, const IsEqual& is_equal) {
    const std::vector<DeclaredName> taken = Names(list);
    if (!creation.name.empty()) return NewName(kind, creation, taken);
    if (const auto equal = std::ranges::find_if(record.*list, is_equal);
        equal != (record.*list).end()) {
      creation.name = equal->name;
      return NewName(kind, creation, taken);
    }
    const std::string usual = NewName(kind, creation, {}).value();
    std::string name = usual;
    for (int number = 2; OwnerOf(kind, name, true, taken); ++number)
      name = fmt::format("{}_{}", usual, number);
    return name;
  }

  // Defined below Change. Returns the table that had it, if any.
  template <typename Declared>
  std::string Undeclare(std::string_view kind, std::vector<Declared> TableRecord::* list,
                        std::string_view name, bool if_exists);

  // Throws Error unless the table exists, or does not, as `mode` needs.
  void Check(std::string_view name, LoadMode mode) {
    const auto lock = Current();
    if (mode == LoadMode::kAppend) Named(name);
    if (mode == LoadMode::kCreate && entries.contains(FoldCase(name))) {
      throw Error(fmt::format(
          "table \"{}\" already exists. Replace it, append to it, or choose another name", name));
    }
  }

  std::optional<Folder> folder;
  std::shared_ptr<FileWriter> writer;
  std::mutex change_mutex;
  std::mutex mutex;  // guards `entries`, and reading the manifest
  Entries entries;
};

// The sole right to change a table, for which `mode` holds.
class Catalog::State::Change {
 public:
  Change(State& state, std::string_view name, LoadMode mode)
      : state_(state),
        key_(FoldCase(name)),
        no_reentry_(state.folder
                        ? state.folder->path().lexically_normal() / ""
                        : std::filesystem::path(fmt::format("{}", static_cast<void*>(&state)))),
        turn_(state.change_mutex) {
    // The first check keeps a refused change from creating the folder.
    state.Check(name, mode);
    if (!state.folder) return;
    files_.emplace(state.folder->path(), *state.writer);
    state.Check(name, mode);
  }

  void Direct(RunTarget& target) {
    if (files_) target.store = [this](const Segment& segment) { return files_->Store(segment); };
  }

  // Makes the index cover the entry's segments, of which it has seen the first `kept`.
  void Cover(StoredIndex& index, const Entry& entry, size_t kept, const IndexMaker& indexer) {
    const TableRecord& record = entry.record;
    const auto table =
        std::make_shared<const Table>(record.name, record.fields, entry.segments, record.rows);
    tbb::this_task_arena::isolate([&] { indexer(index, table, kept); });
    if (files_) files_->Store(index);
  }

  // Replaces the table by `entry`, or drops it if there is none.
  void Commit(std::optional<Entry> entry) {
    if (files_) {
      std::vector<TableRecord> records;
      if (entry) records.push_back(entry->record);
      for (const auto lock = state_.Current(); const auto& [key, other] : state_.entries) {
        if (key != key_) records.push_back(other.record);
      }
      files_->Commit(std::move(records));
    }
    const std::scoped_lock lock(state_.mutex);
    if (!entry) {
      state_.entries.erase(key_);
    } else if (Entry& current = state_.entries[key_]; !files_ || current.record != entry->record) {
      // In a folder, a reader may have found the new manifest first. Its snapshot then stays.
      std::swap(current, *entry);
    }
  }

 private:
  State& state_;
  std::string key_;
  NoReentry no_reentry_;
  std::scoped_lock<std::mutex> turn_;
  std::optional<FolderChange> files_;
};

template <typename Declared>
std::string Catalog::State::Undeclare(std::string_view kind,
                                      std::vector<Declared> TableRecord::* list,
                                      std::string_view name, bool if_exists) {
  // Another writer may drop it before this one has its turn.
  while (const auto table = OwnerOf(kind, name, if_exists, Names(list))) {
    Change change(*this, *table, LoadMode::kReplace);
    if (OwnerOf(kind, name, if_exists, Names(list)) != table) continue;
    // It is not opened, since its files may be damaged.
    auto lock = Current();
    const Entry old = Named(*table);
    lock.unlock();
    TableRecord record = old.record;
    std::erase_if(record.*list, [&](const Declared& one) { return SameName(one.name, name); });
    change.Commit(Renew(record, old));
    return *table;
  }
  return {};
}

Catalog::Catalog(const std::filesystem::path& folder)

    : Catalog(folder, std::make_shared<FileWriter>()) {}

Catalog::Catalog(const std::filesystem::path& folder, std::shared_ptr<FileWriter> writer)
    : state_(std::make_unique<State>()) {
  if (!folder.empty()) state_->folder.emplace(folder);
  state_->writer = std::move(writer);
  state_->Refresh();
}

Catalog::~Catalog() = default;

std::shared_ptr<const Table> Catalog::Find(std::string_view name) const {
  const auto lock = state_->Current();
  return state_->Opened(name).table;
}

std::vector<TableInfo> Catalog::List() const {
  std::vector<TableInfo> tables;
  for (const auto lock = state_->Current(); const auto& [key, entry] : state_->entries) {
    const TableRecord& record = entry.record;
    tables.push_back({record.name, record.fields, record.rows, record.bytes});
  }
  return tables;
}

std::vector<std::shared_ptr<const Table>> Catalog::Snapshots() const {
  const auto lock = state_->Current();
  std::vector<std::shared_ptr<const Table>> tables;
  // Opening one may renew the entries.
  std::string key;
  for (auto next = state_->entries.begin(); next != state_->entries.end();
       next = state_->entries.upper_bound(key)) {
    key = next->first;
    tables.push_back(state_->Opened(key).table);
  }
  return tables;
}

uint64_t Catalog::Load(std::string_view name, LoadMode mode, ArrowArrayStream* rows,
                       const LoadOptions& options, const LayerMaker* maker,
                       const IndexMaker& indexer) {
  ArrowStream stream(rows);
  if (name.empty()) throw Error("cannot load a table with an empty name");
  State::Change change(*state_, name, mode);
  Entry old{{.name = std::string(name)}};
  if (mode == LoadMode::kAppend) {
    old = state_->Draft(name);
  } else {
    for (const ArrowColumn& column : stream.columns()) old.record.fields.push_back(column.field);
  }
  RunTarget target{old.record.fields, options.seed, old.record.runs};
  change.Direct(target);
  const TableRecord before = state_->RecordOf(name);
  std::vector<SampleRecord> samples =
      mode == LoadMode::kAppend ? old.record.samples
                                : CarriedOver(before.samples, before.fields, target.fields, maker);
  Segments segments = old.segments;
  // While it waits, this thread must not pick up a task that wants the locks it holds.
  tbb::this_task_arena::isolate([&] {
    const Segments added = LoadSegments(stream, target, options);
    if (added.empty()) return;
    segments.insert(segments.end(), added.begin(), added.end());
    const size_t settled = SettledSegments(samples, segments);
    if (mode == LoadMode::kAppend) CompactLastRuns(segments, target, settled);
    if (settled > 0) return;
    for (SampleRecord& sample : samples) CatchUp(sample, segments, target, *maker, false);
  });
  // Moving pages takes a while, so it happens here and not under the lock that queries need.
  if (!state_->folder) PlaceSegments(segments, Topology::OfMachine());
  Entry entry = Describe(old.record.name, target, std::move(segments));
  entry.record.samples = std::move(samples);
  const uint64_t taken = entry.record.rows - old.record.rows;
  if (mode == LoadMode::kAppend && taken == 0) return 0;
  const size_t kept =
      std::ranges::mismatch(old.segments, entry.segments).in1 - old.segments.begin();
  for (StoredIndex index : mode == LoadMode::kAppend ? old.record.indexes : before.indexes) {
    if (mode != LoadMode::kAppend) index = {index.name, index.columns};
    if (!CarryOver(index.columns, before.fields, target.fields)) continue;
    change.Cover(index, entry, kept, indexer);
    entry.record.indexes.push_back(std::move(index));
  }
  change.Commit(std::move(entry));
  return taken;
}

void Catalog::Drop(std::string_view name) {
  // Like an append, it needs the table to exist.
  State::Change(*state_, name, LoadMode::kAppend).Commit(std::nullopt);
}

void Catalog::CreateIndex(const Creation& creation, const IndexMaker& indexer) {
  State::Change change(*state_, creation.table, LoadMode::kAppend);
  const Entry old = state_->Draft(creation.table);
  std::vector<int> columns = PlacesOf(creation, old.record.fields);
  const auto name =
      state_->NameFor("index", &TableRecord::indexes, creation, old.record,
                      [&](const StoredIndex& other) { return other.columns == columns; });
  if (!name) return;
  TableRecord record = old.record;
  record.indexes.push_back({*name, std::move(columns)});
  change.Cover(record.indexes.back(), old, 0, indexer);
  change.Commit(Renew(record, old));
}

std::string Catalog::DropIndex(std::string_view name, bool if_exists) {
  return state_->Undeclare("index", &TableRecord::indexes, name, if_exists);
}

void Catalog::CreateSample(const Creation& creation, std::string bias, SampleLimit size,
                           const LayerMaker& maker) {
  State::Change change(*state_, creation.table, LoadMode::kAppend);
  const Entry old = state_->Draft(creation.table);
  SampleRecord sample{{"", PlacesOf(creation, old.record.fields), std::move(bias), size}};
  const auto is_equal = [&](const SampleDeclaration& other) {
    return other.columns == sample.columns && other.bias == sample.bias && other.size == size;
  };
  const auto name =
      state_->NameFor("sample", &TableRecord::samples, creation, old.record, is_equal);
  if (!name) return;
  sample.name = *name;
  maker.Check(sample, old.record.fields);
  RunTarget target{old.record.fields};
  change.Direct(target);
  tbb::this_task_arena::isolate([&] { CatchUp(sample, old.segments, target, maker, true); });
  TableRecord record = old.record;
  record.samples.push_back(std::move(sample));
  change.Commit(Renew(record, old));
}

void Catalog::DropSample(std::string_view name, bool if_exists) {
  state_->Undeclare("sample", &TableRecord::samples, name, if_exists);
}

}  // namespace circa
