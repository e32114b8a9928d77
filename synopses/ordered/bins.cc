#include "synopses/ordered/bins.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/bounds.h"
#include "circa/error.h"

namespace circa::synopses {
namespace {

// Sums of a greater magnitude may have overflowed.
constexpr double kLargestSum = 0x1p1020;

bool IsExactSum(KeyType type, double magnitude) { return !type.is_real() && magnitude < 0x1p52; }

// How many rows of a cell are in a box.
struct Share {
  uint64_t least = 0;
  uint64_t most = 0;
  double fraction = 1;  // if its values are spread evenly

  double Guess(uint64_t count) const {
    return std::clamp(fraction * static_cast<double>(count), static_cast<double>(least),
                      static_cast<double>(most));
  }
};

Bounds NumbersOf(KeyRange keys, KeyType type) {
  return {type.NumberOf(keys.min), type.NumberOf(keys.max)};
}

double Middle(Bounds numbers) { return numbers.lo / 2 + numbers.hi / 2; }

double WidthOf(KeyRange keys, KeyType type) {
  if (!type.is_real()) return static_cast<double>(Distance(keys.min, keys.max)) + 1;
  return RealOfKey(keys.max) / 2 - RealOfKey(keys.min) / 2 + std::numeric_limits<double>::min();
}

Share ShareOfCut(const Bin* cell, std::span<const KeyType> types, std::span<const KeyRange> box) {
  Share share{0, cell->count};
  size_t cuts = 0;
  for (size_t column = 0; column < box.size(); ++column) {
    const KeyRange keys = cell[column].keys;
    const uint64_t ends_inside =
        (Holds(box[column], keys.min) ? 1 : 0) + (Holds(box[column], keys.max) ? 1 : 0);
    if (ends_inside == 2) continue;
    share.least = ++cuts == 1 ? ends_inside : 0;
    share.most = std::min(share.most, cell->count - (2 - ends_inside));
    share.fraction *=
        WidthOf(Overlap(keys, box[column]), types[column]) / WidthOf(keys, types[column]);
  }
  return share;
}

std::vector<KeyRange> KeysIn(std::span<const KeyType> types, std::span<const ValueRange> box) {
  if (box.size() != types.size()) {
    throw Error(fmt::format("cannot use a box of {} ranges on a grid of {} columns. Give one each",
                            box.size(), types.size()));
  }
  std::vector<KeyRange> keys(box.size());
  for (size_t i = 0; i < box.size(); ++i) keys[i] = types[i].KeysIn(box[i]);
  return keys;
}

// Calls whole(cell) for the cells inside the box, and cut(cell, share) for those on its border.
template <typename Whole, typename Cut>
void VisitCells(const Cells& cells, std::span<const KeyRange> box, Whole whole, Cut cut) {
  if (std::ranges::any_of(box, &KeyRange::empty)) return;
  for (size_t first = 0; first < cells.bins.size(); first += box.size()) {
    const Bin* cell = &cells.bins[first];
    bool is_inside = true;
    size_t column = 0;
    for (; column < box.size(); ++column) {
      const KeyRange keys = cell[column].keys;
      if (keys.max < box[column].min || keys.min > box[column].max) break;
      is_inside = is_inside && keys.min >= box[column].min && keys.max <= box[column].max;
    }
    if (column < box.size()) continue;
    if (is_inside) {
      whole(cell);
    } else if (const Share share = ShareOfCut(cell, cells.types, box); share.most > 0) {
      cut(cell, share);
    }
  }
}

// Adds up the parts of bins, with a bound on all rounding since their first row.
class Total {
 public:
  Total(KeyType type, size_t bins) : type_(type), bins_(static_cast<double>(bins)) {}

  void AddWhole(const Bin& bin) {
    const double sum = bin.Sum(type_);
    if (!type_.IsFinite(bin.keys.min)) {
      endless_ += sum;
      return;
    }
    Account(bin);
    whole_ += sum;
  }

  void AddPart(const Bin& bin, const Share& share, KeyRange wanted) {
    if (!type_.IsFinite(bin.keys.min)) {
      (share.least > 0 ? endless_ : maybe_endless_) += bin.Sum(type_);
      return;
    }
    Account(bin);
    const auto count = static_cast<double>(bin.count);
    const Bounds rows{static_cast<double>(share.least), static_cast<double>(share.most)};
    const Bounds all = NumbersOf(bin.keys, type_);
    const Bounds inside = NumbersOf(Overlap(bin.keys, wanted), type_);
    const double sum = bin.Sum(type_);
    // The rows that are left out bound the sum of the others as well.
    const Bounds part =
        Intersect(rows * inside, Bounds::Point(sum) - (Bounds::Point(count) - rows) * all);
    cut_ = {cut_.lo + part.lo, cut_.hi + part.hi};
    const double skew = (sum / count - Middle(all)) * share.fraction;
    guess_ += part.Clamp(share.Guess(bin.count) * (Middle(inside) + skew));
  }

