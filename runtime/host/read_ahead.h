// A host leaves cores idle while it plans a query and scans its small tables. One can decode.
#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "planner/hand_over.h"
#include "runtime/host/host_table.h"

namespace circa {

// Decodes the columns that a query names into the cache, until the host scans their table.
class ReadAhead {
 public:
  // Does nothing unless the host may use two `threads`.
  ReadAhead(std::vector<std::shared_ptr<HostTable>> tables, const HostQuery& query, int threads);

  // Waits for the column of one run that is being decoded.
  void Stop() { thread_ = {}; }

 private:
  std::jthread thread_;
};

}  // namespace circa
