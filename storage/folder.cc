#include "storage/folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "circa/error.h"
#include "storage/folder_files.h"
#include "storage/record.h"
#include "storage/segment_file.h"
#include "storage/table_faults.h"

namespace circa {
namespace {

namespace fs = std::filesystem;
using manifest_layout::Transfer;
using manifest_layout::VisitFiles;

std::string SegmentName(uint64_t number) { return DataFileName{FileKind::kSegment, number}.Text(); }
std::string LayerName(uint64_t number) { return DataFileName{FileKind::kArrays, number}.Text(); }

void CreateDurably(const fs::path& folder, FileWriter& writer) {
  if (Exists(folder)) return;
  CreateDurably(folder.parent_path(), writer);
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) RefuseFile("create the database folder", folder, error);
  writer.Sync(folder.parent_path());
}

}  // namespace

Folder::Folder(const fs::path& path) : path_(fs::absolute(path)) {}

std::optional<Manifest> Folder::ReadIfChanged() {
  if (manifest_file_ != nullptr && manifest_file_->CurrentFate() == MappedFile::Fate::kUnchanged)
    return {};
  std::shared_ptr<const MappedFile> file = OpenManifest(path_);
  Manifest manifest = file == nullptr ? Manifest() : ParseManifest(*file);
  manifest_file_ = std::move(file);
  return manifest;
}

void Folder::TakeAsRead() noexcept try {
  manifest_file_ = OpenManifest(path_);
} catch (const std::exception&) {
  Forget();
}

std::shared_ptr<const Segment> Folder::OpenSegment(SegmentFileId id) const {
  return OpenSegmentFile(path_ / SegmentName(id.number), id);
}

template <typename Declared>
void Folder::Open(Declared& declared) const {
  VisitFiles(
      declared,
      [&](SegmentFileId file, std::shared_ptr<const Arrays>& arrays) {
        if (arrays == nullptr) arrays = OpenArraysFile(path_ / LayerName(file.number), file);
      },
      [&](const std::vector<SegmentFileId>& files, Segments& segments) {
        while (segments.size() < files.size())
          segments.push_back(OpenSegment(files[segments.size()]));
      });
}

template void Folder::Open(StoredIndex&) const;
template void Folder::Open(SampleRecord&) const;
template void Folder::Open(SynopsisRecord&) const;

void Folder::CheckOpened(const TableRecord& table, const Segments& segments) const {
  if (const auto fault = OpenedFault(table, segments); !fault.empty())
    RefuseDamagedFile(path_ / kManifestName, fault);
}

FolderChange::FolderChange(const fs::path& folder, FileWriter& writer,
                           const std::function<void()>& on_wait)
    : folder_(folder), writer_(writer) {
  CreateDurably(folder_, writer_);
  lock_.emplace(folder_ / kLockName, on_wait);
  found_ = OpenManifest(folder_);
  if (found_ != nullptr) {
    uint64_t next_file = 0;
    RecordReader(found_->path(), found_->bytes())(next_file);
    next_file_ = next_file;
  } else {
    // With this in place first, segments without a manifest are never mistaken for orphans.
    Install(Draft({}));
    writer_.Sync(folder_);
  }
  // This change may need the room that a crashed one has taken.
  if (IsTaken(next_file_)) RemoveOrphans();
}

FolderChange::~FolderChange() { RemoveOrphans(); }

bool FolderChange::IsTaken(uint64_t number) const {
  return Exists(folder_ / SegmentName(number)) || Exists(folder_ / LayerName(number));
}

uint64_t FolderChange::NewNumber() {
  uint64_t number = next_file_++;
  while (IsTaken(number)) number = next_file_++;
  return number;
}

std::shared_ptr<const Segment> FolderChange::Store(const Segment& segment) {
  const uint64_t number = NewNumber();
  const fs::path path = folder_ / SegmentName(number);
  return OpenSegmentFile(path, {number, WriteSegmentFile(writer_, path, segment)});
}

template <typename Declared>
void FolderChange::StoreParts(Declared& declared) {
  std::vector<std::pair<std::vector<SegmentFileId>*, Segments*>> lists;
  VisitFiles(
      declared,
      [&](SegmentFileId& file, std::shared_ptr<const Arrays>& arrays) {
        if (arrays->is_mapped()) return;
        const uint64_t number = NewNumber();
        const fs::path path = folder_ / LayerName(number);
        file = {number, WriteArraysFile(writer_, path, *arrays)};
        arrays = OpenArraysFile(path, file);
      },
      [&](std::vector<SegmentFileId>& files, Segments& segments) {
        lists.emplace_back(&files, &segments);
      });
  ParallelFor(lists.size(), [&](size_t list) {
    const auto [files, segments] = lists[list];
    for (auto& segment : std::span(*segments).subspan(files->size())) {
      segment = Store(*segment);
      files->push_back(segment->image->file);
    }
  });
}

template void FolderChange::StoreParts(StoredIndex&);
template void FolderChange::StoreParts(SynopsisRecord&);

ManifestDraft FolderChange::Draft(const std::vector<const TableRecord*>& tables) const {
  RecordWriter record;
  const uint64_t next_file = next_file_;
  Transfer(record, next_file, tables);
  const ByteSpan bytes = record.Finish();
  ManifestDraft draft{{bytes.begin(), bytes.end()}};
  for (const TableRecord* table : tables) {
    ForEachFile(*table, [&](FileKind, SegmentFileId file, auto&&...) {
      draft.listed.push_back(file.number);
    });
  }
  std::ranges::sort(draft.listed);
  return draft;
}

ManifestDraft FolderChange::DraftOfFound() const {
  const Manifest manifest = found_ == nullptr ? Manifest() : ParseManifest(*found_);
  std::vector<const TableRecord*> tables;
  for (const TableRecord& table : manifest.tables) tables.push_back(&table);
  return Draft(tables);
}

void FolderChange::Commit(ManifestDraft draft) {
  // The names of the new segment files must last before a manifest that needs them does.
  writer_.Sync(folder_);
  Install(std::move(draft));
  try {
    writer_.Sync(folder_);
  } catch (const Error& failure) {
    try {
      Install(DraftOfFound());
    } catch (const Error&) {
      throw Error(fmt::format("{}. The change could not be undone, and may not survive a crash",
                              failure.what()));
    }
    throw;
  }
}

void FolderChange::Install(ManifestDraft draft) {
  const fs::path path = folder_ / kDraftName;
  if (Exists(path)) writer_.Remove(path);
  writer_.Write(path, {draft.bytes});
  writer_.Sync(path);
  writer_.Rename(path, folder_ / kManifestName);
  // Nothing may fail between the rename and the record of it, since RemoveOrphans trusts that.
  listed_ = std::move(draft.listed);
}

void FolderChange::RemoveOrphans() noexcept try {
  const std::vector<uint64_t> listed = listed_ ? *listed_ : DraftOfFound().listed;
  std::vector<fs::path> orphans;
  for (const std::string& name : NamesIn(folder_)) {
    const std::optional<DataFileName> data = DataFileName::Parse(name);
    if (data ? std::ranges::binary_search(listed, data->number) : name != kDraftName) continue;
    const fs::path path = folder_ / name;
    if (!fs::is_regular_file(fs::symlink_status(path))) continue;
    const auto file = MappedFile::Open(path);
    if (file != nullptr && StartsLikeRecord(file->bytes())) orphans.push_back(path);
  }
  if (orphans.empty()) return;
  // A crash must not bring back an older manifest that lists them.
  writer_.Sync(folder_);
  for (const fs::path& orphan : orphans) writer_.Remove(orphan);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next change tries again
}

}  // namespace circa
