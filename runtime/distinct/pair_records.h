// How a PairLog writes its pairs, and finds those that repeat.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "base/paced.h"
#include "base/random.h"

namespace circa {

template <bool kSlots, bool kTexts>
struct PairForm {
  static constexpr bool kHasSlots = kSlots;
  static constexpr bool kHasTexts = kTexts;
  static constexpr size_t kHead = 8 + (kSlots ? 4 : 0) + (kTexts ? 4 : 0);

  struct Pair {
    uint64_t word = 0;
    uint32_t slot = 0;
    std::string_view text;

    size_t bytes() const { return kHead + (kTexts ? text.size() : 0); }
    uint64_t hash() const { return Mix(kSlots ? word + Mix(slot) : word); }
    bool operator==(const Pair&) const = default;
  };

  static void Write(const Pair& pair, char* out) {
    std::memcpy(out, &pair.word, 8);
    if constexpr (kSlots) std::memcpy(out + 8, &pair.slot, 4);
    if constexpr (kTexts) {
      const auto size = static_cast<uint32_t>(pair.text.size());
      std::memcpy(out + kHead - 4, &size, 4);
      if (size > 0) std::memcpy(out + kHead, pair.text.data(), size);
    }
  }

  static Pair Read(const char* record) {
    Pair pair;
    std::memcpy(&pair.word, record, 8);
    if constexpr (kSlots) std::memcpy(&pair.slot, record + 8, 4);
    if constexpr (kTexts) {
      uint32_t size = 0;
      std::memcpy(&size, record + kHead - 4, 4);
      pair.text = {record + kHead, size};
    }
    return pair;
  }

  template <typename Visit>
  static void ForEach(std::span<const char> records, const Visit& visit) {
    Spend(records.size() / 16);
    for (const char* record = records.data(); record != records.data() + records.size();) {
      const Pair pair = Read(record);
      visit(pair, record);
      record += pair.bytes();
    }
  }
};

// The records that it has been shown, which must stay where they are.
template <typename Form>
class SeenPairs {
 public:
  // Forgets them, and makes room for that many.
  void Reset(size_t pairs) {
    table_.clear();
    PacedGrow(table_, std::bit_ceil(pairs + pairs / 2 + 2), 0);
    has_zero_ = false;
  }

  // Calls `visit(pair)` on each record that repeats no earlier one.
  template <typename Visit>
  void ForFirsts(std::span<const char> records, const Visit& visit) {
    // A ring of records whose entries are being fetched.
    constexpr size_t kAhead = 16;
    std::array<std::pair<uint64_t, const char*>, kAhead> waiting;
    size_t count = 0;
    const int shift = 64 - std::countr_zero(table_.size());
    const auto settle = [&](size_t i) {
      const auto [hash, record] = waiting[i % kAhead];
      if (Insert(hash >> shift, hash, record)) visit(Form::Read(record));
    };
    Form::ForEach(records, [&](const Form::Pair& pair, const char* record) {
      if (count >= kAhead) settle(count);
      const uint64_t hash = pair.hash();
      __builtin_prefetch(&table_[hash >> shift], 1);
      waiting[count++ % kAhead] = {hash, record};
    });
    for (size_t i = count - std::min(count, kAhead); i < count; ++i) settle(i);
  }

 private:
  // A lone word is known by its hash. Any other entry has some of the hash above an address.
  [[gnu::always_inline]] bool Insert(size_t at, uint64_t hash, const char* record) {
    constexpr bool kIsLone = !Form::kHasSlots && !Form::kHasTexts;
    constexpr int kAddressBits = 48;
    if (kIsLone && hash == 0) return !std::exchange(has_zero_, true);
    const uint64_t own = kIsLone ? hash : hash << kAddressBits | std::bit_cast<uint64_t>(record);
    const size_t last = table_.size() - 1;
    for (;; at = (at + 1) & last) {
      const uint64_t entry = table_[at];
      if constexpr (kIsLone) {
        // Whether a value is new cannot be predicted, but that its place is free or its own can.
        if (std::min(entry, entry ^ own) != 0) continue;
      } else if (entry != 0) {
        const auto* other = std::bit_cast<const char*>(entry & ((uint64_t{1} << kAddressBits) - 1));
        if ((entry ^ own) >> kAddressBits == 0 && Form::Read(other) == Form::Read(record))
          return false;
        continue;
      }
      table_[at] = own;
      return entry == 0;
    }
  }

  Buffer<uint64_t> table_;
  bool has_zero_ = false;
};

}  // namespace circa
