#include "runtime/join/key_set.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>

#include "base/paced.h"
#include "base/parallel.h"
#include "runtime/aggregate/key_bytes.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

using Words = std::array<uint64_t, kTileRows>;

}  // namespace

// Reals are equal where their ordered bits are, once the zeros are one.
const std::string_view* BytesOfKeys(KeyColumns keys, size_t rows, KeyWriter& writer) {
  std::deque<Vector> bits;
  std::vector<const Vector*> columns(keys.begin(), keys.end());
  for (const Vector*& column : columns) {
    if (!IsReal(column->type)) continue;
    Vector& made = bits.emplace_back(kLaneType, rows);
    for (size_t row = 0; row < rows; ++row)
      made.integers[row] = static_cast<int64_t>(OrderedBits(column->reals[row] + 0.0));
    column = &made;
  }
  return writer.Write(columns, rows);
}

void MissNullKeys(KeyColumns keys, std::span<uint32_t> entries, uint32_t none) {
  for (const Vector* key : keys) {
    for (size_t row = 0; row < entries.size() && !key->valid.empty(); ++row)
      entries[row] = key->valid[row] != 0 ? entries[row] : none;
  }
}

KeySet::KeySet(std::span<const std::optional<IntegerRange>> ranges, uint64_t rows,
               uint64_t memory_limit) {
  for (const std::optional<IntegerRange>& range : ranges) {
    const UInt128 keys =
        range ? packing_.count * static_cast<UInt128>(range->hi - range->lo + 1) : 0;
    is_packed_ = is_packed_ && range && keys >> 63 == 0;
    if (!is_packed_) return;
    packing_.count = static_cast<uint64_t>(keys);
    packing_.parts.push_back(
        {static_cast<int64_t>(range->lo), static_cast<uint64_t>(range->hi - range->lo)});
  }
  // The bitmap then takes no more than a hash table would.
  constexpr uint64_t kMostKeysPerRow = 96;
  is_ranked_ = packing_.count < std::min<uint64_t>(kNone, (rows + 256) * kMostKeysPerRow);
  if (is_ranked_) parts_.resize(PartsWithTables(rows, bytes(), memory_limit));
}

size_t KeySet::bytes() const {
  constexpr size_t kHashedBytes = 32;
  if (is_ranked_) return size_ == packing_.count ? 0 : packing_.count / 32 * sizeof(RankedSet::Run);
  return hashed_.size() * (kHashedBytes + (is_packed_ ? 0 : sizeof(std::string_view))) +
         text_bytes_;
}

void KeyPacking::Pack(KeyColumns keys, size_t rows, uint64_t* __restrict packed) const {
  const uint64_t outside = count;
  if (keys.empty()) std::fill_n(packed, rows, 0);
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto [least, span] = parts[i];
    const auto* __restrict values = reinterpret_cast<const uint64_t*>(keys[i]->integers.data());
    const auto offset_of = [&, from = static_cast<uint64_t>(least)](size_t row) {
      return values[row] - from;
    };
    if (i == 0) {
      for (size_t row = 0; row < rows; ++row)
        packed[row] = offset_of(row) > span ? outside : offset_of(row);
      continue;
    }
    for (size_t row = 0; row < rows; ++row) {
      const bool is_out = offset_of(row) > span || packed[row] == outside;
      packed[row] = is_out ? outside : packed[row] * (span + 1) + offset_of(row);
    }
  }
}

void KeySet::Add(size_t part, KeyColumns keys, size_t rows, uint32_t* numbers) {
  Words words;
  auto* slots = reinterpret_cast<int64_t*>(words.data());
  if (is_packed_) {
    packing_.Pack(keys, rows, words.data());
    if (is_ranked_) {
      PacedGrow(parts_[part], packing_.count / 32 + 1, RankedSet::Run{});
      RankedSet::Run* runs = parts_[part].data();
      for (const uint64_t key : std::span(words).first(keys.empty() ? 1 : rows))
        runs[key / 32].present |= 1U << (key % 32);
    } else {
      hashed_.Find(slots, rows, slots);
    }
  } else {
    KeyWriter writer;
    const std::string_view* bytes = BytesOfKeys(keys, rows, writer);
    size_t known = hashed_.size();
    hashed_.Find(bytes, rows, slots);
    for (; known < hashed_.size(); ++known) text_bytes_ += hashed_.BytesKey(known).size();
  }
  std::copy_n(words.begin(), rows, numbers);
}

