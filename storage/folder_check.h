#pragma once

#include <atomic>
#include <filesystem>

#include "circa/check.h"

namespace circa {

// CheckDatabase, on the threads of the calling arena. `cancel` may be null.
CheckReport CheckFolder(const std::filesystem::path& folder, const std::atomic<bool>* cancel);

}  // namespace circa
