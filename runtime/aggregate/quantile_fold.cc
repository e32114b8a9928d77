#include "runtime/aggregate/quantile_fold.h"

#include "kernels/decode.h"
#include "kernels/reduce.h"

namespace circa {
namespace {

// Adds a value that is not below its group's bracket, nor above it.
void AddInsideBracket(const QuantileCells& cells, Bracket bracket, uint64_t bits, size_t slot,
                      uint64_t* group, ValueList& list) {
  if (bits == bracket.first || bits == bracket.last) {
    const QuantileCells::End& end = bits == bracket.first ? cells.first : cells.last;
    ++group[end.count.place];
    group[end.bits.place] = bits;
  } else {
    list.bits.push_back(bits);
    list.slots.push_back(static_cast<uint32_t>(slot));
  }
}

}  // namespace

void AddQuantileRows(const Measure& measure, std::span<const Bracket> brackets,
                     const Vector& values, const Mask* kept, const int64_t* slots,
                     Partial& partial) {
  const QuantileCells& cells = *measure.quantile;
  ValueList& list = partial.List(cells.list);
  const RowChoice rows{kept,
                       kept != nullptr ? CountRows(*kept, BlocksFor(values.size)) : values.size};
  VisitPhysical(values.type, [&]<typename T>(T) {
    if constexpr (sizeof(T) == sizeof(uint64_t)) {
      const T* items = values.values<T>().data();
      if (brackets.empty()) {
        size_t end = list.bits.size();
        list.bits.resize(end + rows.count);
        list.slots.resize(end + rows.count);
        return ForChosenRows(rows, [&](size_t row) {
          list.bits[end] = OrderedBits(items[row]);
          list.slots[end++] = static_cast<uint32_t>(slots[row]);
        });
      }
      // Bracketed groups are dense, so a slot is a packed key.
      ForChosenRows(rows, [&](size_t row) {
        const Bracket bracket = brackets[slots[row]];
        const uint64_t bits = OrderedBits(items[row]);
        uint64_t* group = partial.Group(slots[row]);
        group[cells.below.place] += bits < bracket.first ? 1 : 0;
        if (bits - bracket.first <= bracket.last - bracket.first) {
          AddInsideBracket(cells, bracket, bits, slots[row], group, list);
        }
      });
    } else {
      std::vector<uint32_t> places;
      ForChosenRows(rows, [&](size_t row) {
        places.push_back(static_cast<uint32_t>(row));
        list.slots.push_back(static_cast<uint32_t>(slots[row]));
      });
      Vector taken = values.Take(places);
      taken.OwnTexts();
      list.AppendOthers(taken);
    }
  });
}

}  // namespace circa
