// Ranked keys keep their bitmap, kRuns. The others lie back to back in kBytes, at kStarts unless
// each is one word, and kSlots is a hash table of their entries with linear probing.
#include "runtime/seek/layer_keys.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "base/paced.h"
#include "runtime/aggregate/key_bytes.h"

namespace circa {
namespace {

std::string_view BytesOf(const uint64_t& word) {
  return {reinterpret_cast<const char*>(&word), sizeof(word)};
}

size_t FirstSlot(std::string_view key, size_t slots) {
  return static_cast<size_t>(UInt128{XXH3_64bits(key.data(), key.size())} * slots >> 64);
}

size_t NextSlot(size_t slot, size_t slots) { return slot + 1 == slots ? 0 : slot + 1; }

void Expect(const Arrays& arrays, bool holds) {
  if (!holds)
    RefuseDamagedFile(arrays.verifier().file().path(), "its keys are not those of its index");
}

}  // namespace

std::vector<uint64_t> LayerKeys::SizesFor(const KeySet& keys) {
  std::vector<uint64_t> sizes(kArrays);
  sizes[kShape] = sizeof(Shape);
  sizes[kParts] = std::span(keys.packing().parts).size_bytes();
  sizes[kRuns] = keys.runs().size_bytes();
  if (keys.is_ranked()) return sizes;
  const uint64_t count = keys.size();
  sizes[kSlots] = (2 * count + 1) * sizeof(uint32_t);
  if (keys.is_packed()) {
    sizes[kBytes] = count * sizeof(uint64_t);
  } else {
    sizes[kStarts] = (count + 1) * sizeof(uint64_t);
    PacedFor(count, [&](size_t entry) { sizes[kBytes] += keys.hashed().BytesKey(entry).size(); });
  }
  return sizes;
}

void LayerKeys::Write(const KeySet& keys, Arrays& arrays) {
  arrays.Fill<Shape>(kShape)[0] = {keys.packing().count, keys.size(), keys.is_packed(),
                                   keys.is_ranked()};
  std::ranges::copy(keys.packing().parts, arrays.Fill<KeyPacking::Part>(kParts).begin());
  std::ranges::copy(keys.runs(), arrays.Fill<RankedSet::Run>(kRuns).begin());
  if (keys.is_ranked()) return;
  const std::span slots = arrays.Fill<uint32_t>(kSlots);
  const std::span starts = arrays.Fill<uint64_t>(kStarts);
  char* bytes = arrays.Fill<char>(kBytes).data();
  PacedForEach(slots, [&](uint32_t& slot) { slot = keys.size(); });
  if (!keys.is_packed()) starts[0] = 0;
  uint64_t end = 0;
  // The slots of a run of keys are fetched while the next keys are hashed.
  std::array<size_t, kPace> first_slots;
  PacedRuns(keys.size(), [&](size_t first, size_t last) {
    for (size_t entry = first; entry < last; ++entry) {
      const uint64_t word = keys.hashed().PackedKey(entry);
      const std::string_view key = keys.is_packed() ? BytesOf(word) : keys.hashed().BytesKey(entry);
      end += key.copy(bytes + end, key.size());
      if (!keys.is_packed()) starts[entry + 1] = end;
      first_slots[entry - first] = FirstSlot(key, slots.size());
      __builtin_prefetch(&slots[first_slots[entry - first]]);
    }
    for (size_t entry = first; entry < last; ++entry) {
      size_t slot = first_slots[entry - first];
      while (slots[slot] != keys.size()) slot = NextSlot(slot, slots.size());
      slots[slot] = static_cast<uint32_t>(entry);
    }
  });
}

LayerKeys::LayerKeys(const Arrays& arrays) : arrays_(arrays), shape_(arrays.At<Shape>(kShape, 0)) {
  const std::vector<uint64_t>& sizes = arrays.sizes();
  const uint64_t count = shape_.size;
  if (shape_.is_ranked != 0 && shape_.is_packed != 0) {
    Expect(arrays, sizes[kRuns] == 0
                       ? count == shape_.packed_keys
                       : sizes[kRuns] / sizeof(RankedSet::Run) > shape_.packed_keys / 32);
  } else {
    Expect(arrays, sizes[kSlots] == (2 * count + 1) * sizeof(uint32_t) &&
                       (shape_.is_packed != 0 ? sizes[kBytes] == count * sizeof(uint64_t)
                                              : sizes[kStarts] == (count + 1) * sizeof(uint64_t)));
  }
  const std::span parts = arrays.Read<KeyPacking::Part>(kParts);
  packing_ = {{parts.begin(), parts.end()}, shape_.packed_keys};
}

void LayerKeys::Rank(std::span<const uint64_t> words, uint32_t* entries) const {
  RankedSet set{nullptr, static_cast<uint32_t>(packing_.count), size()};
  if (arrays_.sizes()[kRuns] > 0) {
    for (const uint64_t word : words) arrays_.At<RankedSet::Run>(kRuns, word / 32);
    set.runs = arrays_.Unverified<RankedSet::Run>(kRuns);
  }
  RankKeys(set, words, 0, entries);
}

uint32_t LayerKeys::FindHashed(std::string_view key) const {
  const size_t slots = arrays_.sizes()[kSlots] / sizeof(uint32_t);
  for (size_t slot = FirstSlot(key, slots);; slot = NextSlot(slot, slots)) {
    const uint32_t entry = arrays_.At<uint32_t>(kSlots, slot);
    if (entry == size()) return entry;
    uint64_t start = entry * sizeof(uint64_t);
    if (shape_.is_packed == 0) {
      const std::span ends = arrays_.Read<uint64_t>(kStarts, entry, 2);
      if (ends[1] - ends[0] != key.size()) continue;
      start = ends[0];
    }
    if (std::ranges::equal(arrays_.Read<char>(kBytes, start, key.size()), key)) return entry;
  }
}

void LayerKeys::Find(KeyColumns keys, size_t rows, uint32_t* entries) const {
  if (shape_.is_packed == 0) {
    KeyWriter writer;
    const std::string_view* bytes = BytesOfKeys(keys, rows, writer);
    for (size_t row = 0; row < rows; ++row) entries[row] = FindHashed(bytes[row]);
  } else {
    const auto packs = [](const Vector* key) { return PhysicalOf(key->type) == Physical::kInt64; };
    Expect(arrays_, keys.size() == packing_.parts.size() && std::ranges::all_of(keys, packs));
    std::array<uint64_t, kTileRows> words;
    packing_.Pack(keys, rows, words.data());
    if (shape_.is_ranked != 0) {
      Rank({words.data(), rows}, entries);
    } else {
      for (size_t row = 0; row < rows; ++row) entries[row] = FindHashed(BytesOf(words[row]));
    }
  }
  MissNullKeys(keys, {entries, rows}, size());
}

}  // namespace circa
