#pragma once

#include <oneapi/tbb/task_group.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "circa/types.h"
#include "storage/run_encoder.h"

namespace circa {

// A run ends before the row that would exceed either limit. They depend on the column types alone,
// and keep the memory of a load bounded however wide its rows are.
inline constexpr uint64_t kRunTextBytes = uint64_t{128} << 20;
size_t MostRunRows(const std::vector<Field>& fields);

// Where the runs of one change to a table go.
struct RunTarget {
  std::vector<Field> fields;
  uint64_t seed = 0;
  // How many runs the table has ever had. Each new one takes the next number.
  uint64_t runs = 0;
  // If set, returns the stored form of a new segment. Called from many threads.
  std::function<std::shared_ptr<const Segment>(const Segment&)> store;
  // Bounds the runs that are in work at a time. It has no effect on the result.
  uint64_t memory_limit = UINT64_MAX;
};

// Encodes full runs on the threads of the current arena, while the caller fills the next one.
// Every method may throw what encoding an earlier run threw.
class RunPipeline {
 public:
  explicit RunPipeline(RunTarget& target);
  ~RunPipeline();

  // The run to add rows to.
  StagedRun& run() { return slots_.back()->run; }
  // Ends that run, unless it is empty.
  void Cut();
  // Ends the last run, and returns all segments in input order.
  Segments Finish();

 private:
  struct Slot {
    StagedRun run;
    Segments segments;
    tbb::task_group encoding;
  };

  std::unique_ptr<Slot> NewSlot() const;
  void StartEncoding();
  std::unique_ptr<Slot> CollectOldest();

  RunTarget& target_;
  size_t most_slots_;
  std::deque<std::unique_ptr<Slot>> slots_;  // oldest first
  Segments segments_;
};

}  // namespace circa
