// A snapshot of a table, as a host engine scans it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "circa/arrow.h"
#include "storage/table.h"

namespace circa {

class Engine;

// Thread-safe. Decoded columns stay in the engine's cache for as long as its memory limit allows.
class HostTable : public std::enable_shared_from_this<HostTable> {
 public:
  HostTable(std::shared_ptr<Engine> engine, std::shared_ptr<const Table> table,
            std::string time_zone);

  const Table& table() const { return *table_; }

  // Fills `out` with a stream of those columns, in input order. It decodes as it is read.
  void Export(std::vector<int> columns, ArrowArrayStream& out);
  void ExportSchema(const std::vector<int>& columns, ArrowSchema& out) const;
  // Whether Export has been called.
  bool is_scanned() const { return is_scanned_; }
  // Puts those columns into the cache, run by run on the calling thread, until `is_over`.
  void DecodeAhead(std::vector<int> columns, const std::function<bool()>& is_over);

  // The most rows that one stream has given, and the Arrow bytes that all have reached.
  uint64_t rows_read() const { return rows_read_; }
  uint64_t bytes_read() const { return bytes_read_; }
  // Throws what a stream failed with, such as a damaged file, if one did.
  void RethrowFailure() const;

 private:
  class Stream;

  std::shared_ptr<Engine> engine_;
  std::shared_ptr<const Table> table_;
  std::string time_zone_;
  std::atomic<uint64_t> rows_read_ = 0;
  std::atomic<uint64_t> bytes_read_ = 0;
  std::atomic<bool> is_scanned_ = false;
  mutable std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace circa
