#include "storage/folder_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/parallel.h"
#include "circa/error.h"
#include "storage/folder_files.h"
#include "storage/record.h"
#include "storage/segment_faults.h"
#include "storage/segment_file.h"

namespace circa {
namespace {

namespace fs = std::filesystem;

struct Subject {
  DataFileName name;
  std::optional<uint64_t> checksum;  // that the manifest gives it
  std::string owner;
};

std::vector<Subject> ListedIn(const Manifest& manifest) {
  std::vector<Subject> subjects;
  for (const TableRecord& table : manifest.tables) {
    ForEachFile(table, [&](FileKind kind, SegmentFileId file, std::string_view noun,
                           std::string_view name) {
      const std::string part = noun.empty() ? "" : fmt::format("{} \"{}\" of ", noun, name);
      subjects.push_back(
          {{kind, file.number}, file.checksum, fmt::format("{}table \"{}\"", part, table.name)});
    });
  }
  return subjects;
}

std::vector<Subject> FoundIn(const fs::path& folder) {
  std::vector<Subject> subjects;
  for (const std::string& text : NamesIn(folder)) {
    if (const auto name = DataFileName::Parse(text)) subjects.push_back({*name});
  }
  return subjects;
}

uint64_t OwnChecksum(const fs::path& path) {
  const auto file = MappedFile::Open(path);
  return file == nullptr ? 0 : RecordReader(path, file->bytes()).checksum();
}

// Returns the error, which is empty if the file is whole.
std::string Verify(const fs::path& path, const Subject& subject) try {
  const SegmentFileId id{subject.name.number,
                         subject.checksum ? *subject.checksum : OwnChecksum(path)};
  if (subject.name.kind == FileKind::kSegment) {
    const std::string_view fault = ContentFault(*OpenSegmentFile(path, id));
    if (!fault.empty()) RefuseDamagedFile(path, fault);
  } else {
    const auto arrays = OpenArraysFile(path, id);
    arrays->verifier().Verify(0, arrays->bytes().size());
  }
  return {};
} catch (const Error& error) {
  return error.what();
}

uint64_t SizeOf(const fs::path& path) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

class Checker {
 public:
  Checker(fs::path folder, const std::atomic<bool>* cancel)
      : folder_(std::move(folder)), cancel_(cancel) {}

  // Nothing if a writer came between, and so may have removed files that it missed.
  std::optional<CheckReport> Try() {
    CheckReport report;
    std::shared_ptr<const MappedFile> manifest;
    std::vector<Subject> subjects;
    try {
      manifest = OpenManifest(folder_);
      if (manifest == nullptr) return report;
      subjects = ListedIn(ParseManifest(*manifest));
    } catch (const NewerFormat&) {
      throw;
    } catch (const Error& error) {
      subjects = FoundIn(folder_);
      if (manifest == nullptr && subjects.empty()) throw;
      report.damaged.push_back({folder_ / kManifestName, "", error.what()});
    }
    report.files = 1 + subjects.size();
    report.bytes = SizeOf(folder_ / kManifestName);
    Check(subjects, report);
    const bool is_outdated = !report.damaged.empty() && manifest != nullptr &&
                             manifest->CurrentFate() != MappedFile::Fate::kUnchanged;
    return is_outdated ? std::nullopt : std::optional(std::move(report));
  }

 private:
  struct Finding {
    uint64_t bytes = 0;
    std::string error;
  };
  using Key = std::pair<uint64_t, std::optional<uint64_t>>;

  void Check(std::vector<Subject>& subjects, CheckReport& report) {
    std::ranges::sort(subjects, {}, [](const Subject& subject) { return subject.name.number; });
    std::vector<Finding> findings(subjects.size());
    const auto key = [&](size_t i) { return Key(subjects[i].name.number, subjects[i].checksum); };
    const auto path = [&](size_t i) { return folder_ / subjects[i].name.Text(); };
    ParallelFor(subjects.size(), [&](size_t i) {
      if (cancel_ != nullptr && *cancel_) throw Cancelled();
      const auto known = whole_.find(key(i));
      findings[i] = known != whole_.end() ? Finding{known->second}
                                          : Finding{SizeOf(path(i)), Verify(path(i), subjects[i])};
    });
    for (size_t i = 0; i < subjects.size(); ++i) {
      report.bytes += findings[i].bytes;
      if (findings[i].error.empty()) {
        whole_[key(i)] = findings[i].bytes;
      } else {
        report.damaged.push_back({path(i), subjects[i].owner, findings[i].error});
      }
    }
  }

  fs::path folder_;
  const std::atomic<bool>* cancel_;
  std::map<Key, uint64_t> whole_;  // the sizes of the files that an earlier try has passed
};

}  // namespace

CheckReport CheckFolder(const fs::path& folder, const std::atomic<bool>* cancel) {
  Checker checker(fs::absolute(folder), cancel);
  while (true) {
    if (std::optional<CheckReport> report = checker.Try()) return *std::move(report);
  }
}

}  // namespace circa
