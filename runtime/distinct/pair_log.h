#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace circa {

// A set of pairs of a group and a value. They are appended to partitions, by the value's hash, and
// the partitions drop their repeats, each in cache, whenever the log has grown fourfold.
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
  // `slots` renumbers the other's groups, unless it is empty.
  void Merge(const PairLog& other, std::span<const uint32_t> slots);

  // It visits repeats too.

  void ForEach(const std::function<void(uint32_t slot, uint64_t word)>& visit) const;
  // The number of different values of each slot below `slots`, on the threads of the calling arena.
  std::vector<uint64_t> Count(size_t slots) const;

 private:
  // Records, each of a word, then a slot and a text if the log has those.
  using Block = std::span<char>;

  struct Part {
    char* next = nullptr;  // in the open block, which the last of `blocks` starts
    char* end = nullptr;
    size_t pairs = 0;
    std::vector<Block> blocks;

    Block Filled(size_t block) const;
  };

  // Memory in blocks of one size, or larger ones for long texts. A merged log shares it.
  struct Pool {
    std::vector<Buffer<char>> slabs;
    Block rest;
    std::vector<char*> spare;
  };

  template <typename Visit>
  void WithForm(const Visit& visit) const;
  void OpenBlock(Part& part, size_t bytes);
  template <typename Form>
  void Append(Part& part, const typename Form::Pair& pair);
  template <typename Form>
  void AppendBlock(Block block, std::span<const uint32_t> renumbered);
  void DropRepeats(bool splits);

  bool has_slots_ = false;
  bool has_texts_ = false;
  std::vector<Part> parts_;  // none, one, or all
  size_t pairs_ = 0;
  size_t due_ = 0;  // the number of pairs at which repeats are dropped
  std::shared_ptr<Pool> pool_;
  std::vector<std::shared_ptr<const Pool>> borrowed_;
};

}  // namespace circa
