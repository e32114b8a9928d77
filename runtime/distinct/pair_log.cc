#include "runtime/distinct/pair_log.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/paced.h"
#include "base/random.h"
#include "kernels/planes.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

constexpr int kPartBits = 7;
constexpr size_t kParts = size_t{1} << kPartBits;
// A log with more different pairs than this is split.
constexpr size_t kMostInOnePart = 1 << 14;
constexpr size_t kFewestDue = 1 << 13;
constexpr size_t kGrowth = 4;

size_t PartOf(uint64_t word) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  return ((word ^ (word >> 32)) * kOdd) >> (64 - kPartBits);
}

// There are more parts than the hardware's own prefetcher follows.
template <typename T>
[[gnu::always_inline]] inline void Push(Buffer<T>& column, T value) {
  column.push_back(value);
  __builtin_prefetch(&column.back() + kCacheLine / sizeof(T), 1);
}

}  // namespace

std::string_view PairLog::Part::Text(size_t pair) const {
  const uint64_t begin = pair == 0 ? 0 : ends[pair - 1];
  return {bytes.data() + begin, ends[pair] - begin};
}

// An entry of the table has a part of the hash above the pair's place plus one.
template <bool kHasSlots, bool kHasTexts>
size_t PairLog::Part::FindFirsts(Buffer<uint32_t>& table, uint32_t* firsts) const {
  const size_t count = words.size();
  const int place_bits = static_cast<int>(std::bit_width(count));
  const auto places = static_cast<uint32_t>((uint64_t{1} << place_bits) - 1);
  const int shift = 64 - std::countr_zero(table.size());
  const size_t last = table.size() - 1;
  uint32_t* entries = table.data();
  constexpr size_t kAhead = 16;
  std::array<uint64_t, kPace> hashes;
  size_t found = 0;
  PacedRuns(count, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i)
      hashes[i - begin] = Mix(kHasSlots ? words[i] + Mix(slots[i]) : words[i]);
    for (size_t i = begin; i < end; ++i) {
      if (i + kAhead < end) __builtin_prefetch(entries + (hashes[i + kAhead - begin] >> shift), 1);
      const uint64_t hash = hashes[i - begin];
      const uint32_t check = static_cast<uint32_t>(hash) & ~places;
      for (size_t at = hash >> shift;; at = (at + 1) & last) {
        const uint32_t entry = entries[at];
        if (entry == 0) {
          entries[at] = check | static_cast<uint32_t>(i + 1);
          firsts[found++] = static_cast<uint32_t>(i);
          break;
        }
        const size_t other = (entry & places) - 1;
        if ((entry & ~places) == check && words[other] == words[i] &&
            (!kHasSlots || slots[other] == slots[i]) && (!kHasTexts || Text(other) == Text(i)))
          break;
      }
    }
  });
  return found;
}

std::span<const uint32_t> PairLog::Part::Firsts(Scratch& scratch) const {
  scratch.table.clear();
  PacedGrow(scratch.table, std::bit_ceil(2 * words.size() + 2), 0);
  PacedGrow(scratch.firsts, words.size());
  const auto find =
      slots.empty()
          ? (ends.empty() ? &Part::FindFirsts<false, false> : &Part::FindFirsts<false, true>)
          : (ends.empty() ? &Part::FindFirsts<true, false> : &Part::FindFirsts<true, true>);
  return {scratch.firsts.data(), (this->*find)(scratch.table, scratch.firsts.data())};
}

void PairLog::Part::DropRepeats(Scratch& scratch) {
  const std::span<const uint32_t> firsts = Firsts(scratch);
  const auto keep = [&](auto& column) {
    if (column.empty()) return;
    PacedFor(firsts.size(), [&](size_t i) { column[i] = column[firsts[i]]; });
    column.resize(firsts.size());
  };
  keep(words);
  keep(slots);
  due = std::max(kFewestDue, kGrowth * firsts.size());
  if (ends.empty()) return;
  // A text's start is the end of the one before it, which has either stayed or not been written
  // yet.
  size_t used = 0;
  PacedFor(firsts.size(), [&](size_t i) {
    const std::string_view text = Text(firsts[i]);
    if (!text.empty()) std::memmove(bytes.data() + used, text.data(), text.size());
    ends[i] = used += text.size();
  });
  ends.resize(firsts.size());
  bytes.resize(used);
}

void PairLog::Part::PushAll(const Part& other, std::span<const uint32_t> renumbered) {
  PacedAppend(words, other.words);
  PacedReserve(slots, slots.size() + other.slots.size());
  PacedForEach(other.slots, [&](uint32_t slot) { slots.push_back(renumbered[slot]); });
  PacedReserve(ends, ends.size() + other.ends.size());
  PacedForEach(other.ends, [&](uint64_t end) { ends.push_back(bytes.size() + end); });
  PacedAppend(bytes, other.bytes);
}

