#include "kernels/reduce.h"

#include <limits>

#include "kernels/group_moments.h"
#include "kernels/squares.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

// Interleaved rows of a reduction whose order does not matter.
constexpr size_t kUnorderedRows = std::max<size_t>(8, 4 * kLanes);

// Running results for kRows interleaved rows, however many vectors that takes.
template <typename D, size_t kRows>
struct Strands {
  static constexpr size_t kLanes = hn::MaxLanes(D());
  static constexpr size_t kVectors = kRows / kLanes;
  hn::Vec<D> vectors[kVectors];  // NOLINT(modernize-avoid-c-arrays): vectors lose their alignment

  HWY_INLINE explicit Strands(hn::TFromD<D> start = 0) {
    for (auto& vector : vectors) vector = hn::Set(D(), start);
  }

  // Folds the upper half onto the lower one until one value is left.
  HWY_INLINE hn::TFromD<D> Sum() {
    HWY_UNROLL(8)
    for (size_t half = kVectors / 2; half > 0; half /= 2) {
      HWY_UNROLL(16)
      for (size_t i = 0; i < half; ++i) vectors[i] = hn::Add(vectors[i], vectors[i + half]);
    }
    std::array<hn::TFromD<D>, kLanes> lanes;
    hn::StoreU(vectors[0], D(), lanes.data());
    for (size_t half = kLanes / 2; half > 0; half /= 2) {
      for (size_t i = 0; i < half; ++i) lanes[i] += lanes[i + half];
    }
    return lanes[0];
  }
};

// Calls `visit(strand, values, lanes)` for each vector of rows, with the selected ones as `lanes`.
template <typename D, size_t kRows, typename T, typename Visit>
HWY_INLINE void ForVectors(const T* values, const Mask& selected, size_t rows, const Visit& visit) {
  constexpr size_t kLanes = hn::MaxLanes(D());
  const auto* bits = reinterpret_cast<const uint8_t*>(&selected);
  for (const T* end = values + rows; values < end; values += kRows, bits += kRows / 8) {
    HWY_UNROLL(16)
    for (size_t strand = 0; strand < kRows / kLanes; ++strand) {
      visit(strand, values + strand * kLanes, LanesAt(D(), bits, strand * kLanes));
    }
  }
}

template <size_t kColumns>
HWY_INLINE void SumColumns(const int64_t* const* columns, const Mask& selected, size_t rows,
                           int64_t* out) {
  const Words d;
  Strands<Words, kUnorderedRows>
      sums[kColumns];  // NOLINT(modernize-avoid-c-arrays): built for this target
  ForVectors<Words, kUnorderedRows>(
      columns[0], selected, rows, [&](size_t strand, auto* at, auto lanes) HWY_ATTR {
        for (size_t i = 0; i < kColumns; ++i) {
          auto& sum = sums[i].vectors[strand];
          const auto values = hn::BitCast(d, hn::LoadU(Integers(), columns[i] + (at - columns[0])));
          sum = AddWhere(lanes, sum, values);
        }
      });
  for (size_t i = 0; i < kColumns; ++i) out[i] = static_cast<int64_t>(sums[i].Sum());
}

HWY_INLINE hn::Vec<Reals> LoadReals(const double* values) { return hn::LoadU(Reals(), values); }
HWY_INLINE hn::Vec<Reals> LoadReals(const int64_t* values) {
  return hn::ConvertTo(Reals(), hn::LoadU(Integers(), values));
}

template <int kPowers, typename T>
HWY_INLINE PowerSums Powers(const T* values, const Mask& selected, size_t rows, double pivot) {
  constexpr size_t kRows = 16;
  const Reals d;
  Strands<Reals, kRows> sums[kPowers];  // NOLINT(modernize-avoid-c-arrays): built for this target
  const auto centre = hn::Set(d, pivot);
  ForVectors<Reals, kRows>(
      values, selected, rows, [&](size_t strand, auto* at, auto lanes) HWY_ATTR {
        const auto offset = hn::IfThenElseZero(lanes, hn::Sub(LoadReals(at), centre));
        auto power = offset;
        for (auto& sum : sums) {
          sum.vectors[strand] = hn::Add(sum.vectors[strand], power);
          power = hn::Mul(power, offset);
        }
      });
  PowerSums result{};
  for (int k = 0; k < kPowers; ++k) result[k] = sums[k].Sum();
  return result;
}

