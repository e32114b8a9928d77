#include "kernels/waves.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/waves.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

using Lanes = hn::Vec<Reals>;

// A number of twice the precision, as a sum.
struct Long {
  Lanes high;
  Lanes low;
};

// The coefficient of xⁿ in the series of the cosine, or for an odd n of the sine, as such a sum.
constexpr auto kSeries = [] {
  std::array<std::array<double, 2>, 20> terms{};
  long double size = 1;
  for (size_t n = 0; n < terms.size(); size /= ++n) {
    const long double term = n / 2 % 2 == 0 ? size : -size;
    const auto high = static_cast<double>(term);
    terms[n] = {high, static_cast<double>(term - high)};
  }
  return terms;
}();

// The sine of x + turns × π/2, to within 0.02 units of the last place before it is rounded. Returns
// a bit for each lane that it could not settle.
HWY_INLINE unsigned Sines(Lanes x, int64_t turns, double* out) {
  const Reals d;
  const auto all = [&](double value) HWY_ATTR { return hn::Set(d, value); };
  const Lanes shifted = hn::MulAdd(x, all(2 / std::numbers::pi), all(kUnitSpacing));
  const Lanes k = hn::Sub(shifted, all(kUnitSpacing));
  const auto quadrant = hn::Add(hn::BitCast(Integers(), shifted), hn::Set(Integers(), turns));
  const auto is_cosine = hn::RebindMask(d, hn::TestBit(quadrant, hn::Set(Integers(), 1)));

  const Lanes rest_of_pi = all(6.123233995736766e-17);
  const Lanes rough = hn::NegMulAdd(k, all(std::numbers::pi / 2), x);  // exact
  Long r{hn::NegMulAdd(k, rest_of_pi, rough), {}};
  r.low = hn::NegMulAdd(k, rest_of_pi, hn::Sub(rough, r.high));
  Long square{hn::Mul(r.high, r.high), {}};
  square.low = hn::MulAdd(hn::Add(r.high, r.high), r.low, hn::MulSub(r.high, r.high, square.high));

  const auto term = [&](size_t power, size_t part) HWY_ATTR {
    return hn::IfThenElse(is_cosine, all(kSeries[2 * power][part]),
                          all(kSeries[2 * power + 1][part]));
  };
  Long sum{term(9, 0), hn::Zero(d)};
  HWY_UNROLL(6)
  for (size_t power = 8; power > 2; --power)
    sum.high = hn::MulAdd(sum.high, square.high, term(power, 0));
  HWY_UNROLL(3)
  for (size_t power = 3; power-- > 0;) {
    const Lanes high = hn::MulAdd(sum.high, square.high, term(power, 0));
    const Lanes lost = hn::MulAdd(sum.high, square.high, hn::Sub(term(power, 0), high));
    sum = {high, hn::MulAdd(sum.low, square.high,
                            hn::MulAdd(sum.high, square.low, hn::Add(lost, term(power, 1))))};
  }
  const Lanes factor = hn::IfThenElse(is_cosine, all(1), r.high);
  const Lanes small =
      hn::MulAdd(factor, sum.low, hn::IfThenZeroElse(is_cosine, hn::Mul(r.low, sum.high)));
  const Lanes result = hn::MulAdd(factor, sum.high, small);
  const Lanes error = hn::Add(hn::MulSub(factor, sum.high, result), small);
  const Lanes sign = hn::And(hn::BitCast(d, hn::ShiftLeft<62>(quadrant)), hn::SignBit(d));
  hn::StoreU(hn::Xor(result, sign), d, out);

  // The C library is off by at most 0.05 units before it rounds.
  const auto is_clear = hn::Eq(hn::MulAdd(error, all(1.17), result), result);
  const auto is_reduced =
      hn::And(hn::Lt(hn::Abs(x), all(0x1p20)), hn::Gt(hn::Abs(rough), all(1e-6)));
  uint64_t open = 0;
  hn::StoreMaskBits(d, hn::Not(hn::And(is_clear, is_reduced)), reinterpret_cast<uint8_t*>(&open));
  return open;
}

// A value gives the same result in whichever row it is.
void WaveOn(Wave wave, const double* x, size_t rows, double* out) {
  constexpr size_t kRun = 64;
  for (size_t first = 0; first < rows; first += kRun) {
    const size_t count = std::min(kRun, rows - first);
    std::array<double, kRun> given{};
    std::array<double, kRun> results{};
    std::copy_n(x + first, count, given.begin());
    uint64_t open = HWY_NATIVE_FMA ? 0 : ~uint64_t{0};
    for (size_t i = 0; HWY_NATIVE_FMA && i < count; i += kLanes)
      open |=
          uint64_t{Sines(hn::LoadU(Reals(), &given[i]), wave == Wave::kSine ? 0 : 1, &results[i])}
          << i;
    for (open &= ~uint64_t{0} >> (kRun - count); open != 0; open &= open - 1) {
      const int i = std::countr_zero(open);
      results[i] = wave == Wave::kSine ? std::sin(given[i]) : std::cos(given[i]);
    }
    std::copy_n(results.begin(), count, out + first);
  }
}

}  // namespace
}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(WaveOn);

void ComputeWave(Wave wave, std::span<const double> x, double* out) {
  HWY_DYNAMIC_DISPATCH(WaveOn)(wave, x.data(), x.size(), out);
}

}  // namespace circa
#endif
