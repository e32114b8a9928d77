#include "runtime/aggregate/partial.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/memory_cap.h"
#include "base/paced.h"
#include "base/parallel.h"
#include "base/parallel_copy.h"
#include "stats/moments.h"

namespace circa {
namespace {

constexpr size_t kMergeBatch = 1024;
constexpr size_t kDenseAtOnce = 1 << 16;

void MergeCell(const Cell& cell, const uint64_t* from, uint64_t* to) {
  switch (cell.kind) {
    case CellKind::kWordSum:
      *to += *from;
      break;
    case CellKind::kWideSum:
      AddToWideCell(to, LoadCell<Int128>(from));
      break;
    case CellKind::kRealSum:
      StoreCell(to, LoadCell<double>(to) + LoadCell<double>(from));
      break;
    case CellKind::kLargest:
      *to = std::max(*to, *from);
      break;
    default:
      MergeMomentsCell(to, LoadCell<Moments>(from));
  }
}

// How many equally likely groups there are if that many rows show `seen` of them. Uneven ones are
// more.
double EvenGroups(double rows, double seen) {
  double lo = seen;
  double hi = rows * rows;
  while (hi > lo * 1.01) {
    const double middle = std::sqrt(lo * hi);
    (middle * -std::expm1(-rows / middle) < seen ? lo : hi) = middle;
  }
  return lo;
}

}  // namespace

bool Partial::IsDenseFor(const Grouping& grouping, const Layout& layout, uint64_t rows) {
  constexpr uint64_t kAlwaysDense = 64;
  constexpr uint64_t kMostDenseWords = uint64_t{1} << 27;
  return grouping.is_packed && grouping.ids <= std::max(kAlwaysDense, 2 * rows) &&
         grouping.ids * (layout.words + layout.boxes * sizeof(Boxed) / 8) <= kMostDenseWords;
}

Partial::Partial(const Grouping& grouping, const Layout& layout, uint64_t rows)
    : layout_(&layout),
      is_packed_(grouping.is_packed),
      dense_slots_(IsDenseFor(grouping, layout, rows) ? static_cast<size_t>(grouping.ids) : 0),
      index_(dense_slots_ <= kDenseAtOnce ? dense_slots_ : 0) {
  Grow();
}

void Partial::DensifyIfDue(size_t added) {
  constexpr size_t kSlotsPerGroup = 128;
  if (index_.is_dense() || dense_slots_ == 0 || (slots() + added) * kSlotsPerGroup < dense_slots_)
    return;
  const Partial hashed = std::move(*this);
  index_ = GroupIndex(dense_slots_);
  words_ = Buffer<uint64_t>();
  boxes_ = {};
  lists_ = {};
  distincts_.clear();

  Grow();
  Merge(hashed);
}

void Partial::ExpectMore(double own, double merged) {
  constexpr size_t kFewGroups = 1 << 12;
  if (dense_slots_ > 0 || slots() < kFewGroups) return;
  double rows = 0;
  PacedFor(slots(), [&](size_t slot) { rows += static_cast<double>(*Group(slot)); });
  const auto seen = static_cast<double>(slots());
  const double groups = EvenGroups(rows, seen);
  constexpr double kMostGrowth = 64;  // since later rows may be unlike these
  const auto after = [&](double factor) {
    constexpr double kMargin = 1.05;
    const double expected = kMargin * groups * -std::expm1(-factor * rows / groups);
    return static_cast<size_t>(std::clamp(expected, seen, kMostGrowth * seen));
  };
  // A guess must not take what the query's other parts need.
  constexpr size_t kIndexWords = 7;
  constexpr size_t kShare = 8;
  if (after(merged) * (kIndexWords + layout_->words) * sizeof(uint64_t) >
      MemoryCap::Room() / kShare)
    return;
  index_.Reserve(after(merged) + kTileRows);
  index_.MakeRoom(after(own) - slots());
  PacedReserve(words_, (after(merged) + kTileRows) * layout_->words);
}

void Partial::Grow() {
  PacedGrow(words_, slots() * layout_->words, 0);
  PacedGrow(boxes_, slots() * layout_->boxes);
  lists_.resize(layout_->lists);
  while (distincts_.size() < layout_->distincts.size())
    distincts_.emplace_back(layout_->distincts[distincts_.size()]);
}

const int64_t* Partial::Find(const int64_t* keys, size_t count, int64_t* slots) {
  if (index_.is_dense()) return keys;
  index_.Find(keys, count, slots);
  Grow();
  return slots;
}

void Partial::Find(const std::string_view* keys, size_t count, int64_t* slots) {
  index_.Find(keys, count, slots);
  Grow();
}

size_t Partial::Find(uint64_t packed) {
  const auto key = static_cast<int64_t>(packed);
  int64_t slot = 0;
  return *Find(&key, 1, &slot);
}

void Partial::OfferToBox(size_t slot, const Cell& cell, const Value& value) {
  if (value.is_null()) return;
  IsText(value.type()) ? OfferStored<std::string_view>(slot, cell, value.text())
                       : OfferStored<Int128>(slot, cell, value.integer());
}

const std::shared_ptr<TextArena>& Partial::Arena() {
  if (arena_ == nullptr) arena_ = std::make_shared<TextArena>();
  return arena_;
}

std::vector<uint32_t> Partial::Groups() const {
  auto groups = PacedZeros<uint32_t>(slots());
  size_t count = 0;
  PacedFor(groups.size(), [&](size_t slot) {
    groups[count] = static_cast<uint32_t>(slot);
    count += *Group(slot) != 0 ? 1 : 0;
  });
  groups.resize(count);
  if (dense_slots_ > 0 && !index_.is_dense()) {
    std::ranges::sort(groups, Paced(std::less()),
                      [&](uint32_t slot) { return index_.PackedKey(slot); });
  }
  return groups;
}

void Partial::Merge(const Partial& other, std::vector<uint32_t>* slots) {
  const size_t lists = std::min(lists_.size(), other.lists_.size());
  const size_t distincts = std::min(distincts_.size(), other.distincts_.size());
  std::vector<uint32_t> own_slots;
  if (slots == nullptr && lists + distincts > 0) slots = &own_slots;
  if (slots != nullptr) {
    PacedGrow(*slots, other.slots());
    slots->resize(other.slots());
  }
  const size_t batches = (other.slots() + kMergeBatch - 1) / kMergeBatch;
  constexpr size_t kBatchesWorthThreads = 32;
  const bool is_large = batches >= kBatchesWorthThreads;
  Buffer<uint32_t> absorbed;
  if (is_large && !index_.is_dense() && !other.index_.is_dense()) {
    absorbed = index_.Absorb(other.index_);
    const size_t held = words_.size();
    GrowInParallel(words_, index_.size() * layout_->words);
    ParallelRuns<uint64_t>(words_.size() - held, [&](size_t begin, size_t end) {
      std::fill_n(&words_[held + begin], end - begin, 0);
    });
    Grow();
  }
  const auto merge = [&](size_t batch) {
    MergeRange(other, batch * kMergeBatch, std::min(other.slots(), (batch + 1) * kMergeBatch),
               absorbed, slots);
  };
  // Boxes share an arena.
  if (is_large && (index_.is_dense() || !absorbed.empty()) && layout_->boxes == 0) {
    ParallelFor(batches, merge);
  } else {
    for (size_t batch = 0; batch < batches; ++batch) merge(batch);
  }
  for (size_t i = 0; i < distincts; ++i)
    distincts_[i].Merge(index_, other.distincts_[i], other.index_, *slots);
  for (size_t i = 0; i < lists; ++i) {
    const ValueList& from = other.lists_[i];
    ValueList& to = lists_[i];
    const size_t size = to.slots.size();
    PacedGrow(to.slots, size + from.slots.size());
    PacedFor(from.slots.size(), [&](size_t k) { to.slots[size + k] = (*slots)[from.slots[k]]; });
    PacedAppend(to.bits, from.bits);
    if (from.others.size > 0) to.AppendOthers(from.others);
  }
}

void Partial::MergeRange(const Partial& other, size_t begin, size_t end,
                         std::span<const uint32_t> absorbed, std::vector<uint32_t>* slots) {
  std::array<uint32_t, kMergeBatch> from;
  std::array<int64_t, kMergeBatch> found;
  std::array<int64_t, kMergeBatch> packed;
  size_t count = 0;
  for (size_t slot = begin; slot < end; ++slot) {
    from[count] = static_cast<uint32_t>(slot);
    count += *other.Group(slot) != 0 ? 1 : 0;
  }
  Spend(end - begin + count * layout_->cells.size());
  const int64_t* to = found.data();
  if (!absorbed.empty()) {
    for (size_t i = 0; i < count; ++i) {
      found[i] = absorbed[from[i]];
      __builtin_prefetch(Group(found[i]), 1);
    }
  } else if (is_packed_) {
    for (size_t i = 0; i < count; ++i) {
      packed[i] = static_cast<int64_t>(other.index_.PackedKey(from[i]));
    }
    to = Find(packed.data(), count, found.data());
  } else {
    std::vector<std::string_view> keys(count);
    for (size_t i = 0; i < count; ++i) keys[i] = other.index_.BytesKey(from[i]);
    Find(keys.data(), count, found.data());
  }
  for (const Cell& cell :
       (layout_->words > other.layout_->words ? other.layout_ : layout_)->cells) {
    for (size_t i = 0; i < count; ++i) {
      if (cell.kind == CellKind::kBoxed) {
        const Boxed& box = other.Box(from[i], cell);
        if (const auto* text = std::get_if<std::string_view>(&box)) OfferStored(to[i], cell, *text);
        if (const auto* integer = std::get_if<Int128>(&box)) OfferStored(to[i], cell, *integer);
      } else {
        MergeCell(cell, other.Group(from[i]) + cell.place, Group(to[i]) + cell.place);
      }
    }
  }
  for (size_t i = 0; slots != nullptr && i < count; ++i) {
    (*slots)[from[i]] = static_cast<uint32_t>(to[i]);
  }
}

}  // namespace circa
