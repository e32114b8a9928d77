#pragma once

#include <memory>
#include <span>

#include "runtime/declare/listing.h"

namespace circa {

// SHOW INDEXES.
Listing ShowIndexes(std::span<const std::shared_ptr<const Table>> tables);

}  // namespace circa
