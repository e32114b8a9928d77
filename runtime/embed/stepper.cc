#include "runtime/embed/stepper.h"

#include <tbb/task.h>

#include <utility>

namespace circa {

Stepper::Stepper(std::function<void()> work) : coroutine_(std::in_place, std::move(work)) {}

Stepper::~Stepper() {
  // Tasks that the work has spawned wait in the arena, and unwinding it waits for them.
  if (!coroutine_->has_ended()) Enter([&] { coroutine_.reset(); });
}

void Stepper::Enter(const std::function<void()>& action) {
  arena_.execute([&] {
    struct Leave {
      Stepper* outer;
      ~Leave() { current_ = outer; }
    } const leave{std::exchange(current_, this)};
    outer_task_ = tbb::task::current_context();
    action();
  });
}

void Stepper::Step(double seconds) {
  began_ = {};
  seconds_ = seconds;
  Enter([&] { coroutine_->Resume(); });
}

void Stepper::Pause() {
  // oneTBB keeps the task under way with the thread, so a task has to end first.
  if (current_ != nullptr && current_->coroutine_ &&
      tbb::task::current_context() == current_->outer_task_)
    current_->coroutine_->Pause();
}

}  // namespace circa
