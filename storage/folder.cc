#include "storage/folder.h"

#include <fmt/core.h>

#include <charconv>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "base/parallel.h"
#include "circa/error.h"
#include "storage/manifest_layout.h"
#include "storage/record.h"
#include "storage/segment_file.h"

namespace circa {
namespace {

namespace fs = std::filesystem;
using manifest_layout::Transfer;
using manifest_layout::VisitFiles;

constexpr std::string_view kManifestName = "circa.manifest";
constexpr std::string_view kDraftName = "circa.manifest.new";
constexpr std::string_view kLockName = "circa.lock";

std::string SegmentName(uint64_t number) { return fmt::format("{:012}.circa-segment", number); }
std::string LayerName(uint64_t number) { return fmt::format("{:012}.circa-index", number); }

std::optional<uint64_t> FileNumber(const std::string& name) {
  uint64_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return name == SegmentName(number) || name == LayerName(number) ? std::optional(number)
                                                                  : std::nullopt;
}

std::unordered_set<uint64_t> ListedFiles(const Manifest& manifest) {
  std::unordered_set<uint64_t> listed;
  const auto add = [&](const SegmentFileId& file, const auto&...) { listed.insert(file.number); };
  const auto add_each = [&](const std::vector<SegmentFileId>& files, const auto&...) {
    for (const SegmentFileId& file : files) add(file);
  };
  const auto add_declared = [&](const auto& list) {
    for (const auto& declared : list) VisitFiles(declared, add, add_each);
  };
  for (const TableRecord& table : manifest.tables) {
    add_each(table.files);
    add_declared(table.indexes);
    add_declared(table.samples);
    add_declared(table.synopses);
  }
  return listed;
}

// None if the folder is missing.
std::vector<std::string> NamesIn(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error == std::errc::not_a_directory) {
    throw Error(
        fmt::format("\"{}\" is not a Circa database: it is a file, and a database is a folder. "
                    "Name a database folder, or a new one to load the file into",
                    folder.string()));
  }
  if (error && error != std::errc::no_such_file_or_directory) RefuseFile("read", folder, error);
  return names;
}

bool Exists(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

// Null for a folder that can become a database.
std::shared_ptr<const MappedFile> OpenManifest(const fs::path& folder) {
  // The list comes first: a writer creates the manifest before any segment, and never removes it.
  const std::vector<std::string> names =
      Exists(folder / kManifestName) ? std::vector<std::string>() : NamesIn(folder);
  if (auto file = MappedFile::Open(folder / kManifestName)) return file;
  for (const std::string& name : names) {
    if (name == kLockName || name == kDraftName || name == "lost+found") continue;
    throw Error(
        fmt::format("\"{}\" is not a Circa database: it holds \"{}\" but no \"{}\". "
                    "Name a database folder, or a new or empty one",
                    folder.string(), name, kManifestName));
  }
  return nullptr;
}

Manifest ParseManifest(const fs::path& folder, const MappedFile& file) {
  Manifest manifest;
  RecordReader record(folder / kManifestName, file.bytes());
  Transfer(record, manifest);
  return manifest;
}

void CreateDurably(const fs::path& folder, FileWriter& writer) {
  if (Exists(folder)) return;
  CreateDurably(folder.parent_path(), writer);
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) RefuseFile("create the database folder", folder, error);
  writer.Sync(folder.parent_path());
}

}  // namespace

Folder::Folder(const fs::path& path)
    : path_(fs::absolute(path)), manifest_path_(path_ / kManifestName) {}

std::optional<Manifest> Folder::ReadIfChanged() {
  if (manifest_file_ != nullptr && manifest_file_->IsAt(manifest_path_)) return {};
  std::shared_ptr<const MappedFile> file = OpenManifest(path_);
  Manifest manifest = file == nullptr ? Manifest() : ParseManifest(path_, *file);
  manifest_file_ = std::move(file);
  return manifest;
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

FolderChange::FolderChange(const fs::path& folder, FileWriter& writer)
    : folder_(folder), writer_(writer) {
  CreateDurably(folder_, writer_);
  lock_.emplace(folder_ / kLockName);
  if (const auto file = OpenManifest(folder_)) {
    manifest_ = ParseManifest(folder_, *file);
  } else {
    // With this in place first, segments without a manifest are never mistaken for orphans.
    Install({});
    writer_.Sync(folder_);
  }
  next_file_ = manifest_.next_file;
  RemoveOrphans();
}

FolderChange::~FolderChange() { RemoveOrphans(); }

uint64_t FolderChange::NewNumber() {
  uint64_t number = next_file_++;
  while (Exists(folder_ / SegmentName(number)) || Exists(folder_ / LayerName(number)))
    number = next_file_++;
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

void FolderChange::Commit(std::vector<TableRecord> tables) {
  const Manifest before{next_file_, manifest_.tables};
  // The names of the new segment files must last before a manifest that needs them does.
  writer_.Sync(folder_);
  Install({next_file_, std::move(tables)});
  try {
    writer_.Sync(folder_);
  } catch (const Error& failure) {
    try {
      Install(before);
    } catch (const Error&) {
      throw Error(fmt::format("{}. The change could not be undone, and may not survive a crash",
                              failure.what()));
    }
    throw;
  }
}

void FolderChange::Install(const Manifest& manifest) {
  RecordWriter record;
  Transfer(record, manifest);
  const fs::path draft = folder_ / kDraftName;
  if (Exists(draft)) writer_.Remove(draft);
  // Nothing may fail between the rename and the record of it, since RemoveOrphans trusts that.
  Manifest installed = manifest;
  writer_.Write(draft, {record.Finish()});
  writer_.Sync(draft);
  writer_.Rename(draft, folder_ / kManifestName);
  manifest_ = std::move(installed);
}

void FolderChange::RemoveOrphans() noexcept try {
  const std::unordered_set<uint64_t> listed = ListedFiles(manifest_);
  std::vector<fs::path> orphans;
  for (const std::string& name : NamesIn(folder_)) {
    const std::optional<uint64_t> number = FileNumber(name);
    if (number ? listed.contains(*number) : name != kDraftName) continue;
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
