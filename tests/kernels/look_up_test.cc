// The kernels of a key join, on every target, against plain references.
#include "kernels/look_up.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/random.h"
#include "kernels/dispatch.h"

namespace circa {
namespace {

class LookUps : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { ForceTarget(GetParam()); }
  void TearDown() override { ForceTarget(SupportedTargets().front()); }
};

uint64_t CodeAt(const PlaneView& planes, size_t row) {
  uint64_t code = 0;
  for (int bit = 0; bit < planes.width; ++bit) {
    const int band = bit / kBandPlanes;
    const uint8_t* plane = planes.data + planes.Offset(band, row / kBlockRows) +
                           (planes.PlanesIn(band) - 1 - bit % kBandPlanes) * kBlockBytes;
    code |= uint64_t{(plane[row % kBlockRows / 8] >> (row % 8)) & 1U} << bit;
  }
  return code;
}

TEST_P(LookUps, RanksKeysAsASearchDoes) {
  constexpr uint64_t kLeast = -40ULL;
  for (const uint32_t range : {1, 31, 32, 33, 1000}) {
    std::vector<uint64_t> members;
    std::vector<RankedSet::Run> runs(range / 32 + 1);
    for (uint32_t key = 0; key < range; ++key) {
      if (RandomAt(range, key) % 3 == 0) continue;
      members.push_back(key);
      runs[key / 32].present |= 1U << (key % 32);
    }
    const RankedSet set{runs.data(), range, CountRuns(runs, 0)};
    ASSERT_EQ(set.size, members.size());
    std::vector<uint64_t> keys = {kLeast + (uint64_t{1} << 32), uint64_t{1} << 63};
    for (uint64_t key = kLeast - 5; key != kLeast + range + 70; ++key) keys.push_back(key);
    std::vector<uint32_t> ranks(keys.size());
    RankKeys(set, keys, kLeast, ranks.data());
    for (size_t i = 0; i < keys.size(); ++i)
      ASSERT_EQ(ranks[i], std::ranges::find(members, keys[i] - kLeast) - members.begin()) << i;
  }
}

template <typename Code>
void CheckPlanes(size_t rows) {
  std::vector<Code> list(300);
  for (size_t i = 0; i < list.size(); ++i) list[i] = static_cast<Code>(RandomAt(rows, i));
  std::vector<uint32_t> places(rows);
  for (size_t i = 0; i < rows; ++i) places[i] = RandomAt(1, i) % list.size();
  const CodeRange kept{Code(-1) / 4, Code(-1) / 8 * 5};
  const auto blocks = static_cast<uint32_t>(BlocksFor(rows) + 2);
  const int width = 8 * sizeof(Code) - 1;
  Buffer<uint8_t> bytes(blocks * kBlockBytes * (width + 1), 0xff);
  const PlaneView codes{bytes.data(), blocks, width};
  const PlaneView flags{bytes.data() + codes.bytes(), blocks, 1};
  LookUpToPlanes({list.data(), sizeof(Code)}, places, kept, codes, flags, 1);
  for (size_t row = 0; row < BlocksFor(rows) * kBlockRows; ++row) {
    const bool is_kept =
        row < rows && list[places[row]] >= kept.first && list[places[row]] <= kept.last;
    ASSERT_EQ(CodeAt(flags, kBlockRows + row), is_kept);
    ASSERT_EQ(CodeAt(codes, kBlockRows + row), is_kept ? list[places[row]] - kept.first : 0);
  }
  for (const size_t untouched : {kBlockRows - 1, (blocks - 1) * kBlockRows})
    EXPECT_EQ(CodeAt(codes, untouched), (uint64_t{1} << width) - 1);
}

TEST_P(LookUps, WritesJustItsBlocksOfAnyWidth) {
  for (const size_t rows : {0, 1, 511, 512, 1300}) {
    CheckPlanes<uint8_t>(rows);
    CheckPlanes<uint16_t>(rows);
    CheckPlanes<uint32_t>(rows);
    CheckPlanes<uint64_t>(rows);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, LookUps, testing::ValuesIn(SupportedTargets()));

}  // namespace
}  // namespace circa