template <size_t kMasks, typename T>
HWY_INLINE void SquaresUnder(const T* values, const Mask* const* masks, size_t rows,
                             SumAndSquares<double>* out) {
  constexpr size_t kRows = kMasks <= 2 ? 16 : 8;
  // NOLINTBEGIN(modernize-avoid-c-arrays): built for this target
  Strands<Reals, kRows> sums[kMasks];
  Strands<Reals, kRows> squares[kMasks];
  // NOLINTEND(modernize-avoid-c-arrays)
  for (size_t first = 0; first < rows; first += kRows) {
    HWY_UNROLL(16)
    for (size_t strand = 0; strand < kRows / kLanes; ++strand) {
      const auto value = LoadReals(values + first + strand * kLanes);
      const auto square = hn::Mul(value, value);
      HWY_UNROLL(4)
      for (size_t i = 0; i < kMasks; ++i) {
        const auto* bits = reinterpret_cast<const uint8_t*>(masks[i]) + first / 8;
        const auto lanes = LanesAt(Reals(), bits, strand * kLanes);
        auto& sum = sums[i].vectors[strand];
        auto& sum_of_squares = squares[i].vectors[strand];
        sum = AddWhere(lanes, sum, value);
        sum_of_squares = AddWhere(lanes, sum_of_squares, square);
      }
    }
  }
  HWY_UNROLL(4)
  for (size_t i = 0; i < kMasks; ++i) out[i] = {sums[i].Sum(), squares[i].Sum()};
}

template <typename T>
HWY_INLINE void Squares(const T* values, std::span<const Mask* const> masks, size_t rows,
                        SumAndSquares<double>* out) {
  switch (masks.size()) {
    case 1:
      return SquaresUnder<1>(values, masks.data(), rows, out);
    case 2:
      return SquaresUnder<2>(values, masks.data(), rows, out);
    case 3:
      return SquaresUnder<3>(values, masks.data(), rows, out);
    default:
      return SquaresUnder<kMasksPerPass>(values, masks.data(), rows, out);
  }
}

// OrderedBits with the top bit flipped, which signed lanes order in the same way.
HWY_INLINE hn::Vec<Integers> LoadOrdered(const int64_t* values) {
  return hn::LoadU(Integers(), values);
}
HWY_INLINE hn::Vec<Integers> LoadOrdered(const double* values) {
  const auto reals = hn::LoadU(Reals(), values);
  const auto nan = hn::Set(Reals(), std::numeric_limits<double>::quiet_NaN());
  const auto bits = hn::BitCast(Integers(), hn::IfThenElse(hn::IsNaN(reals), nan, reals));
  const auto magnitude = hn::Set(Integers(), std::numeric_limits<int64_t>::max());
  return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), magnitude));
}

template <typename T>
HWY_INLINE uint64_t Largest(const T* values, const Mask& selected, size_t rows, uint64_t flip) {
  constexpr size_t kRows = kUnorderedRows;
  const Integers d;
  Strands<Integers, kRows> tops(std::numeric_limits<int64_t>::min());
  const auto flipped = hn::Set(d, static_cast<int64_t>(flip));
  ForVectors<Integers, kRows>(
      values, selected, rows, [&](size_t strand, auto* at, auto lanes) HWY_ATTR {
        auto& top = tops.vectors[strand];
        top = hn::IfThenElse(lanes, hn::Max(top, hn::Xor(LoadOrdered(at), flipped)), top);
      });
  auto top = tops.vectors[0];
  for (const auto& other : tops.vectors) top = hn::Max(top, other);
  return OrderedBits(hn::GetLane(hn::MaxOfLanes(d, top)));
}

}  // namespace