template <bool kHasSlots, bool kHasTexts>
void PairLog::Append(const Pairs& pairs) {
  const size_t last = parts_.size() - 1;
  Part* parts = parts_.data();
  for (size_t i = 0; i < pairs.count; ++i) {
    Part& part = parts[PartOf(pairs.words[i]) & last];
    Push(part.words, pairs.words[i]);
    if constexpr (kHasSlots) Push(part.slots, static_cast<uint32_t>(pairs.slots[i]));
    if constexpr (kHasTexts) {
      const std::string_view text = pairs.texts[i];
      const size_t begin = part.bytes.size();
      part.bytes.resize(begin + text.size());
      std::ranges::copy(text, part.bytes.data() + begin);
      __builtin_prefetch(part.bytes.data() + part.bytes.size() + kCacheLine, 1);
      Push(part.ends, part.bytes.size());
    }
  }
}

void PairLog::Add(const Pairs& pairs) {
  if (parts_.empty()) parts_.resize(1);
  Spend(pairs.count);
  if (pairs.slots == nullptr) {
    pairs.texts == nullptr ? Append<false, false>(pairs) : Append<false, true>(pairs);
  } else {
    pairs.texts == nullptr ? Append<true, false>(pairs) : Append<true, true>(pairs);
  }
  for (Part& part : parts_) {
    if (part.words.size() < std::max(part.due, kFewestDue)) continue;
    part.DropRepeats(scratch_);
    if (parts_.size() == 1 && part.words.size() > kMostInOnePart) return Split();
    const size_t room = part.due + kTileRows;
    if (pairs.texts != nullptr) PacedReserve(part.bytes, kGrowth * part.bytes.size());
    if (pairs.texts != nullptr) PacedReserve(part.ends, room);
    if (pairs.slots != nullptr) PacedReserve(part.slots, room);
    PacedReserve(part.words, room);
  }
}

void PairLog::AddPart(const Part& part, std::span<const uint32_t> renumbered) {
  std::vector<int64_t> slots;
  std::vector<std::string_view> texts;
  PacedRuns(part.words.size(), [&](size_t begin, size_t end) {
    slots.clear();
    texts.clear();
    for (size_t i = begin; i < end && !part.slots.empty(); ++i)
      slots.push_back(renumbered.empty() ? part.slots[i] : renumbered[part.slots[i]]);
    for (size_t i = begin; i < end && !part.ends.empty(); ++i) texts.push_back(part.Text(i));
    Add({part.words.data() + begin, slots.empty() ? nullptr : slots.data(),
         texts.empty() ? nullptr : texts.data(), end - begin});
  });
}

void PairLog::Split() {
  const std::vector<Part> whole = std::exchange(parts_, std::vector<Part>(kParts));
  for (const Part& part : whole) AddPart(part, {});
}

void PairLog::Merge(const PairLog& other, std::span<const uint32_t> slots) {
  if (other.parts_.empty()) return;
  if (other.parts_.size() == 1) return AddPart(other.parts_[0], slots);
  if (parts_.size() < kParts) Split();
  ForEachInParallel(kParts, [&](size_t i) {
    Scratch scratch;
    // Merging two logs leaves their repeats to Count, and merging many does not pile them up.
    if (parts_[i].words.size() > std::max(parts_[i].due, kFewestDue))
      parts_[i].DropRepeats(scratch);
    parts_[i].PushAll(other.parts_[i], slots);
  });
}

void PairLog::ForEach(const std::function<void(uint32_t slot, uint64_t word)>& visit) const {
  for (const Part& part : parts_) {
    PacedFor(part.words.size(),
             [&](size_t i) { visit(part.slots.empty() ? 0 : part.slots[i], part.words[i]); });
  }
}

std::vector<uint64_t> PairLog::Count(size_t slots) const {
  size_t pairs = 0;
  for (const Part& part : parts_) pairs += part.words.size();
  // Each share of the parts has counts of its own, which should not outweigh the pairs.
  const auto threads = static_cast<size_t>(tbb::this_task_arena::max_concurrency());
  const size_t shares = std::min({threads, StripesForRows(pairs), 2 + pairs / (slots + 1)});
  std::vector<std::vector<uint64_t>> counts(shares);
  ForEachInParallel(shares, [&](size_t share) {
    std::vector<uint64_t>& own = counts[share] = PacedZeros<uint64_t>(slots);
    Scratch scratch;
    for (size_t i = share; i < parts_.size(); i += shares) {
      const Part& part = parts_[i];
      const std::span<const uint32_t> firsts = part.Firsts(scratch);
      if (!part.slots.empty()) {
        PacedForEach(firsts, [&](uint32_t first) { ++own[part.slots[first]]; });
      } else if (!firsts.empty()) {
        own[0] += firsts.size();
      }
    }
  });
  for (size_t share = 1; share < shares; ++share)
    PacedFor(slots, [&](size_t slot) { counts[0][slot] += counts[share][slot]; });
  return std::move(counts[0]);
}

}  // namespace circa
