#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace circa {

// A set of pairs of a group and a value. They are appended to partitions, by the value's hash, and
// a partition drops its repeats in cache whenever it has grown fourfold.
class PairLog {
 public:
  struct Pairs {
    const uint64_t* words = nullptr;          // the values, or the hashes of `texts`
    const int64_t* slots = nullptr;           // null in a log of the one group 0
    const std::string_view* texts = nullptr;  // null in a log of words
    size_t count = 0;
  };

  // Every call on one log, and on logs that it is merged with, has the same members null.
  void Add(const Pairs& pairs);
  // `slots` renumbers the other's groups.
  void Merge(const PairLog& other, std::span<const uint32_t> slots);

  // It visits repeats too.

  void ForEach(const std::function<void(uint32_t slot, uint64_t word)>& visit) const;
  // The number of different values of each slot below `slots`, on the threads of the calling arena.
  std::vector<uint64_t> Count(size_t slots) const;

 private:
  struct Scratch {
    Buffer<uint32_t> table;
    Buffer<uint32_t> firsts;
  };

  struct Part {
    Buffer<uint64_t> words;
    Buffer<uint32_t> slots;
    Buffer<uint64_t> ends;  // of the texts in `bytes`
    Buffer<char> bytes;
    size_t due = 0;  // the size at which it drops its repeats

    std::string_view Text(size_t pair) const;

    void PushAll(const Part& other, std::span<const uint32_t> renumbered);
    // The places of the pairs that repeat no earlier one.
    std::span<const uint32_t> Firsts(Scratch& scratch) const;
    template <bool kHasSlots, bool kHasTexts>
    size_t FindFirsts(Buffer<uint32_t>& table, uint32_t* firsts) const;
    void DropRepeats(Scratch& scratch);
  };

  template <bool kHasSlots, bool kHasTexts>
  void Append(const Pairs& pairs);
  void AddPart(const Part& part, std::span<const uint32_t> renumbered);
  void Split();

  std::vector<Part> parts_;  // none, one, or all
  Scratch scratch_;
};

}  // namespace circa
