#include "runtime/aggregate/group_index.h"

#include <algorithm>
#include <array>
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
// How many keys ahead their buckets are fetched. Memory answers after about as many.
constexpr size_t kLookAhead = 96;

void CheckGroupCount(size_t groups) {
  if (groups > kMostGroups) throw Error("the query has more than 2^30 groups. Group more coarsely");
}

struct Address {
  uint32_t bucket;  // where the search starts
  uint32_t check;
};

Address AddressOf(uint64_t word, size_t buckets) {
  const uint64_t hash = Mix(word);
  return {static_cast<uint32_t>(Below(hash, buckets)), static_cast<uint32_t>(hash) | 1};
}

// The address of each of at most a tile of words, and some more to look ahead at.
using Addresses = std::array<Address, kTileRows + kLookAhead>;

// Stands for the comparison of keys that are their own words.
constexpr auto kAlwaysSame = [](size_t /*key*/, size_t /*slot*/) { return true; };

using Hashes = std::array<int64_t, kTileRows>;

Hashes HashesOf(const std::string_view* keys, size_t count) {
  Hashes hashes;
  HashTexts({keys, count}, reinterpret_cast<uint64_t*>(hashes.data()));
  return hashes;
}

}  // namespace

[[gnu::always_inline]] inline uint32_t GroupIndex::Bucket::Guess(uint32_t check) const {
  Four found = (slots[0] & (checks[0] == check)) | (slots[1] & (checks[1] == check));
  found |= __builtin_shufflevector(found, found, 2, 3, 0, 1);
  return (found | __builtin_shufflevector(found, found, 1, 0, 3, 2))[0];
}

[[gnu::always_inline]] inline bool GroupIndex::Bucket::Has(uint32_t check) const {
  auto found = (checks[0] == check) | (checks[1] == check);
  found |= __builtin_shufflevector(found, found, 2, 3, 0, 1);
  return (found | __builtin_shufflevector(found, found, 1, 0, 3, 2))[0] != 0;
}

[[gnu::always_inline]] inline size_t GroupIndex::Bucket::Used() const {
  Four used = (checks[0] & 1) + (checks[1] & 1);
  used += __builtin_shufflevector(used, used, 2, 3, 0, 1);
  return (used + __builtin_shufflevector(used, used, 1, 0, 3, 2))[0];
}

void GroupIndex::MakeRoom(size_t count) {
  constexpr size_t kMostKeysPerBucket = 5;
  const size_t needed = words_.size() + count;
  PacedReserve(words_, needed);
  if (needed > buckets_.size() * kMostKeysPerBucket) Enlarge(needed);
  EnterRest();
}

void GroupIndex::Reserve(size_t keys) {
  PacedReserve(words_, keys);
  if (!texts_.empty()) PacedReserve(texts_, keys);
}

void GroupIndex::Enlarge(size_t keys) {
  CheckGroupCount(keys);
  const size_t buckets = std::max(keys * 2 / Bucket::kEntries + 1, buckets_.size() * 2);
  buckets_ = Buffer<Bucket>();
  PacedGrow(buckets_, buckets, Bucket{});
  unentered_ = words_.size();
}

[[gnu::always_inline]] inline void GroupIndex::Enter(size_t bucket, uint32_t check, size_t slot) {
  size_t used = 0;
  while ((used = buckets_[bucket].Used()) == Bucket::kEntries)
    bucket = bucket + 1 < buckets_.size() ? bucket + 1 : 0;
  reinterpret_cast<uint32_t*>(buckets_[bucket].checks.data())[used] = check;
  reinterpret_cast<uint32_t*>(buckets_[bucket].slots.data())[used] = static_cast<uint32_t>(slot);
}

void GroupIndex::EnterRest() {
  const size_t first = words_.size() - unentered_;
  PacedRuns(std::exchange(unentered_, 0), [&](size_t begin, size_t end) {
    static_assert(kPace <= kTileRows);
    Addresses addresses;
    for (size_t i = begin; i < end; ++i)
      addresses[i - begin] = AddressOf(words_[first + i], buckets_.size());
    std::fill_n(&addresses[end - begin], kLookAhead, Address{});
    for (size_t i = 0; i < end - begin; ++i) {
      __builtin_prefetch(&buckets_[addresses[i + kLookAhead].bucket], 1);
      Enter(addresses[i].bucket, addresses[i].check, first + begin + i);
    }
  });
}

