#pragma once

#include <memory>
#include <span>

#include "runtime/declare/listing.h"

namespace circa {

// SHOW SYNOPSES. It verifies their files.
Listing ShowSynopses(std::span<const std::shared_ptr<const Table>> tables);

}  // namespace circa
