#include "storage/string_pool.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "circa/types.h"
#include "storage/valid_utf8.h"

namespace circa {
namespace {

constexpr size_t kPadding = StringPool::kPadding;
constexpr size_t kFirstSlots = 1024;
constexpr size_t kMostWords = kPadding / sizeof(uint64_t);

// A sparse table makes the first probe nearly always the last, and so its branch predictable.
size_t SlotsFor(size_t strings) { return strings * (strings <= 4096 ? 8 : 4); }

uint64_t WordAt(const void* bytes, size_t index) {
  uint64_t word = 0;
  std::memcpy(&word, static_cast<const char*>(bytes) + index * sizeof(word), sizeof(word));
  return word;
}

// Hashes and compares a string by whole words, masked beyond its end. That avoids branches which
// strings of mixed lengths would make unpredictable. Only with kMostWords may it be any longer.
template <size_t kWords>
class Probe {
 public:
  explicit Probe(std::string_view text) : text_(text) {
    static constexpr auto kMasks = [] {
      std::array<uint8_t, 2 * kPadding> masks{};
      std::fill_n(masks.begin(), kPadding, 0xff);
      return masks;
    }();
    mask_ = kMasks.data() + kPadding - (IsLong() ? 0 : text.size());
  }

  // The same for every kWords, since a word of zeros adds nothing.
  uint64_t Hash() const {
    static constexpr std::array<uint64_t, kMostWords> kFactors = {
        0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, 0x94d049bb133111eb, 0xd6e8feb86659fd93};
    if (IsLong()) return XXH3_64bits(text_.data(), text_.size());
    uint64_t sum = text_.size();
    for (size_t i = 0; i < kWords; ++i) {
      const UInt128 product = UInt128{WordAt(text_.data(), i) & WordAt(mask_, i)} * kFactors[i];
      sum += static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
    }
    return (sum * kFactors[1]) >> 32;
  }

  bool Equals(std::string_view other) const {
    if (IsLong()) return text_ == other;
    uint64_t difference = text_.size() ^ other.size();
    for (size_t i = 0; i < kWords; ++i) {
      difference |= (WordAt(text_.data(), i) ^ WordAt(other.data(), i)) & WordAt(mask_, i);
    }
    return difference == 0;
  }

 private:
  bool IsLong() const { return kWords == kMostWords && text_.size() > kPadding; }

  std::string_view text_;
  const uint8_t* mask_;
};

bool IsAscii(std::string_view text) {
  uint8_t bits = 0;
  for (const char byte : text) bits |= static_cast<uint8_t>(byte);
  return bits < 0x80;
}

}  // namespace

StringPool::StringPool(size_t most_distinct)
    : most_distinct_(most_distinct),
      bytes_(kPadding, 0),
      offsets_(2, 0),
      counts_(1),
      slots_(kFirstSlots) {}

void StringPool::Add(std::span<const std::string_view> texts, const uint8_t* valid, uint32_t* ids) {
  size_t lengths = 0;  // at least the longest, and less than twice that
  for (const std::string_view text : texts) lengths |= text.size();
  const auto add_repeats = lengths < 8    ? &StringPool::AddRepeats<1>
                           : lengths < 16 ? &StringPool::AddRepeats<2>
                                          : &StringPool::AddRepeats<kMostWords>;
  size_t row = 0;
  while (distinct()) {
    row = (this->*add_repeats)(texts, row, valid, ids);
    if (row == texts.size()) return;
    ids[row] = Store(texts[row]);
    counts_.push_back(1);
    Index(ids[row++]);
    MakeRoom();
  }
  for (; row < texts.size(); ++row) {
    ids[row] = valid != nullptr && valid[row] == 0 ? 0 : Store(texts[row]);
  }
}

// Goes on from `row` to the next new string, and returns its row.
template <size_t kWords>
size_t StringPool::AddRepeats(std::span<const std::string_view> texts, size_t row,
                              const uint8_t* valid, uint32_t* ids) {
  const size_t mask = slots_.size() - 1;
  for (; row < texts.size(); ++row) {
    uint32_t id = 0;
    if (valid == nullptr || valid[row] != 0) {
      const Probe<kWords> probe(texts[row]);
      size_t slot = probe.Hash();
      while ((id = slots_[slot & mask]) != 0 && !probe.Equals((*this)[id])) [[unlikely]] {
        ++slot;
      }
      if (id == 0) [[unlikely]] {
        break;
      }
    }
    ids[row] = id;
    ++counts_[id];
  }
  return row;
}

uint32_t StringPool::Store(std::string_view text) {
  const size_t start = offsets_.back();
  const size_t end = start + text.size();
  if (end + kPadding > bytes_.size()) {
    // Growing a Buffer would copy it byte by byte.
    Buffer<char> grown(std::max(end + kPadding, 2 * bytes_.size()));
    std::memcpy(grown.data(), bytes_.data(), start);
    bytes_.swap(grown);
  }
  std::memcpy(bytes_.data() + start, text.data(), text.size());
  offsets_.push_back(static_cast<uint32_t>(end));
  return static_cast<uint32_t>(size() - 1);
}

void StringPool::Index(uint32_t id) {
  const size_t mask = slots_.size() - 1;
  size_t slot = Probe<kMostWords>((*this)[id]).Hash();
  while (slots_[slot & mask] != 0) ++slot;
  slots_[slot & mask] = id;
}

void StringPool::MakeRoom() {
  const size_t strings = size() - 1;
  if (strings > most_distinct_) {
    slots_ = std::vector<uint32_t>();
    counts_ = std::vector<uint32_t>();
  } else if (SlotsFor(strings) > slots_.size()) {
    slots_.assign(slots_.size() * 2, 0);
    for (uint32_t id = 1; id <= strings; ++id) Index(id);
  }
}

void StringPool::Forget(uint32_t id) {
  if (distinct()) --counts_[id];
}

bool StringPool::IsValidUtf8() const {
  if (IsAscii({bytes_.data(), offsets_.back()})) return true;
  for (size_t id = 1; id < size(); ++id) {
    if (!IsAscii((*this)[id]) && !IsUtf8((*this)[id])) return false;
  }
  return true;
}

}  // namespace circa
