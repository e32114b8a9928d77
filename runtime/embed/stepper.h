#pragma once

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <functional>
#include <optional>

#include "base/coroutine.h"
#include "base/stopwatch.h"

namespace circa {

// Runs a query's work in slices on the calling thread, which its parallel loops have to themselves.
// The work pauses at its checkpoints, so every plan can be stepped without knowing of it.
class Stepper {
 public:
  explicit Stepper(std::function<void()> work);
  ~Stepper();

  const Coroutine& coroutine() const { return *coroutine_; }
  // Goes on for about that long, and throws what the work throws.
  void Step(double seconds);

  // The rest is for the work, and does nothing outside a step.
  static bool IsStepping() { return current_ != nullptr; }
  static void PauseIfDue() {
    if (current_ != nullptr && current_->began_.Seconds() >= current_->seconds_) Pause();
  }
  static void Pause();

 private:
  void Enter(const std::function<void()>& action);

  static inline constinit thread_local Stepper* current_ = nullptr;

  tbb::task_arena arena_{1};
  const tbb::task_group_context* outer_task_ = nullptr;
  Stopwatch began_;
  double seconds_ = 0;
  std::optional<Coroutine> coroutine_;
};

}  // namespace circa
