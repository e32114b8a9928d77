// The files of a database folder: their names, and which of them a manifest lists.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/folder.h"
#include "storage/manifest_layout.h"

namespace circa {

inline constexpr std::string_view kManifestName = "circa.manifest";
inline constexpr std::string_view kDraftName = "circa.manifest.new";
inline constexpr std::string_view kLockName = "circa.lock";

enum class FileKind : uint8_t { kSegment, kArrays };

struct DataFileName {
  FileKind kind = FileKind::kSegment;
  uint64_t number = 0;

  // Nothing if it is the name of another file.
  static std::optional<DataFileName> Parse(std::string_view name);
  std::string Text() const;
};

// None if the folder is missing.
std::vector<std::string> NamesIn(const std::filesystem::path& folder);
bool Exists(const std::filesystem::path& path);

// Null for a folder that can become a database. Throws Error for any other without a manifest.
std::shared_ptr<const MappedFile> OpenManifest(const std::filesystem::path& folder);
Manifest ParseManifest(const MappedFile& file);

// Calls visit(kind, file, noun, name) for each file of the table. The last two tell which index,
// sample or synopsis it belongs to, and are empty for the table's own segments.
void ForEachFile(const TableRecord& table, const auto& visit) {
  for (const SegmentFileId& file : table.files) visit(FileKind::kSegment, file, "", "");
  const auto visit_declared = [&](std::string_view noun, const auto& list) {
    for (const auto& one : list) {
      manifest_layout::VisitFiles(
          one,
          [&](SegmentFileId file, const auto&) { visit(FileKind::kArrays, file, noun, one.name); },
          [&](const std::vector<SegmentFileId>& files, const auto&) {
            for (const SegmentFileId& file : files) visit(FileKind::kSegment, file, noun, one.name);
          });
    }
  };
  visit_declared("index", table.indexes);
  visit_declared("sample", table.samples);
  visit_declared("synopsis", table.synopses);
}

}  // namespace circa
