#include "runtime/aggregate/group_index.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/random.h"
#include "kernels/planes.h"

namespace circa {
namespace {

// Numbers keys in order of appearance.
template <typename Key>
struct Oracle {
  int64_t Find(const Key& key) { return slots.try_emplace(key, slots.size()).first->second; }
  int64_t Locate(const Key& key) const {
    return slots.contains(key) ? slots.at(key) : slots.size();
  }

  std::map<Key, int64_t> slots;
};

// In batches of changing sizes.
template <typename Key>
void Add(const std::vector<Key>& keys, GroupIndex& index, Oracle<Key>& oracle) {
  std::vector<int64_t> slots(kTileRows);
  for (size_t first = 0, count = 0; first < keys.size(); first += count) {
    count = std::min<size_t>(1 + Below(RandomAt(1, first), kTileRows), keys.size() - first);
    index.Find(&keys[first], count, slots.data());
    for (size_t i = 0; i < count; ++i) ASSERT_EQ(slots[i], oracle.Find(keys[first + i]));
  }
  ASSERT_EQ(index.size(), oracle.slots.size());
}

// Adds a third of the keys, absorbs another third, and looks for them all.
template <typename Key>
void ExpectSlotsOfOracle(const std::vector<Key>& keys) {
  const auto third = [&](ptrdiff_t i) {
    return std::vector(keys.begin() + std::ssize(keys) * i / 3,
                       keys.begin() + std::ssize(keys) * (i + 1) / 3);
  };
  GroupIndex index(0);
  GroupIndex other(0);
  Oracle<Key> oracle;
  Oracle<Key> others;
  Add(third(0), index, oracle);
  Add(third(1), other, others);
  const Buffer<uint32_t> moved = index.Absorb(other);
  for (const Key& key : third(1)) ASSERT_EQ(moved[others.Find(key)], oracle.Find(key));
  index.MakeRoom(0);
  std::vector<uint32_t> slots(kTileRows);
  for (size_t first = 0; first < keys.size(); first += kTileRows) {
    const size_t count = std::min(kTileRows, keys.size() - first);
    index.Locate(&keys[first], count, slots.data());
    for (size_t i = 0; i < count; ++i) ASSERT_EQ(slots[i], oracle.Locate(keys[first + i]));
  }
  Add(keys, index, oracle);
}

// The word whose Mix is `hash`.
int64_t Unmixed(uint64_t hash) {
  hash = (hash ^ (hash >> 31) ^ (hash >> 62)) * 0x319642b2d24d8ec3;
  hash = (hash ^ (hash >> 27) ^ (hash >> 54)) * 0x96de1b173f119089;
  return static_cast<int64_t>(hash ^ (hash >> 30) ^ (hash >> 60));
}

TEST(GroupIndexTest, NumbersWordsInOrderOfAppearance) {
  for (const uint64_t distinct : {1, 9, 700, 40'000}) {
    std::vector<int64_t> keys(60'000);
    for (size_t i = 0; i < keys.size(); ++i)
      keys[i] = static_cast<int64_t>(Mix(Below(RandomAt(distinct, i), distinct)));
    ExpectSlotsOfOracle(keys);
  }
}

TEST(GroupIndexTest, NumbersTextsInOrderOfAppearance) {
  for (const uint64_t distinct : {1, 9, 700, 40'000}) {
    std::vector<std::string> texts;
    for (size_t i = 0; i < 60'000; ++i) {
      const uint64_t number = Below(RandomAt(distinct, i), distinct);
      texts.push_back(std::string(number % 40, 'x') + (number > 0 ? std::to_string(number) : ""));
    }
    ExpectSlotsOfOracle(std::vector<std::string_view>(texts.begin(), texts.end()));
  }
}

TEST(GroupIndexTest, TellsApartKeysOfOneCheckThatOverflowTheLastBucket) {
  ASSERT_EQ(Mix(Unmixed(12345)), 12345);
  std::vector<int64_t> keys(900);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = Unmixed(~(Below(RandomAt(2, i), 400) << 32));
  ExpectSlotsOfOracle(keys);
}

TEST(GroupIndexTest, LocatesNothingWhenEmpty) {
  GroupIndex index(0);
  const std::vector<int64_t> keys = {0, 5};
  for (const size_t room : {0, 100}) {
    index.MakeRoom(room);
    std::vector<uint32_t> slots = {7, 7};
    index.Locate(keys.data(), keys.size(), slots.data());
    EXPECT_THAT(slots, ::testing::Each(0));
  }
}

}  // namespace
}  // namespace circa