// A search is a chain of up to four loads that may miss the cache: the bucket, the word, the text's
// address and its bytes. So each link has a pass over all keys, with no branch to mispredict. Only
// the keys that are not in their first bucket are then searched for one by one.
template <typename Slot, typename Same, typename Absent>
void GroupIndex::Probe(const int64_t* words, size_t count, Slot* slots, const Same& same,
                       const Absent& absent) const {
  constexpr bool kHasTexts = !std::is_same_v<const Same, decltype(kAlwaysSame)>;
  if (buckets_.empty()) return static_cast<void>(std::fill_n(slots, count, 0));
  const Bucket* buckets = buckets_.data();
  const size_t bucket_count = buckets_.size();
  Addresses addresses;
  for (size_t i = 0; i < count; ++i) addresses[i] = AddressOf(words[i], bucket_count);
  const auto search = [&](size_t i) __attribute__((always_inline)) -> uint32_t {
    const uint32_t check = addresses[i].check;
    for (size_t at = addresses[i].bucket;; at = at + 1 < bucket_count ? at + 1 : 0) {
      const Bucket& bucket = buckets[at];
      for (size_t k = bucket.Has(check) ? 0 : Bucket::kEntries; k < Bucket::kEntries; ++k) {
        const uint32_t slot = bucket.slots[k / 4][k % 4];
        if (bucket.checks[k / 4][k % 4] == check &&
            words_[slot] == static_cast<uint64_t>(words[i]) && same(i, slot))
          return slot;
      }
      if (bucket.checks[1][3] == 0) return absent(i, at, check);
    }
  };
  std::fill_n(&addresses[count], kLookAhead, Address{});
  const bool is_large = words_.size() >= kTileRows;
  for (size_t i = 0; is_large && i < std::min(count, kLookAhead); ++i)
    __builtin_prefetch(&buckets[addresses[i].bucket]);

  // Few enough keys at a time that their buckets stay in the first-level cache.
  constexpr size_t kRun = 256;
  for (size_t first = 0; first < count; first += kRun) {
    if (words_.empty()) {
      // Nothing can be guessed yet.
      for (size_t i = first; i < std::min(count, first + kRun); ++i) slots[i] = search(i);
      continue;
    }
    const size_t size = std::min(kRun, count - first);
    const uint64_t* known = words_.data();
    const auto last = static_cast<uint32_t>(words_.size() - 1);
    std::array<uint32_t, kRun> guesses;
    for (size_t i = 0; i < size; ++i) {
      const Address address = addresses[first + i];
      guesses[i] = std::min(buckets[address.bucket].Guess(address.check), last);
      if (!is_large) continue;
      __builtin_prefetch(&buckets[addresses[first + i + kLookAhead].bucket]);
      __builtin_prefetch(known + guesses[i]);
      if (kHasTexts) __builtin_prefetch(&texts_[guesses[i]]);
    }

    std::array<uint16_t, kRun> missed;
    std::array<uint16_t, kRun> hit;
    size_t misses = 0;
    for (size_t i = 0; i < size; ++i) {
      missed[misses] = static_cast<uint16_t>(i);
      if (kHasTexts) hit[i - misses] = static_cast<uint16_t>(i);
      misses += known[guesses[i]] == static_cast<uint64_t>(words[first + i]) ? 0 : 1;
      if (!kHasTexts || !is_large) continue;
      const std::string_view coming = texts_[guesses[i]];
      __builtin_prefetch(coming.data());
      __builtin_prefetch(coming.data() + coming.size());
    }
    const auto is_same = [&](size_t i) { return same(first + i, guesses[i]); };
    if (kHasTexts && !std::ranges::all_of(std::span(hit).first(size - misses), is_same))
      std::iota(missed.begin(), missed.begin() + (misses = size), 0);

    for (const size_t i : std::span(missed).first(misses)) guesses[i] = search(first + i);
    std::copy_n(guesses.begin(), size, slots + first);  // last, since they may be the words
  }
}

[[gnu::always_inline]] inline size_t GroupIndex::Insert(uint64_t word, size_t bucket,
                                                        uint32_t check) {
  Enter(bucket, check, words_.size());
  words_.push_back(word);
  return words_.size() - 1;
}

const int64_t* GroupIndex::Find(const int64_t* keys, size_t count, int64_t* slots) {
  if (is_dense()) return keys;
  MakeRoom(count);
  Probe(keys, count, slots, kAlwaysSame,
        [&](size_t i, size_t bucket, uint32_t check) { return Insert(keys[i], bucket, check); });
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
      [&](size_t i, size_t bucket, uint32_t check) {
        texts_.push_back(arena.Copy(keys[i]));
        return Insert(hashes[i], bucket, check);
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