void SumIntegers(std::span<const int64_t* const> columns, const Mask& selected, size_t rows,
                 int64_t* sums) {
  size_t done = 0;
  for (; done + 2 <= columns.size(); done += 2)
    SumColumns<2>(&columns[done], selected, rows, sums + done);
  if (done < columns.size()) SumColumns<1>(&columns[done], selected, rows, sums + done);
}

double SumReals(const double* values, const Mask& selected, size_t rows) {
  constexpr size_t kRows = 32;
  const Reals d;
  Strands<Reals, kRows> sums;
  ForVectors<Reals, kRows>(values, selected, rows,
                           [&](size_t strand, auto* at, auto lanes) HWY_ATTR {
                             auto& sum = sums.vectors[strand];
                             sum = AddWhere(lanes, sum, hn::LoadU(d, at));
                           });
  return sums.Sum();
}

double SumFloats(const float* values, const float* factors, const Mask& selected, size_t rows) {
  constexpr size_t kRows = 64;  // so that a lane adds at most 64 values of a tile
  using Floats = hn::ScalableTag<float>;
  const Floats d;
  Strands<Floats, kRows> sums;
  ForVectors<Floats, kRows>(values, selected, rows,
                            [&](size_t strand, auto* at, auto lanes) HWY_ATTR {
                              auto& sum = sums.vectors[strand];
                              auto term = hn::LoadU(d, at);
                              if (factors != nullptr)
                                term = hn::Mul(term, hn::LoadU(d, factors + (at - values)));
                              sum = AddWhere(lanes, sum, term);
                            });
  return sums.Sum();
}

PowerSums IntegerPowers(const int64_t* values, const Mask& selected, size_t rows, double pivot,
                        int powers) {
  return powers == 2 ? Powers<2>(values, selected, rows, pivot)
                     : Powers<4>(values, selected, rows, pivot);
}

PowerSums RealPowers(const double* values, const Mask& selected, size_t rows, double pivot,
                     int powers) {
  return powers == 2 ? Powers<2>(values, selected, rows, pivot)
                     : Powers<4>(values, selected, rows, pivot);
}

void IntegerSquares(const int64_t* values, std::span<const Mask* const> masks, size_t rows,
                    SumAndSquares<double>* out) {
  Squares(values, masks, rows, out);
}

void RealSquares(const double* values, std::span<const Mask* const> masks, size_t rows,
                 SumAndSquares<double>* out) {
  Squares(values, masks, rows, out);
}

uint64_t LargestInteger(const int64_t* values, const Mask& selected, size_t rows, uint64_t flip) {
  return Largest(values, selected, rows, flip);
}

uint64_t LargestReal(const double* values, const Mask& selected, size_t rows, uint64_t flip) {
  return Largest(values, selected, rows, flip);
}