  Estimate Result() const {
    if (std::isnan(endless_ + maybe_endless_) || !(magnitude_ < kLargestSum)) {
      const double value = endless_ + (std::isfinite(whole_ + guess_) ? whole_ + guess_ : 0);
      return {value, -kInfinity, kInfinity, Guarantee::kDeterministic};
    }
    if (endless_ != 0) return Estimate::Exact(endless_);
    const double slack = IsExactSum(type_, magnitude_) ? 0 : rounding_;
    const double units = UnitsPerOne(type_.type());
    const Bounds sum = Widen({(whole_ + cut_.lo - slack + std::min(maybe_endless_, 0.0)) / units,
                              (whole_ + cut_.hi + slack + std::max(maybe_endless_, 0.0)) / units},
                             units == 1 ? 0 : 0x1p-50);
    return Estimate::Sure((whole_ + guess_) / units, sum.lo, sum.hi);
  }

 private:
  // Each addition loses at most 2^−53 of the magnitudes behind it. Twice that covers the rest.
  void Account(const Bin& bin) {
    const auto count = static_cast<double>(bin.count);
    const double magnitude = count * NumbersOf(bin.keys, type_).Magnitude();
    magnitude_ += magnitude;
    rounding_ += magnitude * (((bin.is_single() ? 0 : count) + bins_ + 8) * 0x1p-52);
  }

  KeyType type_;
  double bins_;
  double whole_ = 0;
  Bounds cut_ = Bounds::Point(0);
  double guess_ = 0;
  double magnitude_ = 0;
  double rounding_ = 0;
  // The sums of the infinities and NaNs that are surely in the box, and of those that may be.
  double endless_ = 0;
  double maybe_endless_ = 0;
};

Bin ReadBin(Reader& in, KeyType type, uint64_t count, int64_t previous) {
  Bin bin{.count = count};
  bin.keys.min = type.Checked(Advance(previous, in.GetSignedVarint()));
  bin.keys.max = type.Checked(Advance(bin.keys.min, in.GetVarint()));
  bin.sum = bin.is_single() ? bin.Sum(type) : in.Get<double>();
  if (bin.is_single()) return bin;
  Reader::Check(
      !bin.keys.empty() && count > 1 && type.IsFinite(bin.keys.min) && type.IsFinite(bin.keys.max),
      "the ends of a bucket cannot be");
  const auto rows = static_cast<double>(count);
  const Bounds ends = NumbersOf(bin.keys, type);
  const double magnitude = rows * ends.Magnitude();
  const double slack = IsExactSum(type, magnitude) ? 0 : magnitude * ((rows + 8) * 0x1p-52);
  const Bounds sums{(rows - 1) * ends.lo + ends.hi - slack, ends.lo + (rows - 1) * ends.hi + slack};
  Reader::Check(magnitude >= kLargestSum || sums.Contains(bin.sum),
                "the sum of a bucket does not fit its ends");
  return bin;
}

}  // namespace

Estimate Cells::Count(std::span<const ValueRange> box) const {
  uint64_t inside = 0;
  Share border;
  double guess = 0;
  VisitCells(
      *this, KeysIn(types, box), [&](const Bin* cell) { inside += cell->count; },
      [&](const Bin* cell, const Share& share) {
        border.least += share.least;
        border.most += share.most;
        guess += share.Guess(cell->count);
      });
  return Estimate::Sure(static_cast<double>(inside) + guess,
                        static_cast<double>(inside + border.least),
                        static_cast<double>(inside + border.most));
}

Estimate Cells::Sum(size_t column, std::span<const ValueRange> box) const {
  const KeyType type = types[column];
  if (!type.is_summable()) {
    throw Error(fmt::format("cannot sum {} values: count them instead", type.type().Name()));
  }
  const std::vector<KeyRange> keys = KeysIn(types, box);
  Total total(type, bins.size());
  VisitCells(
      *this, keys, [&](const Bin* cell) { total.AddWhole(cell[column]); },
      [&](const Bin* cell, const Share& share) {
        total.AddPart(cell[column], share, keys[column]);
      });
  return total.Result();
}

void Cells::Write(Writer& out) const {
  const size_t columns = types.size();
  out.PutVarint(bins.size() / columns);
  for (size_t i = 0; i < bins.size(); ++i) {
    const Bin& bin = bins[i];
    if (i % columns == 0) out.PutVarint(bin.count);
    const int64_t previous = i < columns ? 0 : bins[i - columns].keys.max;
    out.PutSignedVarint(static_cast<int64_t>(Distance(previous, bin.keys.min)));
    out.PutVarint(Distance(bin.keys.min, bin.keys.max));
    if (!bin.is_single()) out.Put(bin.sum);
  }
}

std::vector<Bin> Cells::Read(Reader& in, std::span<const KeyType> types) {
  const size_t columns = types.size();
  std::vector<Bin> bins(in.Expect(in.GetVarint(), 1 + 2 * columns) * columns);
  uint64_t rest = in.rows();
  for (size_t first = 0; first < bins.size(); first += columns) {
    const uint64_t count = in.GetVarint();
    Reader::Check(count > 0 && count <= rest, "its buckets do not add up to its rows");
    rest -= count;
    for (size_t i = first; i < first + columns; ++i) {
      bins[i] = ReadBin(in, types[i - first], count, first == 0 ? 0 : bins[i - columns].keys.max);
    }
  }
  Reader::Check(rest == 0, "its buckets do not add up to its rows");
  return bins;
}

}  // namespace circa::synopses
