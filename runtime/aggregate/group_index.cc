#include "runtime/aggregate/group_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <type_traits>

#include "base/paced.h"
#include "base/parallel.h"
#include "base/parallel_copy.h"
#include "base/random.h"
#include "circa/error.h"
#include "kernels/hash_texts.h"
#include "kernels/planes.h"

namespace circa {
namespace {

constexpr size_t kMostGroups = size_t{1} << 30;
// How many keys ahead of the probe their entries are fetched.
constexpr size_t kLookAhead = 32;

void CheckGroupCount(size_t groups) {
  if (groups > kMostGroups) throw Error("the query has more than 2^30 groups. Group more coarsely");
}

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
  if (needed * 2 > entries_.size()) Enlarge(needed);
  const size_t first = words_.size() - unentered_;
  PacedRuns(std::exchange(unentered_, 0), [&](size_t begin, size_t end) {
    std::array<Entry, kPace> added;
    for (size_t i = begin; i < end; ++i) {
      added[i - begin] = {CheckOf(words_[first + i]), static_cast<uint32_t>(first + i + 1)};
      __builtin_prefetch(&entries_[added[i - begin].check >> shift_], 1, 2);
    }
    Enter(std::span(added).first(end - begin));
  });
}

void GroupIndex::Reserve(size_t keys) {
  PacedReserve(words_, keys);
  if (!texts_.empty()) PacedReserve(texts_, keys);
}

void GroupIndex::Enlarge(size_t keys) {
  CheckGroupCount(keys);
  const Buffer<Entry> old = std::exchange(entries_, {});
  PacedGrow(entries_, std::bit_ceil(std::max<size_t>(keys * 2, 16)), Entry{0, 0});
  shift_ = 32 - std::countr_zero(entries_.size());
  // The top of the hash picks the place, so this writes almost in order.
  PacedRuns(old.size(), [&](size_t begin, size_t end) {
    std::array<Entry, kPace> used;
    size_t held = 0;
    for (size_t i = begin; i < end; ++i) {
      used[held] = old[i];
      held += old[i].slot_plus_one != 0 ? 1 : 0;
    }
    Enter(std::span(used).first(held));
  });
}

void GroupIndex::Enter(std::span<const Entry> added) {
  Entry* entries = entries_.data();
  const size_t last = entries_.size() - 1;
  for (const int shift = shift_; const Entry entry : added) {
    size_t place = entry.check >> shift;
    place = (place + (entries[place].slot_plus_one != 0 ? 1 : 0)) & last;
    while (entries[place].slot_plus_one != 0) place = (place + 1) & last;
    entries[place] = entry;
  }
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

  // Few enough keys at a time that their entries stay in the first-level cache.
  constexpr size_t kRun = 256;
  for (size_t first = 0; first < count; first += kRun) {
    const size_t size = std::min(kRun, count - first);
    const uint64_t* known = words_.data();
    std::array<uint32_t, kRun> guesses;  // slots, or 0 without a guess
    for (size_t i = 0; i < size; ++i) {
      __builtin_prefetch(&entries[checks[first + i + kLookAhead] >> shift]);
      const uint32_t check = checks[first + i];
      const auto slot_at = [&](size_t place) {
        const Entry entry = entries[place & last];
        return entry.slot_plus_one & -static_cast<uint32_t>(entry.check == check);
      };
      guesses[i] = std::max({slot_at(check >> shift), slot_at((check >> shift) + 1), 1U}) - 1;
      __builtin_prefetch(known + guesses[i]);
      if (kHasTexts) __builtin_prefetch(&texts_[guesses[i]]);
    }

    std::array<uint16_t, kRun> missed;
    size_t misses = 0;
    for (size_t i = 0; kHasTexts && i < size; ++i) {
      const std::string_view coming = texts_[guesses[i]];
      __builtin_prefetch(coming.data());
      __builtin_prefetch(coming.data() + coming.size());
    }
    for (size_t i = 0; i < size; ++i) {
      const bool is_found = known[guesses[i]] == static_cast<uint64_t>(words[first + i]) &&
                            same(first + i, guesses[i]);
      missed[misses] = static_cast<uint16_t>(i);
      misses += is_found ? 0 : 1;
    }

    for (const size_t i : std::span(missed).first(misses)) guesses[i] = search(first + i);
    std::copy_n(guesses.begin(), size, slots + first);  // last, since they may be the words
  }
}

[[gnu::always_inline]] inline size_t GroupIndex::Insert(uint64_t word, size_t place,
                                                        uint32_t check) {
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
  if (arenas_.empty()) arenas_.push_back(std::make_shared<TextArena>());
  TextArena& arena = *arenas_.front();
  const Hashes hashes = HashesOf(keys, count);
  Probe(
      hashes.data(), count, slots,
      [&](size_t i, size_t slot) { return SameText(keys[i], texts_[slot]); },
      [&](size_t i, size_t place, uint32_t check) {
        texts_.push_back(arena.Copy(keys[i]));
        return Insert(hashes[i], place, check);
      });
}

void GroupIndex::Locate(const int64_t* keys, size_t count, uint32_t* slots) const {
  Probe(keys, count, slots, kAlwaysSame, [&](size_t, size_t, uint32_t) { return size(); });
}

void GroupIndex::Locate(const std::string_view* keys, size_t count, uint32_t* slots) const {
  Probe(
      HashesOf(keys, count).data(), count, slots,
      [&](size_t i, size_t slot) { return SameText(keys[i], texts_[slot]); },
      [&](size_t, size_t, uint32_t) { return size(); });
}

Buffer<uint32_t> GroupIndex::Absorb(const GroupIndex& other) {
  MakeRoom(0);
  const size_t known = size();
  const bool has_texts = !other.texts_.empty();
  Buffer<uint32_t> slots(other.size());
  const size_t batches = (slots.size() + kTileRows - 1) / kTileRows;
  const auto batch_of = [&](size_t batch) {
    const std::span rest = std::span(slots).subspan(batch * kTileRows);
    Spend(kTileRows);
    return rest.first(std::min(kTileRows, rest.size()));
  };
  std::vector<size_t> starts(batches + 1, known);  // of each batch's new slots
  ParallelFor(batches, [&](size_t batch) {
    const std::span found = batch_of(batch);
    const size_t first = batch * kTileRows;
    const auto* words = reinterpret_cast<const int64_t*>(&other.words_[first]);
    const auto same = [&](size_t i, size_t slot) {
      return SameText(other.texts_[first + i], texts_[slot]);
    };
    const auto absent = [&](size_t, size_t, uint32_t) { return known; };
    has_texts ? Probe(words, found.size(), found.data(), same, absent)
              : Probe(words, found.size(), found.data(), kAlwaysSame, absent);
    starts[batch + 1] = std::ranges::count(found, known);
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  CheckGroupCount(starts.back());
  unentered_ = starts.back() - known;
  GrowInParallel(words_, starts.back());
  if (has_texts) {
    GrowInParallel(texts_, starts.back());
    if (arenas_.empty()) arenas_.push_back(std::make_shared<TextArena>());
    arenas_.insert(arenas_.end(), other.arenas_.begin(), other.arenas_.end());
  }
  ParallelFor(batches, [&](size_t batch) {
    size_t next = starts[batch];
    for (size_t from = batch * kTileRows; uint32_t& slot : batch_of(batch)) {
      if (slot == known) {
        words_[next] = other.words_[from];
        if (has_texts) texts_[next] = other.texts_[from];
        slot = static_cast<uint32_t>(next++);
      }
      ++from;
    }
  });
  return slots;
}

}  // namespace circa
