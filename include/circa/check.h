#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace circa {

struct DamagedFile {
  std::filesystem::path path;
  // What it belongs to, such as `index "by_day" of table "sales"`. Empty if that is not known.
  std::string owner;
  // The error that reading it gives.
  std::string message;
};

struct CheckReport {
  // Of all that was checked, damaged or not.
  uint64_t files = 0;
  uint64_t bytes = 0;
  std::vector<DamagedFile> damaged;
};

// Database::Check for a folder that need not open. If its manifest is damaged, each other file is
// checked on its own. Throws Error if it is no database, or one of a newer format.
CheckReport CheckDatabase(const std::filesystem::path& folder, int threads = 0,
                          const std::atomic<bool>* cancel = nullptr);

}  // namespace circa
