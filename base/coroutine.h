// Runs a function on a stack of its own, so that it can pause and give its thread back.
#pragma once

#include <functional>
#include <memory>

namespace circa {

// It belongs to the thread that first resumes it, since compilers keep the addresses of
// thread-local variables across calls.
class Coroutine {
 public:
  explicit Coroutine(std::function<void()> body);
  // Unwinds a paused body. On another thread it cannot, and leaves the body's memory allocated.
  ~Coroutine();

  bool IsOnItsThread() const;
  // Runs the body until it pauses or ends, and throws what it throws.
  void Resume();
  bool has_ended() const;

  // Whether the caller is the body of one. Its stack is then as large as a main thread's.
  static bool IsInside();
  // Called by the body. It returns at once under an Unpaused, and while an exception is handled.
  void Pause();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Keeps the calling thread from pausing while it lives. Code needs one if it passes a checkpoint
// while it holds a lock that queries share, or thread-local memory.
class Unpaused {
 public:
  Unpaused() { ++depth_; }
  Unpaused(const Unpaused&) = delete;
  Unpaused& operator=(const Unpaused&) = delete;
  ~Unpaused() { --depth_; }

  static bool IsActive() { return depth_ > 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

}  // namespace circa
