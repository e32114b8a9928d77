#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "circa/types.h"

namespace circa {

enum class LoadMode : uint8_t {
  kCreate,   // the table must not exist
  kReplace,  // creates the table, or replaces it whole
  kAppend,   // the table must exist; columns are matched by name
};

struct LoadOptions {
  // Seeds the shuffle of the new rows.
  uint64_t seed = 0;
  // Called on the loading thread with the rows taken so far. Returning false abandons the load,
  // which then throws Error. An exception abandons it too, and reaches the caller.
  std::function<bool(uint64_t rows)> on_progress;
};

struct TableInfo {
  std::string name;
  std::vector<Field> fields;
  uint64_t rows = 0;
  uint64_t bytes = 0;  // as stored, in memory or on disk
};

}  // namespace circa
