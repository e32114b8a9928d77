#include "extension/pushed_load.h"

#include <string>
#include <utility>

#include "circa/error.h"
#include "storage/arrow_parts.h"

namespace circa::duck {
namespace {

// Enough that waking the other thread costs little beside them.
constexpr size_t kBatchesAtOnce = 16;

}  // namespace

// The stream that the load reads.
struct PushedLoad::Source {
  void GetSchema(ArrowSchema& out) const {
    ArrowArrayStream& schema = owner.schema_;
    if (schema.get_schema(&schema, &out) != 0) throw Error(schema.get_last_error(&schema));
  }

  void GetNext(ArrowArray& out) {
    out = {};
    if (taken.empty()) {
      std::unique_lock lock(owner.mutex_);
      owner.changed_.wait(lock,
                          [&] { return !owner.offered_.empty() || owner.state_ != State::kOpen; });
      if (owner.state_ == State::kAbandoned) throw Error("the statement was abandoned");
      taken.swap(owner.offered_);
      owner.changed_.notify_all();
    }
    if (taken.empty()) return;
    out = std::exchange<ArrowArray>(taken.front(), {});
    taken.pop_front();
  }

  PushedLoad& owner;
  Batches taken;
  std::string error;
};

PushedLoad::PushedLoad(ArrowArrayStream* schema, Load load) : load_(std::move(load)) {
  std::swap<ArrowArrayStream>(schema_, *schema);
}

PushedLoad::~PushedLoad() {
  Enter(State::kAbandoned);
  if (running_.valid()) running_.wait();
}

void PushedLoad::Push(ArrowArrayStream& rows) {
  while (true) {
    Released<ArrowArray> batch;
    if (rows.get_next(&rows, &batch) != 0) throw Error(rows.get_last_error(&rows));
    if (batch.release == nullptr) break;
    std::swap<ArrowArray>(filling_.emplace_back(), batch);
  }
  if (filling_.size() >= kBatchesAtOnce) Offer();
}

void PushedLoad::Finish() {
  Offer();
  Enter(State::kFinished);
  running_.get();
}

void PushedLoad::Offer() {
  // A load keeps other writers out, so it starts only once there are rows.
  if (!running_.valid()) {
    running_ = std::async(std::launch::async, [this] {
      try {
        Released<ArrowArrayStream> rows;
        HandOverStream(std::make_unique<Source>(*this), rows);
        load_(&rows);
      } catch (...) {
        Enter(State::kFailed);
        throw;
      }
    });
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return offered_.empty() || state_ == State::kFailed; });
  if (state_ == State::kFailed) {
    lock.unlock();
    return running_.get();
  }
  offered_.swap(filling_);
  changed_.notify_all();
}

void PushedLoad::Enter(State state) {
  const std::scoped_lock lock(mutex_);
  state_ = state;
  changed_.notify_all();
}

}  // namespace circa::duck
