#include "kernels/pick_keys.h"

#include <bit>
#include <cstring>

#include "base/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pick_keys.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

// The hardware's own prefetcher stops at the end of each small page.
constexpr size_t kBytesAhead = 2048;

template <typename Key>
HWY_INLINE hn::Vec<Words> LoadKeys(const char* keys) {
  const hn::Rebind<Key, Integers> d;
  const hn::Repartition<uint8_t, decltype(d)> bytes;
  hn::Vec<decltype(d)> loaded;
  if constexpr (HWY_TARGET == HWY_SCALAR) {
    std::memcpy(&loaded, keys, sizeof(loaded));
  } else {
    loaded = hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(keys)));
  }
  if constexpr (sizeof(Key) == 8) {
    return hn::BitCast(Words(), loaded);
  } else {
    return hn::BitCast(Words(), hn::PromoteTo(Integers(), loaded));
  }
}

HWY_INLINE hn::Vec<Words> MixLanes(hn::Vec<Words> x) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<30>(x)), hn::Set(Words(), 0xbf58476d1ce4e5b9));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<27>(x)), hn::Set(Words(), 0x94d049bb133111eb));
  return hn::Xor(x, hn::ShiftRight<31>(x));
}

template <typename Key>
size_t PickAmong(const char* keys, size_t count, uint64_t salt, uint64_t limit, int64_t first,
                 int64_t* picked) {
  const Words d;
  size_t listed = 0;
  size_t row = 0;
  for (; row + 64 <= count; row += 64) {
    const char* block = keys + row * sizeof(Key);
    for (size_t i = 0; i < sizeof(Key); ++i) __builtin_prefetch(block + kBytesAhead + i * 64);
    uint64_t dropped = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < 64; i += kLanes) {
      const auto hash = MixLanes(hn::Xor(LoadKeys<Key>(block + i * sizeof(Key)), hn::Set(d, salt)));
      uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Gt(hash, hn::Set(d, limit)), reinterpret_cast<uint8_t*>(&bits));
      dropped |= bits << i;
    }
    // At low rates most blocks have at most three, which are listed without a branch.
    uint64_t kept = ~dropped;
    const auto list_one = [&] {
      picked[listed] = first + static_cast<int64_t>(row) + std::countr_zero(kept);
      listed += kept != 0 ? 1 : 0;
      kept &= kept - 1;
    };
    for (int i = 0; i < 3; ++i) list_one();
    while (kept != 0) list_one();
  }
  for (; row < count; ++row) {
    Key key;
    std::memcpy(&key, keys + row * sizeof(Key), sizeof(Key));
    picked[listed] = first + static_cast<int64_t>(row);
    listed += Mix(static_cast<uint64_t>(int64_t{key}) ^ salt) <= limit ? 1 : 0;
  }
  return listed;
}

}  // namespace

size_t Pick(const void* keys, size_t bytes, size_t count, uint64_t salt, uint64_t limit,
            int64_t first, int64_t* picked) {
  const auto pick = bytes == 4 ? PickAmong<int32_t> : PickAmong<int64_t>;
  return pick(static_cast<const char*>(keys), count, salt, limit, first, picked);
}

void Hash(const int64_t* keys, size_t count, uint64_t salt, uint64_t* hashes) {
  const Words d;
  size_t row = 0;
  for (; row + kLanes <= count; row += kLanes) {
    const auto words = hn::BitCast(d, hn::LoadU(Integers(), keys + row));
    hn::StoreU(MixLanes(hn::Xor(words, hn::Set(d, salt))), d, hashes + row);
  }
  for (; row < count; ++row) hashes[row] = Mix(static_cast<uint64_t>(keys[row]) ^ salt);
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(Pick);
HWY_EXPORT(Hash);

void HashKeys(const int64_t* keys, size_t count, uint64_t salt, uint64_t* hashes) {
  HWY_DYNAMIC_DISPATCH(Hash)(keys, count, salt, hashes);
}

size_t PickKeys(const void* keys, size_t bytes, size_t count, uint64_t salt, uint64_t limit,
                int64_t first, int64_t* picked) {
  return HWY_DYNAMIC_DISPATCH(Pick)(keys, bytes, count, salt, limit, first, picked);
}

}  // namespace circa
#endif
