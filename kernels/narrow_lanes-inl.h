// Rounds, packs and unpacks one vector of floats or doubles, by integer work on their bit patterns.
// Included once per target, after hwy/highway.h.
#if defined(CIRCA_KERNELS_NARROW_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CIRCA_KERNELS_NARROW_LANES_INL_H
#undef CIRCA_KERNELS_NARROW_LANES_INL_H
#else
#define CIRCA_KERNELS_NARROW_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <bit>
#include <limits>

#include "kernels/narrow_format.h"

HWY_BEFORE_NAMESPACE();
namespace circa::narrow::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A format seen from lanes of T, which must hold it.
template <typename T>
class FormatLanes {
 public:
  using Bits = hwy::MakeSigned<T>;
  using D = hn::ScalableTag<Bits>;
  using V = hn::Vec<D>;
  static constexpr Format kOwn = sizeof(T) == sizeof(float) ? kF32 : kF64;

  explicit FormatLanes(Format format)
      : format_(format),
        dropped_(kMantissa - format.mantissa_bits),
        lowest_(LowestExponent(format) - LowestExponent(kOwn) + 1) {}

  static HWY_INLINE V Load(const T* values) {
    return hn::BitCast(D(), hn::LoadU(Values(), values));
  }
  static HWY_INLINE void Store(V bits, T* values) {
    hn::StoreU(hn::BitCast(Values(), bits), Values(), values);
  }

  // The patterns of values that the format has.
  HWY_INLINE V Pack(V bits) const {
    const V magnitude = Magnitude(bits);
    const V binades = hn::Sub(hn::Max(Exponent(magnitude), All(lowest_)), All(lowest_));
    V pattern = hn::Add(Down(Significand(magnitude), hn::Min(Discarded(magnitude), All(kTopBit))),
                        hn::ShiftLeftSame(binades, format_.mantissa_bits));
    pattern =
        hn::IfThenElse(hn::Eq(magnitude, All(kInfinity)), All(OverflowPattern(format_)), pattern);
    pattern = hn::IfThenElse(hn::Gt(magnitude, All(kInfinity)), All(NanPattern(format_)), pattern);
    return hn::Or(pattern, hn::And(hn::BroadcastSignBit(bits), All(MagnitudeMask(format_) + 1)));
  }

  HWY_INLINE V Unpack(V patterns) const {
    const V magnitude = hn::And(patterns, All(MagnitudeMask(format_)));
    const V aligned = hn::ShiftLeftSame(magnitude, dropped_);
    const V first_normal = All(lowest_ * kImplied);
    const V normal = hn::Add(aligned, All((lowest_ - 1) * kImplied));
    // Read under the lowest exponent, a subnormal is too large by exactly the implied one.
    const auto subnormal = hn::Sub(hn::BitCast(Values(), hn::Add(aligned, first_normal)),
                                   hn::BitCast(Values(), first_normal));
    V bits = hn::IfThenElse(hn::Lt(aligned, All(kImplied)), hn::BitCast(D(), subnormal), normal);
    const V overflow = All(OverflowPattern(format_));
    bits = hn::IfThenElse(hn::Eq(magnitude, overflow), All(Overflow()), bits);
    bits = hn::IfThenElse(hn::Gt(magnitude, overflow), All(kNan), bits);
    return WithSignOf(hn::ShiftLeftSame(patterns, kOwn.bits() - format_.bits()), bits);
  }

 protected:
  using Values = hn::ScalableTag<T>;
  using Unsigned = hn::RebindToUnsigned<D>;
  static constexpr int kMantissa = kOwn.mantissa_bits;
  static constexpr int kTopBit = kOwn.bits() - 1;
  static constexpr uint64_t kImplied = uint64_t{1} << kMantissa;
  static constexpr uint64_t kInfinity = OverflowPattern(kOwn);
  static constexpr uint64_t kNan = NanPattern(kOwn);

  static HWY_INLINE V All(uint64_t bits) { return hn::Set(D(), static_cast<Bits>(bits)); }
  static HWY_INLINE V Up(V bits, V places) {
    return hn::BitCast(D(),
                       hn::Shl(hn::BitCast(Unsigned(), bits), hn::BitCast(Unsigned(), places)));
  }
  static HWY_INLINE V Down(V bits, V places) {
    return hn::BitCast(D(),
                       hn::Shr(hn::BitCast(Unsigned(), bits), hn::BitCast(Unsigned(), places)));
  }

  static HWY_INLINE V Magnitude(V bits) { return hn::And(bits, All(MagnitudeMask(kOwn))); }
  static HWY_INLINE V WithSignOf(V bits, V magnitude) {
    return hn::Or(magnitude, hn::AndNot(All(MagnitudeMask(kOwn)), bits));
  }
  // Biased. Subnormals count as 1, since they are spaced as that exponent's numbers are.
  static HWY_INLINE V Exponent(V magnitude) {
    const auto field = hn::ShiftRight<kMantissa>(hn::BitCast(Unsigned(), magnitude));
    return hn::Max(hn::BitCast(D(), field), All(1));
  }
  static HWY_INLINE V Significand(V magnitude) {
    return hn::Sub(magnitude, hn::ShiftLeft<kMantissa>(hn::Sub(Exponent(magnitude), All(1))));
  }

  // How many of the significand's low bits the format lacks. May exceed the width of a lane.
  HWY_INLINE V Discarded(V magnitude) const {
    return hn::Max(hn::Sub(All(dropped_ + lowest_), Exponent(magnitude)), All(dropped_));
  }
  uint64_t Overflow() const { return format_.has_infinity ? kInfinity : kNan; }

