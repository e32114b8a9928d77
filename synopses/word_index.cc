#include "circa/word_index.h"

#include <algorithm>
#include <bit>

namespace circa::synopses {
namespace {

// In a fuller table, mispredicted probes cost more than the memory saves.
constexpr size_t kSlotsPerWord = 4;

}  // namespace

void WordIndex::Append(uint64_t word) {
  words_.push_back(word);
  kSlotsPerWord* words_.size() > slots_.size() ? Rebuild() : Place(words_.size() - 1);
}

void WordIndex::Assign(std::span<const uint64_t> words) {
  words_.assign(words.begin(), words.end());
  Rebuild();
}

void WordIndex::Place(size_t position) {
  size_t slot = Home(words_[position]);
  while (slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
  slots_[slot] = static_cast<uint32_t>(position + 1);
}

void WordIndex::Rebuild() {
  slots_.assign(
      std::max(slots_.size(), std::bit_ceil(kSlotsPerWord * std::max<size_t>(words_.size(), 1))),
      0);
  shift_ = std::countl_zero(slots_.size() - 1);
  for (size_t position = 0; position < words_.size(); ++position) Place(position);
}

}  // namespace circa::synopses
