#include "storage/string_pool.h"

#include <utf8proc.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "circa/types.h"

namespace circa {
namespace {

constexpr size_t kPadding = StringPool::kPadding;
constexpr size_t kFirstSlots = 1024;
// A sparse table makes the first probe nearly always the last, and so its branch predictable.
constexpr size_t kSlotsPerString = 4;

// The first bytes of a string, with zeros beyond its end. Working on all of them, whatever the
// length, avoids branches that strings of mixed lengths would make unpredictable.
struct Prefix {
  explicit Prefix(std::string_view text) {
    static constexpr auto kMasks = [] {
      std::array<uint8_t, 2 * kPadding> masks{};
      std::fill_n(masks.begin(), kPadding, 0xff);
      return masks;
    }();
    const uint8_t* mask = kMasks.data() + kPadding - std::min(text.size(), kPadding);
    for (size_t i = 0; i < words.size(); ++i) words[i] = Word(text.data(), i) & Word(mask, i);
  }

  static uint64_t Word(const void* bytes, size_t index) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(bytes) + index * sizeof(word), sizeof(word));
    return word;
  }

  std::array<uint64_t, kPadding / sizeof(uint64_t)> words;
};

uint64_t Fold(uint64_t a, uint64_t b) {
  const UInt128 product = UInt128{a} * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint64_t Hash(std::string_view text) {
  if (text.size() > kPadding) return XXH3_64bits(text.data(), text.size());
  const auto [a, b, c, d] = Prefix(text).words;
  const uint64_t mixed = Fold(a ^ 0x9e3779b97f4a7c15, b ^ 0xbf58476d1ce4e5b9) +
                         Fold(c ^ 0x94d049bb133111eb, d ^ 0xd6e8feb86659fd93) + text.size();
  return (mixed * 0x9e3779b97f4a7c15) >> 32;
}

inline bool Equal(std::string_view a, std::string_view b) {
  if (a.size() > kPadding) return a == b;
  const Prefix left(a);
  const Prefix right({b.data(), a.size()});
  uint64_t difference = a.size() ^ b.size();
  for (size_t i = 0; i < left.words.size(); ++i) difference |= left.words[i] ^ right.words[i];
  return difference == 0;
}

bool IsAscii(std::string_view text) {
  uint8_t bits = 0;
  for (const char byte : text) bits |= static_cast<uint8_t>(byte);
  return bits < 0x80;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    utf8proc_int32_t code_point = 0;
    const utf8proc_ssize_t length =
        IsAscii(text.substr(0, 1))
            ? 1
            : utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                               std::ssize(text), &code_point);
    if (length <= 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace

StringPool::StringPool(size_t most_distinct)
    : most_distinct_(most_distinct),
      bytes_(kPadding, 0),
      offsets_(2, 0),
      counts_(1),
      slots_(kFirstSlots) {}

void StringPool::Add(std::span<const std::string_view> texts, const uint8_t* valid, uint32_t* ids) {
  size_t row = 0;
  while (distinct()) {
    row += AddRepeats(texts.subspan(row), valid == nullptr ? nullptr : valid + row, ids + row);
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

// Stops at the first new string, and returns its row.
size_t StringPool::AddRepeats(std::span<const std::string_view> texts, const uint8_t* valid,
                              uint32_t* ids) {
  const size_t mask = slots_.size() - 1;
  for (size_t row = 0; row < texts.size(); ++row) {
    uint32_t id = 0;
    if (valid == nullptr || valid[row] != 0) {
      const std::string_view text = texts[row];
      for (size_t slot = Hash(text);; ++slot) {
        id = slots_[slot & mask];
        if (id == 0) return row;
        if (Equal(text, (*this)[id])) break;
      }
    }
    ids[row] = id;
    ++counts_[id];
  }
  return texts.size();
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
  size_t slot = Hash((*this)[id]);
  while (slots_[slot & mask] != 0) ++slot;
  slots_[slot & mask] = id;
}

void StringPool::MakeRoom() {
  const size_t strings = size() - 1;
  if (strings > most_distinct_) {
    slots_ = std::vector<uint32_t>();
    counts_ = std::vector<uint32_t>();
  } else if (strings * kSlotsPerString > slots_.size()) {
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
