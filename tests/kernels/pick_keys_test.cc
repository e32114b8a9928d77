#include "kernels/pick_keys.h"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

#include "base/random.h"
#include "kernels/dispatch.h"

namespace circa {
namespace {

template <typename Key>
void ExpectPicks(size_t count, uint64_t limit) {
  constexpr uint64_t kSalt = 0xfeed'0000'0000'beef;
  std::vector<char> bytes(1 + count * sizeof(Key));
  std::vector<int64_t> expected;
  for (size_t i = 0; i < count; ++i) {
    const auto key = static_cast<Key>(RandomAt(count, i));
    std::memcpy(&bytes[1 + i * sizeof(Key)], &key, sizeof(Key));
    if (Mix(int64_t{key} ^ kSalt) <= limit) expected.push_back(static_cast<int64_t>(i) + 7);
  }
  std::vector<int64_t> picked(count);
  picked.resize(PickKeys(bytes.data() + 1, sizeof(Key), count, kSalt, limit, 7, picked.data()));
  EXPECT_EQ(picked, expected);
}

void ExpectHashes(size_t count) {
  std::vector<int64_t> keys(count);
  for (size_t i = 0; i < count; ++i) keys[i] = static_cast<int64_t>(RandomAt(count, i));
  std::vector<uint64_t> hashes(count);
  HashKeys(keys.data(), count, 99, hashes.data());
  for (size_t i = 0; i < count; ++i) ASSERT_EQ(hashes[i], Mix(keys[i] ^ 99));
}

TEST(PickKeys, AgreesWithAPlainLoopOnEveryTarget) {
  for (const std::string& target : SupportedTargets()) {
    SCOPED_TRACE(target);
    ForceTarget(target);
    for (const size_t count : {0, 1, 63, 64, 65, 1000}) {
      ExpectHashes(count);
      for (const uint64_t limit : {uint64_t{0}, UINT64_MAX / 50, UINT64_MAX / 3 * 2, UINT64_MAX}) {
        ExpectPicks<int32_t>(count, limit);
        ExpectPicks<int64_t>(count, limit);
      }
    }
  }
  ForceTarget(SupportedTargets().front());
}

}  // namespace
}  // namespace circa