void KeySet::MergeParts() {
  std::vector<Buffer<RankedSet::Run>> parts = std::exchange(parts_, {});
  runs_ = std::move(parts[0]);
  PacedGrow(runs_, packing_.count / 32 + 1, RankedSet::Run{});
  PacedRuns(runs_.size(), [&](size_t begin, size_t end) {
    for (const Buffer<RankedSet::Run>& part : std::span(parts).subspan(1)) {
      for (size_t i = begin; i < std::min(end, part.size()); ++i)
        runs_[i].present |= part[i].present;
    }
    size_ = CountRuns(std::span(runs_).subspan(begin, end - begin), size_);
  });
  if (size_ == packing_.count) runs_ = Buffer<RankedSet::Run>();
}

void KeySet::Seal(std::span<uint32_t> numbers) {
  size_ = static_cast<uint32_t>(hashed_.size());
  if (is_ranked_) MergeParts();
  const size_t stripes = StripesForRows(numbers.size());
  ForParts(numbers.size(), stripes, [&](size_t /*stripe*/, size_t first, size_t last) {
    PacedRuns(last - first, [&](size_t begin, size_t end) {
      RankKeys(Ranks(), numbers.subspan(first + begin, end - begin));
    });
  });
}

uint32_t KeySet::KeysBelow(uint64_t packed) const {
  if (runs_.empty()) return static_cast<uint32_t>(packed);
  const RankedSet::Run run = runs_[packed / 32];
  return run.before + std::popcount(run.present & ((1U << (packed % 32)) - 1));
}

RankedSet KeySet::Ranks() const {
  if (runs_.empty()) return {nullptr, size_, size_};
  return {runs_.data(), static_cast<uint32_t>(packing_.count), size_};
}

void KeySet::Find(KeyColumns keys, size_t rows, uint32_t* entries) const {
  Words words;
  if (is_ranked_ && keys.size() == 1) {
    const auto* values = reinterpret_cast<const uint64_t*>(keys[0]->integers.data());
    RankKeys(Ranks(), {values, rows}, packing_.parts[0].least, entries);
  } else if (is_ranked_) {
    packing_.Pack(keys, rows, words.data());
    RankKeys(Ranks(), {words.data(), rows}, 0, entries);
  } else if (is_packed_) {
    packing_.Pack(keys, rows, words.data());
    hashed_.Locate(reinterpret_cast<const int64_t*>(words.data()), rows, entries);
  } else {
    KeyWriter writer;
    hashed_.Locate(BytesOfKeys(keys, rows, writer), rows, entries);
  }
  MissNullKeys(keys, {entries, rows}, size_);
}

KeySet::Reach KeySet::ReachOf(std::span<const std::optional<IntegerRange>> ranges) const {
  if (size_ == 0) return {};
  if (!is_ranked_ || ranges.size() != 1 || !ranges[0])
    return {CodeRange{0, size_ - 1}, !ranges.empty()};
  const Int128 first = ranges[0]->lo - packing_.parts[0].least;
  const Int128 end = ranges[0]->hi - packing_.parts[0].least + 1;
  const auto below = [&](Int128 key) {
    return KeysBelow(static_cast<uint64_t>(std::clamp<Int128>(key, 0, packing_.count)));
  };
  if (below(first) >= below(end)) return {};
  return {CodeRange{below(first), below(end) - 1}, below(end) - below(first) != end - first};
}

}  // namespace circa
