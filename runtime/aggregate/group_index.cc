#include "runtime/aggregate/group_index.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/paced.h"
#include "base/random.h"
#include "circa/error.h"
#include "kernels/planes.h"

namespace circa {
namespace {

constexpr size_t kMostGroups = size_t{1} << 30;
// How many keys ahead of the probe their entries are fetched.
constexpr size_t kLookAhead = 16;

uint32_t CheckOf(uint64_t word) { return static_cast<uint32_t>(Mix(word) >> 32); }

constexpr auto kAlwaysSame = [](size_t /*key*/, size_t /*slot*/) { return true; };

using Hashes = std::array<int64_t, kTileRows>;

Hashes HashesOf(const std::string_view* keys, size_t count) {
  Hashes hashes;
  for (size_t i = 0; i < count; ++i)
    hashes[i] = static_cast<int64_t>(XXH3_64bits(keys[i].data(), keys[i].size()));
  return hashes;
}

}  // namespace

void GroupIndex::MakeRoom(size_t count) {
  const size_t needed = words_.size() + count;
  PacedReserve(words_, needed);
  if (needed * 2 <= entries_.size()) return;
  if (needed > kMostGroups) throw Error("the query has more than 2^30 groups. Group more coarsely");
  const Buffer<Entry> old = std::exchange(entries_, {});
  PacedGrow(entries_, std::bit_ceil(std::max<size_t>(needed * 2, 16)), Entry{0, 0});
  shift_ = 32 - std::countr_zero(entries_.size());
  // The top of the hash picks the place, so this writes almost in order.
  PacedForEach(old, [&](const Entry& entry) {
    if (entry.slot_plus_one == 0) return;
    size_t place = entry.check >> shift_;
    while (entries_[place].slot_plus_one != 0) place = (place + 1) & (entries_.size() - 1);
    entries_[place] = entry;
  });
}

template <typename Slot, typename Same, typename Absent>
void GroupIndex::Probe(const int64_t* words, size_t count, Slot* slots, const Same& same,
                       const Absent& absent) const {
  if (entries_.empty()) return static_cast<void>(std::fill_n(slots, count, 0));
  const Entry* entries = entries_.data();
  const size_t last = entries_.size() - 1;
  std::array<uint32_t, kTileRows + 2 * kLookAhead> checks;
  for (size_t i = 0; i < count; ++i) checks[i] = CheckOf(words[i]);
  std::fill_n(&checks[count], 2 * kLookAhead, 0);
  const bool is_large = words_.size() > 8 * kTileRows;
  for (size_t i = 0; i < count; ++i) {
    if (is_large) {
      __builtin_prefetch(&entries[checks[i + 2 * kLookAhead] >> shift_]);
      __builtin_prefetch(words_.data() + entries[checks[i + kLookAhead] >> shift_].slot_plus_one);
    }
    const auto word = static_cast<uint64_t>(words[i]);
    for (size_t place = checks[i] >> shift_;; place = (place + 1) & last) {
      const Entry entry = entries[place];
      if (entry.slot_plus_one == 0) {
        slots[i] = static_cast<Slot>(absent(i, place, checks[i]));
        break;
      }
      if (entry.check == checks[i] && words_[entry.slot_plus_one - 1] == word &&
          same(i, entry.slot_plus_one - 1)) {
        slots[i] = entry.slot_plus_one - 1;
        break;
      }
    }
  }
}

size_t GroupIndex::Insert(uint64_t word, size_t place, uint32_t check) {
  words_.push_back(word);
  entries_[place] = {check, static_cast<uint32_t>(words_.size())};
  return words_.size() - 1;
}

const int64_t* GroupIndex::Find(const int64_t* keys, size_t count, int64_t* slots) {
  if (is_dense()) return keys;
  MakeRoom(count);
  Probe(keys, count, slots, kAlwaysSame,
        [&](size_t i, size_t place, uint32_t check) { return Insert(keys[i], place, check); });
  return slots;
}

void GroupIndex::Find(const std::string_view* keys, size_t count, int64_t* slots) {
  MakeRoom(count);
  PacedReserve(texts_, texts_.size() + count);
  const Hashes hashes = HashesOf(keys, count);
  Probe(
      hashes.data(), count, slots, [&](size_t i, size_t slot) { return keys[i] == texts_[slot]; },
      [&](size_t i, size_t place, uint32_t check) {
        texts_.push_back(arena_.Copy(keys[i]));
        return Insert(hashes[i], place, check);
      });
}

void GroupIndex::Locate(const int64_t* keys, size_t count, uint32_t* slots) const {
  Probe(keys, count, slots, kAlwaysSame, [&](size_t, size_t, uint32_t) { return size(); });
}

void GroupIndex::Locate(const std::string_view* keys, size_t count, uint32_t* slots) const {
  Probe(
      HashesOf(keys, count).data(), count, slots,
      [&](size_t i, size_t slot) { return keys[i] == texts_[slot]; },
      [&](size_t, size_t, uint32_t) { return size(); });
}

}  // namespace circa
