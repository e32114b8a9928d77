#include "kernels/find_text.h"

#include <algorithm>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/find_text.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {

// Searches all rows as one text. The other bytes are compared only near a place where three match.
void Find(const char* bytes, const uint32_t* offsets, size_t rows, std::string_view needle,
          Mask& out) {
  constexpr size_t kMostProbes = 16;
  const hn::ScalableTag<uint8_t> d;
  const auto* text = reinterpret_cast<const uint8_t*>(bytes);
  const size_t size = needle.size();
  const size_t end = offsets[rows];
  const auto front = hn::Set(d, static_cast<uint8_t>(needle.front()));
  const auto middle = hn::Set(d, static_cast<uint8_t>(needle[size / 2]));
  const auto back = hn::Set(d, static_cast<uint8_t>(needle.back()));
  out.Clear(BlocksFor(rows));
  size_t row = 0;
  for (size_t place = offsets[0]; place + size <= end; place += hn::Lanes(d)) {
    const auto is = [&](size_t i, auto byte)
                        HWY_ATTR { return hn::Eq(hn::LoadU(d, text + place + i), byte); };
    auto likely = hn::And(hn::And(is(0, front), is(size / 2, middle)), is(size - 1, back));
    if (HWY_LIKELY(hn::AllFalse(d, likely))) continue;
    for (size_t i = 1; i < std::min(size - 1, kMostProbes); ++i)
      likely = hn::And(likely, is(i, hn::Set(d, static_cast<uint8_t>(needle[i]))));
    uint64_t hits = 0;
    hn::StoreMaskBits(d, likely, reinterpret_cast<uint8_t*>(&hits));
    for (; hits != 0; hits &= hits - 1) {
      const size_t start = place + std::countr_zero(hits);
      if (start + size > end ||
          (size > kMostProbes && std::memcmp(text + start, needle.data(), size) != 0)) {
        continue;
      }
      const auto reaches = [&](size_t ahead) {
        return offsets[std::min(row + ahead, rows)] <= start;
      };
      while (reaches(64)) row += 64;
      for (size_t ahead = 32; ahead > 0; ahead /= 2) row += ahead & -size_t{reaches(ahead)};
      out.words[row / 64] |= uint64_t{start + size <= offsets[row + 1]} << (row % 64);
    }
  }
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(Find);

void FindText(const char* bytes, const uint32_t* offsets, size_t rows, std::string_view needle,
              Mask& out) {
  HWY_DYNAMIC_DISPATCH(Find)(bytes, offsets, rows, needle, out);
}

}  // namespace circa
#endif
