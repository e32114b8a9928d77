#include "storage/catalog.h"

#include <fmt/core.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "circa/error.h"
#include "storage/catalog_state.h"
#include "storage/compaction.h"
#include "storage/folder.h"
#include "storage/limits.h"
#include "storage/loader.h"
#include "storage/placement.h"
#include "storage/valid_utf8.h"

namespace circa {
namespace {

using Entry = CatalogEntry;

Entry NewEntry(std::string name, const RunTarget& target, Segments segments) {
  TableRecord record{.name = std::move(name), .fields = target.fields, .runs = target.runs};
  for (const auto& segment : segments) {
    record.rows += segment->rows;
    record.bytes += segment->image->size;
    record.files.push_back(segment->image->file);
  }
  return {std::move(record), nullptr, std::move(segments)};
}

TableInfo InfoOf(const TableRecord& record) {
  return {record.name, record.fields, record.rows, record.bytes};
}

std::shared_ptr<const Table> BareTable(const TableRecord& record, Segments segments,
                                       uint64_t rows) {
  return std::make_shared<const Table>(record.name, record.fields, std::move(segments), rows);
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

// The sole right to change a table, for which `mode` holds.
class Catalog::State::Change {
 public:
  Change(State& state, std::string_view name, LoadMode mode,
         const std::function<void()>& on_wait = {})
      : state_(state),
        key_(FoldCase(name)),
        no_reentry_(state.folder
                        ? state.folder->path().lexically_normal() / ""
                        : std::filesystem::path(fmt::format("{}", static_cast<void*>(&state)))),
        turn_(state.change_mutex) {
    // The first check keeps a refused change from creating the folder.
    state.Check(name, mode);
    if (!state.folder) return;
    files_.emplace(state.folder->path(), *state.writer, on_wait);
    state.Check(name, mode);
  }

  void Direct(RunTarget& target) {
    target.memory_limit = state_.memory_limit;
    if (files_) target.store = [this](const Segment& segment) { return files_->Store(segment); };
  }

  // Makes the index cover the entry's segments, of which it has seen the first `kept`.
  void Cover(StoredIndex& index, const Entry& entry, size_t kept, const IndexMaker& indexer) {
    const auto table = BareTable(entry.record, entry.segments, entry.record.rows);
    tbb::this_task_arena::isolate([&] { indexer(index, table, kept); });
    if (files_) files_->StoreParts(index);
  }

  // The same for a synopsis. Without `growth` it is made again from the entry's rows.
  void Cover(SynopsisRecord& synopsis, const Entry& entry, const Growth* growth,
             const SynopsisMaker& summariser) {
    const auto table = BareTable(entry.record, entry.segments, entry.record.rows);
    tbb::this_task_arena::isolate([&] { summariser(synopsis, *table, growth); });
    if (files_) files_->StoreParts(synopsis);
  }

  // Replaces the table by `entry`, or drops it if there is none.
  void Commit(std::optional<Entry> entry) {
    if (files_) {
      std::vector<const TableRecord*> records;
      if (entry) records.push_back(&entry->record);
      auto lock = state_.Current();
      for (const auto& [key, other] : state_.entries) {
        if (key != key_) records.push_back(&other.record);
      }
      ManifestDraft draft = files_->Draft(records);
      lock.unlock();
      files_->Commit(std::move(draft));
    }
    const std::scoped_lock lock(state_.mutex);
    if (!entry) {
      state_.entries.erase(key_);
    } else if (Entry& current = state_.entries[key_]; !files_ || current.record != entry->record) {
      // In a folder, a reader may have found the new manifest first. Its snapshot then stays.
      std::swap(current, *entry);
    }
    if (files_) state_.folder->TakeAsRead();
  }

 private:
  State& state_;
  std::string key_;
  NoReentry no_reentry_;
  std::scoped_lock<std::mutex> turn_;
  std::optional<FolderChange> files_;
};

template <typename Declared>
void Catalog::State::Declare(std::string_view kind, std::vector<Declared> TableRecord::* list,
                             const Creation& creation, const auto& describe, const auto& fill) {
  CheckNameLength(kind, creation.name);
  Change change(*this, creation.table, LoadMode::kAppend);
  const Entry old = Draft(creation.table);
  Declared declared = describe(old.record.fields);
  const auto name = NameFor(kind, list, creation, old.record, declared);
  if (!name) return;
  declared.name = *name;
  fill(declared, change, old);
  TableRecord record = old.record;
  (record.*list).push_back(std::move(declared));
  change.Commit(Renew(record, old));
}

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

Catalog::Catalog(const std::filesystem::path& folder, uint64_t memory_limit)
    : Catalog(folder, std::make_shared<FileWriter>()) {
  state_->memory_limit = memory_limit;
}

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
  for (const auto lock = state_->Current(); const auto& [key, entry] : state_->entries)
    tables.push_back(InfoOf(entry.record));
  return tables;
}

std::optional<TableInfo> Catalog::Describe(std::string_view name) const {
  const TableRecord record = state_->RecordOf(name);
  return record.name.empty() ? std::nullopt : std::optional(InfoOf(record));
}

std::filesystem::path Catalog::folder() const {
  return state_->folder ? state_->folder->path() : std::filesystem::path();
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
                       const IndexMaker& indexer, const SynopsisMaker& summariser,
                       const RowRemover& remover) {
  std::optional<ArrowStream> stream;
  if (rows != nullptr || !remover) stream.emplace(rows);
  if (name.empty()) throw Error("cannot load a table with an empty name");
  if (!IsUtf8(name)) throw Error("cannot load a table whose name is not valid UTF-8. Convert it");
  CheckNameLength("table", name);
  State::Change change(*state_, name, mode, [&] { ReportProgress(options, 0); });
  Entry old{{.name = std::string(name)}};
  if (mode == LoadMode::kAppend) {
    old = state_->Draft(name);
  } else {
    for (const ArrowColumn& column : stream->columns()) old.record.fields.push_back(column.field);
  }
  RunTarget target{old.record.fields, options.seed, old.record.runs};
  change.Direct(target);
  const TableRecord before = state_->RecordOf(name);
  std::vector<SampleRecord> samples =
      mode == LoadMode::kAppend ? old.record.samples
                                : CarriedOver(before.samples, before.fields, target.fields, maker);
  Segments segments = old.segments;
  Segments added;
  std::optional<uint64_t> untouched;  // the rows before the first run that loses any
  // While it waits, this thread must not pick up a task that wants the locks it holds.
  tbb::this_task_arena::isolate([&] {
    if (remover) untouched = RemoveRows(segments, remover(old.table), target);
    for (SampleRecord& sample : samples) {
      while (untouched && sample.Covered() > *untouched) sample.layers.pop_back();
    }
    if (stream) added = LoadSegments(*stream, target, options);
    if (added.empty() && !untouched) return;
    segments.insert(segments.end(), added.begin(), added.end());
    const size_t settled = SettledSegments(samples, segments);
    if (mode == LoadMode::kAppend) CompactLastRuns(segments, target, settled);
    if (settled > 0) return;
    for (SampleRecord& sample : samples) CatchUp(sample, segments, target, *maker, false);
  });
  // Moving pages takes a while, so it happens here and not under the lock that queries need.
  if (!state_->folder) PlaceSegments(segments, Topology::OfMachine());
  Entry entry = NewEntry(old.record.name, target, std::move(segments));
  entry.record.samples = std::move(samples);
  uint64_t taken = 0;
  for (const auto& segment : added) taken += segment->rows;
  if (mode == LoadMode::kAppend && taken == 0 && !untouched) return 0;
  const size_t kept =
      std::ranges::mismatch(old.segments, entry.segments).in1 - old.segments.begin();
  for (StoredIndex index : mode == LoadMode::kAppend ? old.record.indexes : before.indexes) {
    if (mode != LoadMode::kAppend) index = {index.name, index.columns};
    if (!CarryOver(index.columns, before.fields, target.fields)) continue;
    change.Cover(index, entry, kept, indexer);
    entry.record.indexes.push_back(std::move(index));
  }
  if (mode == LoadMode::kAppend && !untouched) {
    const auto new_rows = BareTable(entry.record, std::move(added), taken);
    for (const auto& synopsis : old.table->synopses) {
      const Growth growth{*synopsis, kept, *new_rows};
      change.Cover(entry.record.synopses.emplace_back(synopsis->record), entry, &growth,
                   summariser);
    }
  } else {
    for (SynopsisRecord synopsis : before.synopses) {
      if (CarryOver(synopsis.columns, before.fields, target.fields) &&
          CarryOver(synopsis.summed, before.fields, target.fields))
        change.Cover(entry.record.synopses.emplace_back(std::move(synopsis)), entry, nullptr,
                     summariser);
    }
  }
  change.Commit(std::move(entry));
  return taken;
}

void Catalog::Drop(std::string_view name) {
  // Like an append, it needs the table to exist.
  State::Change(*state_, name, LoadMode::kAppend).Commit(std::nullopt);
}

void Catalog::CreateIndex(const Creation& creation, const IndexMaker& indexer) {
  state_->Declare(
      "index", &TableRecord::indexes, creation,
      [&](std::span<const Field> fields) { return StoredIndex{"", PlacesOf(creation, fields)}; },
      [&](StoredIndex& index, State::Change& change, const Entry& entry) {
        change.Cover(index, entry, 0, indexer);
      });
}

std::string Catalog::DropIndex(std::string_view name, bool if_exists) {
  return state_->Undeclare("index", &TableRecord::indexes, name, if_exists);
}

void Catalog::CreateSample(const Creation& creation, std::string bias, SampleLimit size,
                           const LayerMaker& maker) {
  state_->Declare(
      "sample", &TableRecord::samples, creation,
      [&](std::span<const Field> fields) {
        return SampleRecord{{"", PlacesOf(creation, fields), std::move(bias), size}};
      },
      [&](SampleRecord& sample, State::Change& change, const Entry& entry) {
        maker.Check(sample, entry.record.fields);
        RunTarget target{entry.record.fields};
        change.Direct(target);
        tbb::this_task_arena::isolate(
            [&] { CatchUp(sample, entry.segments, target, maker, true); });
      });
}

void Catalog::DropSample(std::string_view name, bool if_exists) {
  state_->Undeclare("sample", &TableRecord::samples, name, if_exists);
}

void Catalog::CreateSynopsis(const Creation& creation, SynopsisDeclaration terms,
                             const std::vector<std::string>& summed,
                             const SynopsisMaker& summariser) {
  state_->Declare(
      "synopsis", &TableRecord::synopses, creation,
      [&](std::span<const Field> fields) {
        terms.columns = PlacesOf(creation, fields);
        terms.summed = PlacesOf({"", creation.table, summed}, fields);
        return SynopsisRecord{terms};
      },
      [&](SynopsisRecord& synopsis, State::Change& change, const Entry& entry) {
        change.Cover(synopsis, entry, nullptr, summariser);
        if (!synopsis.lapse.empty())
          throw Error(
              fmt::format("cannot create synopsis \"{}\": {}", synopsis.name, synopsis.lapse));
      });
}

void Catalog::DropSynopsis(std::string_view name, bool if_exists) {
  state_->Undeclare("synopsis", &TableRecord::synopses, name, if_exists);
}

}  // namespace circa
