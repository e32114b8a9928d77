#include "runtime/distinct/pair_log.h"

#include <tbb/task_arena.h>

#include <algorithm>

#include "runtime/distinct/pair_records.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

constexpr int kPartBits = 8;
constexpr size_t kParts = size_t{1} << kPartBits;
constexpr size_t kBlockSize = 8192;
// A log with more different pairs than this is split.
constexpr size_t kMostInOnePart = 1 << 13;
constexpr size_t kGrowth = 4;

size_t PartOf(uint64_t word) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  return ((word ^ (word >> 32)) * kOdd) >> (64 - kPartBits);
}

}  // namespace

PairLog::Block PairLog::Part::Filled(size_t block) const {
  return block + 1 == blocks.size() && next != nullptr ? Block(blocks[block].data(), next)
                                                       : blocks[block];
}

template <typename Visit>
void PairLog::WithForm(const Visit& visit) const {
  if (has_slots_)
    return has_texts_ ? visit(PairForm<true, true>()) : visit(PairForm<true, false>());
  has_texts_ ? visit(PairForm<false, true>()) : visit(PairForm<false, false>());
}

void PairLog::OpenBlock(Part& part, size_t bytes) {
  if (!part.blocks.empty()) part.blocks.back() = part.Filled(part.blocks.size() - 1);
  if (pool_ == nullptr) pool_ = std::make_shared<Pool>();
  Pool& pool = *pool_;
  bytes = std::max(bytes, kBlockSize);
  if (bytes == kBlockSize && !pool.spare.empty()) {
    part.next = pool.spare.back();
    pool.spare.pop_back();
  } else {
    if (pool.rest.size() < bytes) {
      const size_t last = pool.slabs.empty() ? 0 : pool.slabs.back().size();
      pool.rest = pool.slabs.emplace_back(std::max(bytes, std::min(4 * last, 2 * kHugePage)));
    }
    part.next = pool.rest.data();
    pool.rest = pool.rest.subspan(bytes);
  }
  part.end = part.next + bytes;
  part.blocks.emplace_back(part.next, part.end);
}

template <typename Form>
[[gnu::always_inline]] inline void PairLog::Append(Part& part, const typename Form::Pair& pair) {
  if (static_cast<size_t>(part.end - part.next) < pair.bytes()) OpenBlock(part, pair.bytes());
  char* record = part.next;
  part.next += pair.bytes();
  ++part.pairs;
  Form::Write(pair, record);
  // There are more parts than the hardware's own prefetcher follows.
  __builtin_prefetch(record + 2 * kCacheLine, 1);
}

template <typename Form>
void PairLog::AppendBlock(Block block, std::span<const uint32_t> renumbered) {
  Form::ForEach(block, [&](Form::Pair pair, const char* /*record*/) {
    if (Form::kHasSlots && !renumbered.empty()) pair.slot = renumbered[pair.slot];
    Append<Form>(parts_[PartOf(pair.word) & (parts_.size() - 1)], pair);
  });
}

void PairLog::Add(const Pairs& pairs) {
  if (pairs.count == 0) return;
  if (parts_.empty()) parts_.resize(1);
  has_slots_ = pairs.slots != nullptr;
  has_texts_ = pairs.texts != nullptr;
  Spend(pairs.count);
  WithForm([&]<typename Form>(Form) {
    const auto [words, slots, texts, count] = pairs;
    const size_t last = parts_.size() - 1;
    Part* parts = parts_.data();
    for (size_t i = 0; i < count; ++i) {
      Append<Form>(parts[PartOf(words[i]) & last],
                   {words[i], Form::kHasSlots ? static_cast<uint32_t>(slots[i]) : 0,
                    Form::kHasTexts ? texts[i] : std::string_view()});
    }
  });
  pairs_ += pairs.count;
  if (pairs_ >= std::max(due_, 2 * kMostInOnePart)) DropRepeats(false);
}

