#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace circa {

// Numbers the strings of a column in the order of their first appearance. Once too many differ, it
// stops looking for repeats and gives every string a number of its own. Number 0 stands for NULL.
class StringPool {
 public:
  // This many bytes must be readable from the start of each string added, however short it is.
  static constexpr size_t kPadding = 32;
  static constexpr size_t kLongest = size_t{1} << 30;

  explicit StringPool(size_t most_distinct);

  // Writes the strings' numbers to `ids`. `valid` is null, or holds 0 for each NULL.
  void Add(std::span<const std::string_view> texts, const uint8_t* valid, uint32_t* ids);
  // Takes back one use of a string.
  void Forget(uint32_t id);

  // Whether equal strings still have equal numbers.
  bool distinct() const { return !slots_.empty(); }
  // How often each string is used. Only kept while distinct().
  std::span<const uint32_t> counts() const { return counts_; }

  size_t size() const { return offsets_.size() - 1; }
  // Padded as the strings added are.
  std::string_view operator[](size_t id) const {
    return {bytes_.data() + offsets_[id], offsets_[id + 1] - offsets_[id]};
  }

  bool IsValidUtf8() const;

 private:
  template <size_t kWords>
  size_t AddRepeats(std::span<const std::string_view> texts, size_t row, const uint8_t* valid,
                    uint32_t* ids);
  uint32_t Store(std::string_view text);
  void Index(uint32_t id);
  void MakeRoom();

  size_t most_distinct_;
  Buffer<char> bytes_;
  Buffer<uint32_t> offsets_;
  std::vector<uint32_t> counts_;
  std::vector<uint32_t> slots_;  // a hash table of numbers, with linear probing; 0 is free
};

}  // namespace circa
