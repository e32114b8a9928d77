// Runs the fuzz targets without libFuzzer.
#include <gtest/gtest.h>

#include "base/random.h"
#include "tests/fuzz/tables.h"
#include "tests/fuzz/targets.h"

namespace circa::fuzz {
namespace {

namespace fs = std::filesystem;

class Replay : public testing::TestWithParam<Target> {};

TEST_P(Replay, SeedsAreAccepted) {
  const std::vector<std::string> seeds = GetParam().seeds();
  for (size_t i = 0; i < seeds.size(); ++i) EXPECT_TRUE(GetParam().run(seeds[i])) << "seed " << i;
}

TEST_P(Replay, ChangedSeedsAreRefusedOrUsable) {
  constexpr int kTrials = 300;
  const std::vector<std::string> seeds = GetParam().seeds();
  int accepted = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string input = seeds[trial % seeds.size()];
    const uint64_t random = RandomAt(1, trial);
    input[Below(random, input.size())] ^= static_cast<char>(1 << random % 8);
    EXPECT_NO_THROW(accepted += GetParam().run(input) ? 1 : 0) << "trial " << trial;
  }
  // Checksums that the target failed to mend would refuse them all.
  EXPECT_GT(accepted, kTrials / 20);
  EXPECT_LT(accepted, kTrials);
}

TEST_P(Replay, InputsThatOnceFailedDoNot) {
  for (const fs::path& path : fs::directory_iterator(INPUTS)) {
    if (!path.filename().string().starts_with(GetParam().name)) continue;
    EXPECT_NO_THROW(GetParam().run(ReadFile(path))) << path;
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Replay, testing::ValuesIn(kTargets),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace
}  // namespace circa::fuzz
