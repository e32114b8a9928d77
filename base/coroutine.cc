#include "base/coroutine.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <cstddef>
#include <exception>
#include <new>
#include <thread>
#include <tuple>
#include <utility>

#include "base/interrupt.h"
#include "base/sanitizer.h"

namespace circa {
namespace {

// Only the pages that are touched take memory.
constexpr size_t kStackBytes = size_t{8} << 20;
constexpr size_t kGuardBytes = size_t{64} << 10;

// No std::exception, so that nothing but the coroutine itself catches it.
struct Abandoned {};

struct Unmap {
  void operator()(void* stack) const { munmap(stack, kStackBytes); }
};

std::unique_ptr<void, Unmap> NewStack() {
  void* memory = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  std::unique_ptr<void, Unmap> stack(memory);
  if (mprotect(memory, kGuardBytes, PROT_NONE) != 0) throw std::bad_alloc();
  return stack;
}

// The C++ runtime keeps these for each thread, not for each stack.
std::pair<std::exception_ptr, int> ExceptionsUnderWay() {
  return {std::current_exception(), std::uncaught_exceptions()};
}

}  // namespace

struct Coroutine::State {
  // Its frame outlives the sanitizer's record of the stack.
  [[gnu::no_sanitize_address]] static void Enter() {
    State& self = *entered;
    EnterStack(nullptr, self.callers_stack);
    try {
      self.body();
    } catch (...) {
      self.failure = std::current_exception();
    }
    self.has_ended = true;
    LeaveStack(nullptr, self.callers_stack);
  }

  static void Switch(ucontext_t& from, const ucontext_t& to, StackExtent& other_stack) {
    void* frames = nullptr;
    LeaveStack(&frames, other_stack);
    swapcontext(&from, &to);
    EnterStack(frames, other_stack);
  }

  void SwitchIn() {
    const WatchScope unwatched(nullptr);
    owner = std::this_thread::get_id();
    callers_exceptions = ExceptionsUnderWay();
    // The body runs with the signals that its caller blocks now.
    pthread_sigmask(SIG_BLOCK, nullptr, &inside.uc_sigmask);
    State* const outer = std::exchange(entered, this);
    Switch(outside, inside, own_stack);
    entered = outer;
  }

  static inline constinit thread_local State* entered = nullptr;

  std::function<void()> body;
  std::unique_ptr<void, Unmap> stack = NewStack();
  StackExtent own_stack{stack.get(), kStackBytes};
  StackExtent callers_stack;
  ucontext_t inside{};
  ucontext_t outside{};
  std::thread::id owner;  // none before it starts
  std::pair<std::exception_ptr, int> callers_exceptions;
  std::exception_ptr failure;
  bool has_ended = false;
  bool is_abandoned = false;
};

Coroutine::Coroutine(std::function<void()> body) : state_(std::make_unique<State>()) {
  state_->body = std::move(body);
  getcontext(&state_->inside);
  state_->inside.uc_stack.ss_sp = static_cast<std::byte*>(state_->stack.get()) + kGuardBytes;
  state_->inside.uc_stack.ss_size = kStackBytes - kGuardBytes;
  state_->inside.uc_link = &state_->outside;
  makecontext(&state_->inside, State::Enter, 0);
}

Coroutine::~Coroutine() {
  if (state_->has_ended || state_->owner == std::thread::id()) return;
  if (!IsOnItsThread()) {
    std::ignore = state_.release();
    return;
  }
  state_->is_abandoned = true;
  state_->SwitchIn();
}

bool Coroutine::IsOnItsThread() const {
  return state_->owner == std::thread::id() || state_->owner == std::this_thread::get_id();
}

bool Coroutine::has_ended() const { return state_->has_ended; }

bool Coroutine::IsInside() { return State::entered != nullptr; }

void Coroutine::Resume() {
  state_->SwitchIn();
  if (state_->failure) std::rethrow_exception(std::exchange(state_->failure, nullptr));
}

void Coroutine::Pause() {
  State& state = *state_;
  if (Unpaused::IsActive() || state.is_abandoned ||
      ExceptionsUnderWay() != state.callers_exceptions)
    return;
  {
    // Its end puts the body's watch back, whatever has run on the thread meanwhile.
    const WatchScope unwatched(nullptr);
    State::Switch(state.inside, state.outside, state.callers_stack);
  }
  if (state.is_abandoned) throw Abandoned();
}

}  // namespace circa
