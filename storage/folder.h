// A database folder: immutable files of segments and of arrays, and a manifest that lists those of
// each table.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "circa/types.h"
#include "storage/files.h"
#include "storage/segment_image.h"
#include "storage/stored_index.h"
#include "storage/stored_sample.h"
#include "storage/stored_synopsis.h"

namespace circa {

struct TableRecord {
  std::string name;
  std::vector<Field> fields;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  uint64_t runs = 0;                 // as in RunTarget
  std::vector<SegmentFileId> files;  // one for each segment
  std::vector<StoredIndex> indexes;
  std::vector<SampleRecord> samples;
  std::vector<SynopsisRecord> synopses;

  bool operator==(const TableRecord&) const = default;
};

struct Manifest {
  // Files are numbered upward, so that a name never comes back with other contents.
  uint64_t next_file = 0;
  std::vector<TableRecord> tables;
};

// Reads a folder without a lock. One that is missing or empty holds no tables.
class Folder {
 public:
  explicit Folder(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }

  // Nothing if the manifest is the one that the last call returned. Throws Error if the path holds
  // something other than a database. Not thread-safe.
  std::optional<Manifest> ReadIfChanged();
  // Makes the next call read it in any case.
  void Forget() { manifest_file_ = nullptr; }
  // Spares a writer, who still holds the lock, the reading of its own manifest.
  void TakeAsRead() noexcept;

  std::shared_ptr<const Segment> OpenSegment(SegmentFileId id) const;
  // Maps those files of an index, a sample or a synopsis that it has not mapped.
  template <typename Declared>
  void Open(Declared& declared) const;
  // Throws Error unless the opened files of a table are what the manifest says.
  void CheckOpened(const TableRecord& table, const Segments& segments) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<const MappedFile> manifest_file_;
};

// A manifest as it is stored, and the numbers of the files that it lists.
struct ManifestDraft {
  std::vector<uint8_t> bytes;
  std::vector<uint64_t> listed;
};

// One change to a folder, which it creates if need be, under the writer's lock. At its end it
// removes the files that the manifest does not list.
class FolderChange {
 public:
  // `on_wait` is as for FileLock.
  FolderChange(const std::filesystem::path& folder, FileWriter& writer,
               const std::function<void()>& on_wait);
  FolderChange(const FolderChange&) = delete;
  FolderChange& operator=(const FolderChange&) = delete;
  ~FolderChange();

  // Writes a segment to a new file, and returns it as mapped from there. Thread-safe.
  std::shared_ptr<const Segment> Store(const Segment& segment);
  // The same for what an index or a synopsis has in memory.
  template <typename Declared>
  void StoreParts(Declared& declared);
  ManifestDraft Draft(const std::vector<const TableRecord*>& tables) const;
  // Makes those the folder's tables, durably. If it throws, the folder keeps the old ones.
  void Commit(ManifestDraft draft);

 private:
  uint64_t NewNumber();
  bool IsTaken(uint64_t number) const;
  ManifestDraft DraftOfFound() const;
  void Install(ManifestDraft draft);
  void RemoveOrphans() noexcept;

  std::filesystem::path folder_;
  FileWriter& writer_;
  std::optional<FileLock> lock_;
  std::shared_ptr<const MappedFile> found_;      // the manifest before the change, if any
  std::optional<std::vector<uint64_t>> listed_;  // by the last one that it has installed
  std::atomic<uint64_t> next_file_ = 0;
};

}  // namespace circa