 private:
  Format format_;
  int dropped_;  // mantissa bits
  int lowest_;   // the format's lowest exponent, with the bias of T
};

// Rounds lanes of T to a format. Results are kept within the range of `stored_as` too.
template <typename T>
class Rounder : FormatLanes<T> {
  using Base = FormatLanes<T>;
  using Base::All, Base::Discarded, Base::Down, Base::Magnitude, Base::Up;
  using Base::kImplied, Base::kInfinity, Base::kMantissa, Base::kNan;
  using typename Base::D, typename Base::Unsigned, typename Base::V;
  using M = hn::Mask<D>;

 public:
  Rounder(Format format, Format stored_as, bool saturate)
      : Base(format),
        smallest_(BitsOf(Smallest(format))),
        half_smallest_(BitsOf(Smallest(format) / 2)),
        largest_(BitsOf(LargestInBoth(format, stored_as))),
        overflow_(saturate ? largest_ : Base::Overflow()),
        implied_parity_(format.mantissa_bits > 0 ? kImplied : 0) {}

  HWY_INLINE V TowardZero(V bits) const {
    const V magnitude = Magnitude(bits);
    const V rounded = hn::Min(Around(magnitude).below, All(largest_));
    return Finish(bits, hn::IfThenElse(hn::Eq(magnitude, All(kInfinity)), magnitude, rounded));
  }

  HWY_INLINE V Nearest(V bits) const {
    const V magnitude = Magnitude(bits);
    const Neighbours around = Around(magnitude);
    const V rest = hn::Sub(magnitude, around.below);
    const V weight = hn::Sub(hn::Add(rest, rest), hn::VecFromMask(D(), around.odd));
    const M away = hn::Or(hn::And(around.tiny, hn::Gt(magnitude, All(half_smallest_))),
                          hn::AndNot(around.tiny, hn::Gt(weight, around.step)));
    return Choose(bits, around, away);
  }

  // These two are for doubles that go on in `tail`, as an Unrounded does.
  HWY_INLINE V Nearest(V bits, V tail) const {
    const Neighbours around = Around(Magnitude(bits));
    const V half = hn::Add(All(uint64_t{1} << 63), hn::VecFromMask(D(), around.odd));
    return Choose(bits, around, FractionExceeds(half, Magnitude(bits), tail));
  }

  HWY_INLINE V Stochastic(V bits, V tail, V random) const {
    return Choose(bits, Around(Magnitude(bits)), FractionExceeds(random, Magnitude(bits), tail));
  }

 private:
  // The format's numbers on either side of a magnitude are `below` and `below + step`.
  struct Neighbours {
    V below;
    V step;
    M odd;   // the pattern of `below`
    M tiny;  // `below` is zero
  };

  static uint64_t BitsOf(double value) {
    return std::bit_cast<hwy::MakeUnsigned<T>>(static_cast<T>(value));
  }

  HWY_INLINE Neighbours Around(V magnitude) const {
    const M tiny = hn::Lt(magnitude, All(smallest_));
    const V unit = Up(All(1), hn::Min(Discarded(magnitude), All(kMantissa)));
    const V below = hn::IfThenZeroElse(tiny, hn::AndNot(hn::Sub(unit, All(1)), magnitude));
    const M odd = hn::AndNot(tiny, hn::TestBit(hn::Or(magnitude, All(implied_parity_)), unit));
    return {below, hn::IfThenElse(tiny, All(smallest_), unit), odd, tiny};
  }

  // Compares what rounding discards, in 2^-64ths of a step, with `threshold`.
  HWY_INLINE M FractionExceeds(V threshold, V magnitude, V tail) const {
    const V significand = Base::Significand(magnitude);
    const V discarded = Discarded(magnitude);
    const V places = hn::Min(discarded, All(63));
    // In two steps, since a shift by 64 is undefined.
    const auto shifted_out = [&](V bits) HWY_ATTR {
      return Up(hn::Add(bits, bits), hn::Sub(All(63), places));
    };
    const V sticky = hn::IfThenZeroElse(hn::Eq(shifted_out(tail), All(0)), All(1));
    const V near = hn::Or(hn::Or(shifted_out(significand), Down(tail, places)), sticky);
    const V beyond = hn::Sub(hn::Max(discarded, All(64)), All(64));
    const V far = Down(significand, hn::Min(beyond, All(63)));
    const V fraction = hn::IfThenElse(hn::Lt(discarded, All(64)), near, far);
    return hn::RebindMask(
        D(), hn::Gt(hn::BitCast(Unsigned(), fraction), hn::BitCast(Unsigned(), threshold)));
  }

  HWY_INLINE V Choose(V bits, const Neighbours& around, M away) const {
    return Finish(bits, hn::Add(around.below, hn::IfThenElseZero(away, around.step)));
  }

  HWY_INLINE V Finish(V bits, V rounded) const {
    rounded = hn::IfThenElse(hn::Gt(rounded, All(largest_)), All(overflow_), rounded);
    rounded = hn::IfThenElse(hn::Gt(Magnitude(bits), All(kInfinity)), All(kNan), rounded);
    return Base::WithSignOf(bits, rounded);
  }

  uint64_t smallest_;
  uint64_t half_smallest_;
  uint64_t largest_;
  uint64_t overflow_;
  // Where only the implied one is kept, it is the pattern's last bit, unless there is no mantissa.
  uint64_t implied_parity_;
};

}  // namespace circa::narrow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