void PairLog::DropRepeats(bool splits) {
  std::vector<Part> old = std::exchange(parts_, std::vector<Part>(splits ? kParts : parts_.size()));
  const size_t last = parts_.size() - 1;
  const bool may_reuse = borrowed_.empty() && pool_.use_count() == 1;
  pairs_ = 0;
  size_t seen_pairs = 0;
  WithForm([&]<typename Form>(Form) {
    SeenPairs<Form> seen;
    for (size_t i = 0; i < old.size(); ++i) {
      Part& part = old[i];
      // Once a few parts have shown that there is little to drop, the others stay as they are.
      if (i >= kParts / 16 && 3 * pairs_ > 2 * seen_pairs) {
        pairs_ += part.pairs;
        seen_pairs += part.pairs;
        parts_[i] = std::move(part);
        continue;
      }
      seen_pairs += part.pairs;
      seen.Reset(part.pairs);
      for (size_t block = 0; block < part.blocks.size(); ++block) {
        seen.ForFirsts(part.Filled(block), [&](const Form::Pair& pair) {
          Append<Form>(parts_[PartOf(pair.word) & last], pair);
          ++pairs_;
        });
      }
      for (const Block block : may_reuse ? part.blocks : std::span<Block>())
        pool_->spare.push_back(block.data());
    }
  });
  due_ = kGrowth * pairs_;
  if (parts_.size() == 1 && pairs_ > kMostInOnePart) DropRepeats(true);
}

void PairLog::Merge(const PairLog& other, std::span<const uint32_t> slots) {
  if (other.parts_.empty()) return;
  has_slots_ = other.has_slots_;
  has_texts_ = other.has_texts_;
  if (parts_.empty()) parts_.resize(1);
  // Merging two logs leaves their repeats to Count, and merging many does not pile them up.
  if (parts_.size() < other.parts_.size() || pairs_ >= std::max(due_, 2 * kMostInOnePart))
    DropRepeats(parts_.size() < other.parts_.size());
  const bool shares = other.parts_.size() == kParts && (slots.empty() || !has_slots_);
  pairs_ += other.pairs_;
  if (shares) {
    borrowed_.push_back(other.pool_);
    borrowed_.insert(borrowed_.end(), other.borrowed_.begin(), other.borrowed_.end());
  }
  for (size_t i = 0; i < other.parts_.size(); ++i) {
    const Part& from = other.parts_[i];
    std::vector<Block> blocks;
    for (size_t block = 0; block < from.blocks.size(); ++block)
      blocks.push_back(from.Filled(block));
    if (shares) {
      parts_[i].blocks.insert(parts_[i].blocks.begin(), blocks.begin(), blocks.end());
      parts_[i].pairs += from.pairs;
      continue;
    }
    WithForm([&]<typename Form>(Form) {
      for (const Block block : blocks) AppendBlock<Form>(block, slots);
    });
  }
}

void PairLog::ForEach(const std::function<void(uint32_t slot, uint64_t word)>& visit) const {
  WithForm([&]<typename Form>(Form) {
    for (const Part& part : parts_) {
      for (size_t block = 0; block < part.blocks.size(); ++block)
        Form::ForEach(part.Filled(block), [&](const Form::Pair& pair, const char* /*record*/) {
          visit(pair.slot, pair.word);
        });
    }
  });
}

std::vector<uint64_t> PairLog::Count(size_t slots) const {
  // Each share of the parts has counts of its own, which should not outweigh the pairs.
  const auto threads = static_cast<size_t>(tbb::this_task_arena::max_concurrency());
  const size_t shares = std::min({threads, StripesForRows(pairs_), 2 + pairs_ / (slots + 1)});
  std::vector<std::vector<uint64_t>> counts(shares);
  ForEachInParallel(shares, [&](size_t share) {
    std::vector<uint64_t>& own = counts[share] = PacedZeros<uint64_t>(slots);
    WithForm([&]<typename Form>(Form) {
      SeenPairs<Form> seen;
      uint64_t all = 0;
      for (size_t i = share; i < parts_.size(); i += shares) {
        seen.Reset(parts_[i].pairs);
        for (size_t block = 0; block < parts_[i].blocks.size(); ++block)
          seen.ForFirsts(parts_[i].Filled(block), [&](const Form::Pair& pair) {
            ++(Form::kHasSlots ? own[pair.slot] : all);
          });
      }
      if (all > 0) own[0] = all;
    });
  });
  for (size_t share = 1; share < shares; ++share)
    PacedFor(slots, [&](size_t slot) { counts[0][slot] += counts[share][slot]; });
  return std::move(counts[0]);
}

}  // namespace circa
