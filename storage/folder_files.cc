#include "storage/folder_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "circa/error.h"
#include "storage/record.h"
#include "storage/table_faults.h"

namespace circa {

namespace fs = std::filesystem;

std::optional<DataFileName> DataFileName::Parse(std::string_view name) {
  DataFileName parsed{name.ends_with("index") ? FileKind::kArrays : FileKind::kSegment};
  std::from_chars(name.data(), name.data() + name.size(), parsed.number);
  return name == parsed.Text() ? std::optional(parsed) : std::nullopt;
}

std::string DataFileName::Text() const {
  return fmt::format("{:012}.circa-{}", number, kind == FileKind::kSegment ? "segment" : "index");
}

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

std::shared_ptr<const MappedFile> OpenManifest(const fs::path& folder) {
  // The list comes first: a writer creates the manifest before any segment, and never removes it.
  const std::vector<std::string> names =
      Exists(folder / kManifestName) ? std::vector<std::string>() : NamesIn(folder);
  if (auto file = MappedFile::Open(folder / kManifestName)) return file;
  if (std::ranges::any_of(names,
                          [](const auto& name) { return DataFileName::Parse(name).has_value(); }))
    RefuseDamagedFile(folder / kManifestName, "it is missing");
  for (const std::string& name : names) {
    if (name == kLockName || name == kDraftName || name == "lost+found") continue;
    throw Error(
        fmt::format("\"{}\" is not a Circa database: it holds \"{}\" but no \"{}\". "
                    "Name a database folder, or a new or empty one",
                    folder.string(), name, kManifestName));
  }
  return nullptr;
}

Manifest ParseManifest(const MappedFile& file) {
  Manifest manifest;
  RecordReader record(file.path(), file.bytes());
  if (record.size() != file.bytes().size()) RefuseDamagedFile(file.path(), "it is too long");
  manifest_layout::Transfer(record, manifest.next_file, manifest.tables);
  for (const TableRecord& table : manifest.tables) {
    if (const auto fault = RecordFault(table); !fault.empty())
      RefuseDamagedFile(file.path(), fault);
  }
  return manifest;
}

}  // namespace circa
