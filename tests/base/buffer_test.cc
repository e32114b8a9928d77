#include "base/buffer.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "base/random.h"

namespace circa {
namespace {

void ExpectNoOverlap(size_t count, size_t least_bytes, size_t rounds) {
  constexpr size_t kStep = 1 << 15;
  std::vector<Buffer<uint64_t>> buffers(count);
  std::vector<uint64_t> marks(buffers.size());
  for (uint64_t round = 0; round < rounds; ++round) {
    const size_t i = RandomAt(1, round) % buffers.size();
    for (size_t at = 0; at < buffers[i].size(); at += kStep) ASSERT_EQ(buffers[i][at], marks[i]);
    ASSERT_TRUE(buffers[i].empty() || buffers[i].back() == marks[i]);
    buffers[i] = Buffer<uint64_t>();
    buffers[i].resize((least_bytes + RandomAt(2, round) % (20 * least_bytes)) / sizeof(uint64_t));
    marks[i] = buffers[i].back() = round + 1;
    for (size_t at = 0; at < buffers[i].size(); at += kStep) buffers[i][at] = marks[i];
  }
}

TEST(Buffer, NoneOverlapHoweverTheyAreReused) {
  ExpectNoOverlap(6, kHugePage, 300);
  ExpectNoOverlap(60, kHugePage / 20, 5000);
}

}  // namespace
}  // namespace circa
