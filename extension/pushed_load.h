#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>

#include "storage/arrow_stream.h"

namespace circa::duck {

// DuckDB pushes rows, and a load pulls them. This runs the load on a thread of its own, which so
// also encodes while DuckDB scans. Use it from one thread at a time.
class PushedLoad {
 public:
  using Load = std::function<void(ArrowArrayStream* rows)>;

  // Takes `schema` over, a stream that is asked for nothing else.
  PushedLoad(ArrowArrayStream* schema, Load load);
  // Abandons a load that was not finished, which leaves the database as it was.
  ~PushedLoad();

  // Both wait for the load as need be, and throw what it threw.
  void Push(ArrowArrayStream& rows);
  void Finish();

 private:
  enum class State : uint8_t { kOpen, kFinished, kAbandoned, kFailed };
  using Batches = std::deque<Released<ArrowArray>>;
  struct Source;

  // Waits until the load has taken the batches before these.
  void Offer();
  void Enter(State state);

  Released<ArrowArrayStream> schema_;
  Load load_;
  Batches filling_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Batches offered_;
  State state_ = State::kOpen;
  std::shared_future<void> running_;
};

}  // namespace circa::duck