GroupMoments GroupMomentsOf(const double* values, const int32_t* groups, int32_t group, size_t rows,
                            double pivot) {
  const Reals d;
  GroupMoments found{.pivot = pivot};
  Strands<Reals, kMomentRows> counts;
  Strands<Reals, kMomentRows> sums;
  Strands<Reals, kMomentRows> offsets;
  Strands<Reals, kMomentRows> squares;
  const auto highest = hn::Set(d, found.least);
  const auto lowest = hn::Set(d, found.greatest);
  auto least = highest;
  auto greatest = lowest;
  for (size_t first = 0; first < rows; first += kMomentRows) {
    HWY_UNROLL(16)
    for (size_t i = 0; i < kMomentRows / kLanes; ++i) {
      const size_t row = first + i * kLanes;
      const auto value = hn::LoadU(d, values + row);
      auto counted = hn::Not(hn::IsNaN(value));
      if (groups != nullptr) {
        const auto ids = hn::PromoteTo(d, hn::LoadU(hn::Rebind<int32_t, Reals>(), groups + row));
        counted = hn::And(counted, hn::Eq(ids, hn::Set(d, group)));
      }
      const auto offset = hn::IfThenElseZero(counted, hn::Sub(value, hn::Set(d, pivot)));
      counts.vectors[i] = hn::Add(counts.vectors[i], hn::IfThenElseZero(counted, hn::Set(d, 1)));
      sums.vectors[i] = hn::Add(sums.vectors[i], hn::IfThenElseZero(counted, value));
      offsets.vectors[i] = hn::Add(offsets.vectors[i], offset);
      squares.vectors[i] = hn::Add(squares.vectors[i], hn::Mul(offset, offset));
      least = hn::Min(least, hn::IfThenElse(counted, value, highest));
      greatest = hn::Max(greatest, hn::IfThenElse(counted, value, lowest));
    }
  }
  found.count = static_cast<uint64_t>(counts.Sum());
  found.sum = sums.Sum();
  found.offsets = offsets.Sum();
  found.squares = squares.Sum();
  found.least = hn::GetLane(hn::MinOfLanes(d, least));
  found.greatest = hn::GetLane(hn::MaxOfLanes(d, greatest));
  return found;
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(SumIntegers);
HWY_EXPORT(SumReals);
HWY_EXPORT(SumFloats);
HWY_EXPORT(IntegerPowers);
HWY_EXPORT(RealPowers);
HWY_EXPORT(IntegerSquares);
HWY_EXPORT(RealSquares);
HWY_EXPORT(LargestInteger);
HWY_EXPORT(LargestReal);
HWY_EXPORT(GroupMomentsOf);

GroupMoments MomentsOfGroup(const double* values, const int32_t* groups, int32_t group, size_t rows,
                            double pivot) {
  return HWY_DYNAMIC_DISPATCH(GroupMomentsOf)(values, groups, group, rows, pivot);
}

void SumSelected(std::span<const int64_t* const> columns, const Mask& selected, size_t rows,
                 int64_t* sums) {
  HWY_DYNAMIC_DISPATCH(SumIntegers)(columns, selected, rows, sums);
}

double SumSelected(const double* values, const Mask& selected, size_t rows) {
  return HWY_DYNAMIC_DISPATCH(SumReals)(values, selected, rows);
}

double SumSelected(const float* values, const float* factors, const Mask& selected, size_t rows) {
  return HWY_DYNAMIC_DISPATCH(SumFloats)(values, factors, selected, rows);
}

PowerSums SumPowers(const int64_t* values, const Mask& selected, size_t rows, double pivot,
                    int powers) {
  return HWY_DYNAMIC_DISPATCH(IntegerPowers)(values, selected, rows, pivot, powers);
}

PowerSums SumPowers(const double* values, const Mask& selected, size_t rows, double pivot,
                    int powers) {
  return HWY_DYNAMIC_DISPATCH(RealPowers)(values, selected, rows, pivot, powers);
}

void SumSquaredValues(const int64_t* values, std::span<const Mask* const> masks, size_t rows,
                      SumAndSquares<double>* out) {
  HWY_DYNAMIC_DISPATCH(IntegerSquares)(values, masks, rows, out);
}

void SumSquaredValues(const double* values, std::span<const Mask* const> masks, size_t rows,
                      SumAndSquares<double>* out) {
  HWY_DYNAMIC_DISPATCH(RealSquares)(values, masks, rows, out);
}

uint64_t LargestSelected(const int64_t* values, const Mask& selected, size_t rows, uint64_t flip) {
  return HWY_DYNAMIC_DISPATCH(LargestInteger)(values, selected, rows, flip);
}

uint64_t LargestSelected(const double* values, const Mask& selected, size_t rows, uint64_t flip) {
  return HWY_DYNAMIC_DISPATCH(LargestReal)(values, selected, rows, flip);
}

}  // namespace circa
#endif
