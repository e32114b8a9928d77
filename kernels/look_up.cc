#include "kernels/look_up.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/look_up.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/to_planes-inl.h"

// Loads stay scalar, since gathers are no faster. The compiler vectorises the loops around them.
HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

uint32_t CountRunsOn(RankedSet::Run* runs, size_t count, uint32_t before) {
  for (size_t i = 0; i < count; ++i) {
    runs[i].before = before;
    before += std::popcount(runs[i].present);
  }
  return before;
}

void RankOffsets(const RankedSet& set, uint32_t* HWY_RESTRICT keys, size_t count) {
  const auto [runs, range, size] = set;
  for (size_t i = 0; i < count; ++i) keys[i] = HWY_MIN(keys[i], range);
  if (runs == nullptr) return;
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) {
    const RankedSet::Run run = runs[keys[i] / 32];
    // The key's own bit becomes the sign.
    const uint32_t up_to = run.present << (~keys[i] % 32);
    const uint32_t absent = (up_to >> 31) - 1;
    keys[i] = ((run.before + std::popcount(up_to) - 1) & ~absent) | (size & absent);
  }
}

void RankWords(const RankedSet& set, const uint64_t* HWY_RESTRICT keys, size_t count,
               uint64_t least, uint32_t* HWY_RESTRICT ranks) {
  const uint64_t range = set.range;
  for (size_t i = 0; i < count; ++i)
    ranks[i] = static_cast<uint32_t>(HWY_MIN(keys[i] - least, range));
  RankOffsets(set, ranks, count);
}

template <typename Code>
void LookUp(const void* data, const uint32_t* places, size_t count, CodeRange kept,
            const PlaneView& codes, const PlaneView& flags, size_t block) {
  const auto* HWY_RESTRICT list = static_cast<const Code*>(data);
  const auto least = static_cast<Code>(kept.first);
  const auto max_code = static_cast<Code>(kept.last - kept.first);
  for (size_t first = 0; first < count; first += kBlockRows, ++block) {
    const size_t rows = HWY_MIN(kBlockRows, count - first);
    HWY_ALIGN Code found[kBlockRows];
    HWY_ALIGN uint8_t is_kept[kBlockRows];
    if (list == nullptr) {
      std::copy_n(places + first, rows, found);
    } else {
#pragma GCC unroll 8
      for (size_t i = 0; i < rows; ++i) found[i] = list[places[first + i]];
    }
    for (size_t i = 0; i < rows; ++i) {
      const auto code = static_cast<Code>(found[i] - least);
      is_kept[i] = code <= max_code ? 1 : 0;
      found[i] = code <= max_code ? code : 0;
    }
    std::fill(found + rows, found + kBlockRows, 0);
    std::fill(is_kept + rows, is_kept + kBlockRows, 0);
    WriteBlock(found, codes, block);
    WriteBlock(is_kept, flags, block);
  }
}

void LookUpOn(CodeList list, const uint32_t* places, size_t count, CodeRange kept,
              const PlaneView& codes, const PlaneView& flags, size_t block) {
  if (list.bytes == 1) return LookUp<uint8_t>(list.data, places, count, kept, codes, flags, block);
  if (list.bytes == 2) return LookUp<uint16_t>(list.data, places, count, kept, codes, flags, block);
  if (list.bytes == 4) return LookUp<uint32_t>(list.data, places, count, kept, codes, flags, block);
  LookUp<uint64_t>(list.data, places, count, kept, codes, flags, block);
}

}  // namespace
}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(CountRunsOn);
HWY_EXPORT(RankOffsets);
HWY_EXPORT(RankWords);
HWY_EXPORT(LookUpOn);

uint32_t CountRuns(std::span<RankedSet::Run> runs, uint32_t before) {
  return HWY_DYNAMIC_DISPATCH(CountRunsOn)(runs.data(), runs.size(), before);
}

void RankKeys(const RankedSet& set, std::span<const uint64_t> keys, uint64_t least,
              uint32_t* ranks) {
  HWY_DYNAMIC_DISPATCH(RankWords)(set, keys.data(), keys.size(), least, ranks);
}

void RankKeys(const RankedSet& set, std::span<uint32_t> keys_to_ranks) {
  HWY_DYNAMIC_DISPATCH(RankOffsets)(set, keys_to_ranks.data(), keys_to_ranks.size());
}

void LookUpToPlanes(CodeList list, std::span<const uint32_t> places, CodeRange kept,
                    const PlaneView& codes, const PlaneView& flags, size_t first_block) {
  HWY_DYNAMIC_DISPATCH(LookUpOn)(list, places.data(), places.size(), kept, codes, flags,
                                 first_block);
}

}  // namespace circa
#endif
