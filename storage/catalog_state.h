// What a Catalog knows of its tables, and how it opens them. Only catalog.cc includes this.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>

#include "circa/error.h"
#include "storage/catalog.h"
#include "storage/folder.h"
#include "storage/manifest_layout.h"
#include "storage/placement.h"

namespace circa {

struct CatalogEntry {
  TableRecord record;
  // In a folder, a table is opened when it is first needed. Until then it is null, and so are
  // those of its segments that no earlier snapshot had opened.
  std::shared_ptr<const Table> table;
  Segments segments;
  std::chrono::steady_clock::time_point next_look;  // see WasWrittenTo
};

// Whether something other than Circa has written to a file that the entry has mapped, so that what
// was verified of it no longer holds. It looks so seldom that this takes about 1% of the time.
inline bool WasWrittenTo(CatalogEntry& entry) {
  constexpr std::chrono::microseconds kPauseForEachFile(100);
  const auto now = std::chrono::steady_clock::now();
  if (now < entry.next_look) return false;
  entry.next_look = now;
  bool found = false;
  const auto look = [&](const ChunkVerifier& verifier) {
    entry.next_look += kPauseForEachFile;
    found = found || verifier.file().CurrentFate() == MappedFile::Fate::kWrittenTo;
  };
  const auto at_arrays = [&](SegmentFileId, const std::shared_ptr<const Arrays>& arrays) {
    if (arrays != nullptr) look(arrays->verifier());
  };
  const auto at_segments = [&](const auto& /*files*/, const Segments& segments) {
    for (const auto& segment : segments) {
      if (segment != nullptr) look(*segment->image->verifier);
    }
  };
  const auto at_declared = [&](const auto& list) {
    for (const auto& one : list) manifest_layout::VisitFiles(one, at_arrays, at_segments);
  };
  at_segments(entry.record.files, entry.segments);
  at_declared(entry.record.indexes);
  at_declared(entry.record.samples);
  at_declared(entry.record.synopses);
  return found;
}

// The entry for `record`, with whatever `old` has already opened of it.
inline CatalogEntry Renew(const TableRecord& record, const CatalogEntry& old) {
  if (old.record == record) return old;
  CatalogEntry entry{record, nullptr, Segments(record.files.size())};
  for (size_t i = 0; i < std::min(record.files.size(), old.segments.size()); ++i) {
    if (record.files[i] == old.record.files[i]) entry.segments[i] = old.segments[i];
  }
  return entry;
}

// What makes two declarations equal, whatever their names.
inline auto Terms(const StoredIndex& index) { return std::tie(index.columns); }
inline auto Terms(const SampleRecord& sample) {
  return std::tie(sample.columns, sample.bias, sample.size);
}
inline auto Terms(const SynopsisRecord& synopsis) {
  return std::tie(synopsis.columns, synopsis.summed, synopsis.kind, synopsis.size, synopsis.seed);
}

struct Catalog::State {
  class Change;
  using Entry = CatalogEntry;
  using Entries = std::map<std::string, Entry>;  // by folded name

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
    constexpr size_t kMostListed = 40;
    for (const auto& [key, entry] : entries | std::views::take(kMostListed))
      names += (names.empty() ? "" : ", ") + entry.record.name;
    if (entries.size() > kMostListed)
      names += fmt::format(" and {} more", entries.size() - kMostListed);
    const std::string place = folder ? fmt::format(" in \"{}\"", folder->path().string()) : "";
    throw Error(fmt::format("there is no table \"{}\"{}. {}{}", name, place,
                            names.empty() ? "Load one first" : "The tables are: ", names));
  }

  const Entry& Opened(std::string_view name) {
    if (folder && WasWrittenTo(Named(name))) {
      entries.erase(FoldCase(name));
      folder->Forget();
      Refresh();
    }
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
    if (folder) {
      for (StoredIndex& index : entry.record.indexes) folder->Open(index);
      for (SampleRecord& sample : entry.record.samples) folder->Open(sample);
      folder->CheckOpened(entry.record, entry.segments);
      PlaceSegments(entry.segments, Topology::OfMachine());
    }
    auto table = std::make_shared<Table>();
    table->name = entry.record.name;
    table->fields = entry.record.fields;
    table->segments = entry.segments;
    table->rows = entry.record.rows;
    for (const StoredIndex& index : entry.record.indexes)
      table->indexes.push_back(std::make_shared<const StoredIndex>(index));
    for (const SampleRecord& sample : entry.record.samples)
      table->samples.push_back(std::make_shared<const StoredSample>(sample, *table));
    for (SynopsisRecord& synopsis : entry.record.synopses) {
      std::string damage;
      try {
        if (folder) folder->Open(synopsis);
      } catch (const Error& error) {
        damage = error.what();
      }
      table->synopses.push_back(
          std::make_shared<const StoredSynopsis>(synopsis, std::move(damage)));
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
  template <typename Declared>
  std::optional<std::string> NameFor(std::string_view kind,
                                     std::vector<Declared> TableRecord::* list, Creation creation,
                                     const TableRecord& record, const Declared& declared) {
    const auto is_equal = [&](const Declared& other) { return Terms(other) == Terms(declared); };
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

  // Adds what `describe(fields)` returns, once `fill(declared, change, entry)` has made it.
  template <typename Declared>
  void Declare(std::string_view kind, std::vector<Declared> TableRecord::* list,
               const Creation& creation, const auto& describe, const auto& fill);
  // Returns the table that had it, if any.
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
  uint64_t memory_limit = UINT64_MAX;
  std::mutex change_mutex;
  std::mutex mutex;  // guards `entries`, and reading the manifest
  Entries entries;
};

}  // namespace circa
