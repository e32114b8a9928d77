#include "runtime/aggregate/group_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <type_traits>

#include "base/paced.h"
#include "base/random.h"
#include "circa/error.h"
#include "kernels/hash_texts.h"
#include "kernels/planes.h"

namespace circa {
namespace {

constexpr size_t kMostGroups = size_t{1} << 30;
// How many keys ahead of the probe their entries are fetched.
constexpr size_t kLookAhead = 32;

uint32_t CheckOf(uint64_t word) { return static_cast<uint32_t>(Mix(word) >> 32); }

// Stands for the comparison of keys that are their own words.
constexpr auto kAlwaysSame = [](size_t /*key*/, size_t /*slot*/) { return true; };

using Hashes = std::array<int64_t, kTileRows>;

Hashes HashesOf(const std::string_view* keys, size_t count) {
  Hashes hashes;
  HashTexts({keys, count}, reinterpret_cast<uint64_t*>(hashes.data()));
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
  PacedRuns(old.size(), [&](size_t begin, size_t end) {
    std::array<Entry, kPace> used;
    size_t held = 0;
    for (size_t i = begin; i < end; ++i) {
      used[held] = old[i];
      held += old[i].slot_plus_one != 0 ? 1 : 0;
    }
    Entry* entries = entries_.data();
    const size_t last = entries_.size() - 1;
    for (const Entry entry : std::span(used).first(held)) {
      size_t place = entry.check >> shift_;
      place = (place + (entries[place].slot_plus_one != 0 ? 1 : 0)) & last;
      while (entries[place].slot_plus_one != 0) place = (place + 1) & last;
      entries[place] = entry;
    }
  });
}

// A search is a chain of up to four loads that may miss the cache: the entry, the word, the text's
// address and its bytes. So in a large index each link has a pass over all keys, with no branch to
// mispredict. Only the keys that are not in one of their first two entries are then searched for
// one by one.
template <typename Slot, typename Same, typename Absent>
void GroupIndex::Probe(const int64_t* words, size_t count, Slot* slots, const Same& same,
                       const Absent& absent) const {
  constexpr bool kHasTexts = !std::is_same_v<const Same, decltype(kAlwaysSame)>;
  if (entries_.empty()) return static_cast<void>(std::fill_n(slots, count, 0));
  const Entry* entries = entries_.data();
  const size_t last = entries_.size() - 1;
  const int shift = shift_;
  std::array<uint32_t, kTileRows + kLookAhead> checks;
  for (size_t i = 0; i < count; ++i) checks[i] = CheckOf(words[i]);
  const auto search = [&](size_t i) __attribute__((always_inline)) -> uint32_t {
    const auto word = static_cast<uint64_t>(words[i]);
    for (size_t place = checks[i] >> shift;; place = (place + 1) & last) {
      const Entry entry = entries[place];
      if (entry.slot_plus_one == 0) return absent(i, place, checks[i]);
      const uint32_t slot = entry.slot_plus_one - 1;
      if (entry.check == checks[i] && words_[slot] == word && same(i, slot)) return slot;
    }
  };
  if (words_.size() < kTileRows) {
    for (size_t i = 0; i < count; ++i) slots[i] = search(i);
    return;
  }
  std::fill_n(&checks[count], kLookAhead, 0);

  std::array<uint32_t, kTileRows + 2 * kLookAhead> guesses;  // slots, or 0 without a guess
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(&entries[checks[i + kLookAhead] >> shift]);
    const size_t place = checks[i] >> shift;
    const auto slot_at = [&](const Entry entry) {
      return entry.slot_plus_one & -static_cast<uint32_t>(entry.check == checks[i]);
    };
    guesses[i] = std::max({slot_at(entries[place]), slot_at(entries[(place + 1) & last]), 1U}) - 1;
  }
  std::fill_n(&guesses[count], 2 * kLookAhead, 0);

  std::array<uint16_t, kTileRows> missed;
  size_t misses = 0;
  const uint64_t* known = words_.data();
  for (size_t i = 0; i < count; ++i) {
    __builtin_prefetch(known + guesses[i + kLookAhead]);
    bool is_found = known[guesses[i]] == static_cast<uint64_t>(words[i]);
    if (kHasTexts) {
      __builtin_prefetch(&texts_[guesses[i + 2 * kLookAhead]]);
      const std::string_view coming = texts_[guesses[i + kLookAhead]];
      __builtin_prefetch(coming.data());
      __builtin_prefetch(coming.data() + coming.size());
      is_found = is_found && same(i, guesses[i]);
    }
    missed[misses] = static_cast<uint16_t>(i);
    misses += is_found ? 0 : 1;
  }

  for (const size_t i : std::span(missed).first(misses)) guesses[i] = search(i);
  std::copy_n(guesses.begin(), count, slots);  // last, since they may be the words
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
