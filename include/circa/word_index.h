// A part of the sketches in circa/sketches.h, and no interface of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace circa::synopses {

// A list of 64-bit words with a hash table of their positions.
class WordIndex {
 public:
  static constexpr size_t kAbsent = SIZE_MAX;

  // The position of an equal word for which accept(position) holds.
  template <typename Accept>
  size_t Find(uint64_t word, const Accept& accept) const {
    if (slots_.empty()) return kAbsent;
    for (size_t slot = Home(word); slots_[slot] != 0; slot = (slot + 1) & (slots_.size() - 1)) {
      const size_t position = slots_[slot] - 1;
      if (words_[position] == word && accept(position)) return position;
    }
    return kAbsent;
  }
  bool Contains(uint64_t word) const {
    return Find(word, [](size_t /*position*/) { return true; }) != kAbsent;
  }
  void Append(uint64_t word);
  // Keeps the memory.
  void Assign(std::span<const uint64_t> words);

  std::span<const uint64_t> words() const { return words_; }
  size_t size() const { return words_.size(); }
  size_t bytes() const {
    return words_.capacity() * sizeof(uint64_t) + slots_.capacity() * sizeof(uint32_t);
  }

 private:
  size_t Home(uint64_t word) const { return (word * 0x9e3779b97f4a7c15) >> shift_; }
  void Place(size_t position);
  void Rebuild();

  std::vector<uint64_t> words_;
  std::vector<uint32_t> slots_;  // a position plus 1, or 0
  int shift_ = 0;
};

}  // namespace circa::synopses
