// What the opaque handles of the C API hold.
#pragma once

#include <atomic>
#include <memory>

#include "circa/circa.h"
#include "circa/database.h"

// NOLINTBEGIN(readability-identifier-naming): named by circa.h
struct circa_database {
  circa::Database database;
};

struct circa_result {
  circa::Result result;
};

struct circa_statement {
  circa::Statement statement;
};

struct circa_cancel {
  std::shared_ptr<std::atomic<bool>> flag = std::make_shared<std::atomic<bool>>(false);
};

struct circa_stream {
  std::shared_ptr<const std::atomic<bool>> cancel;  // which `stream` watches
  circa::ResultStream stream;
};
// NOLINTEND(readability-identifier-naming)
