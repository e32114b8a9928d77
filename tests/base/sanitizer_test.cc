// Shows that the sanitizers see Circa's own buffers and stacks. Other builds have nothing to show.
#include "base/sanitizer.h"

#ifdef CIRCA_ADDRESS_SANITIZER

#include <gtest/gtest.h>

#include <array>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <tuple>

#include "base/buffer.h"
#include "base/coroutine.h"

namespace circa {
namespace {

[[gnu::noinline]] char Peek(const volatile char* bytes, size_t place) { return bytes[place]; }

TEST(SanitizerDeathTest, SeesReadsPastALargeBuffer) {
  const Buffer<char> buffer(2 * kHugePage, 0);
  EXPECT_DEATH(Peek(buffer.data(), buffer.size()), "heap-buffer-overflow");
}

TEST(SanitizerDeathTest, SeesReadsOfALargeBufferThatWasFreed) {
  Buffer<char> buffer(2 * kHugePage);
  const char* freed = buffer.data();
  buffer = Buffer<char>();
  const Buffer<char> next(2 * kHugePage);
  EXPECT_DEATH(Peek(freed, 0), "heap-use-after-free");
}

TEST(SanitizerDeathTest, SeesReadsPastALocalOfACoroutineThatPaused) {
  Coroutine* self = nullptr;
  Coroutine coroutine([&] {
    const std::array<char, 8> local{};
    self->Pause();
    Peek(local.data(), local.size());
  });
  self = &coroutine;
  coroutine.Resume();
  EXPECT_DEATH(coroutine.Resume(), "stack-buffer-overflow.*'local");
}

TEST(SanitizerDeathTest, StopsAtUndefinedBehaviour) {
  volatile int most = INT_MAX;
  EXPECT_DEATH(most = most + 1, "signed integer overflow");
}

TEST(SanitizerDeathTest, SeesLeaks) {
  const auto leak = [] {
    for (int i = 0; i < 10; ++i) std::ignore = AllocateBulk(kHugePage);
    std::exit(0);
  };
  EXPECT_DEATH(leak(), "detected memory leaks");
}

}  // namespace
}  // namespace circa

#endif
