#include "kernels/narrow_arrays.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/buffer.h"
#include "base/random.h"
#include "kernels/narrow_exact.h"
#include "kernels/reduce.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/narrow_arrays.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/narrow_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::narrow::HWY_NAMESPACE {
namespace {

// Values go through the stages in strips, all of which fit the first-level cache together.
constexpr size_t kStrip = 512;

template <typename T>
struct alignas(kCacheLine) Strip : std::array<T, kStrip> {};

template <typename T>
constexpr size_t kStep = hn::MaxLanes(hn::ScalableTag<T>());

// Highway 1.0.3 lacks most of these conversions, and the compiler vectorises them all.
template <typename From, typename To>
HWY_NOINLINE void Cast(const From* HWY_RESTRICT from, size_t count, To* HWY_RESTRICT to) {
  for (size_t i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
}

template <typename T, typename Memory>
HWY_INLINE auto* ElementAt(const View<Memory>& view, size_t index) {
  return static_cast<std::conditional_t<std::is_const_v<Memory>, const T, T>*>(view.data) + index;
}

// Whether the elements are a T's bits as they stand.
template <typename T, typename Memory>
HWY_INLINE bool Stores(const View<Memory>& view) {
  return view.element_bytes == sizeof(T) && view.format == FormatLanes<T>::kOwn;
}

template <typename Memory, typename Visit>
HWY_INLINE void WithPatterns(const View<Memory>& view, size_t index, const Visit& visit) {
  if (view.element_bytes == 1) return visit(ElementAt<uint8_t>(view, index));
  if (view.element_bytes == 2) return visit(ElementAt<uint16_t>(view, index));
  if (view.element_bytes == 4) return visit(ElementAt<uint32_t>(view, index));
  visit(ElementAt<uint64_t>(view, index));
}

// Returns a whole strip, in the input or in `room`: `count` values from `first` on, then zeros.
template <typename T>
HWY_NOINLINE const T* Read(const Input& input, size_t first, size_t count, Strip<T>& room) {
  using Lanes = FormatLanes<T>;
  if (Stores<T>(input)) {
    if (count == kStrip) return ElementAt<T>(input, first);
    std::memcpy(room.data(), ElementAt<T>(input, first), count * sizeof(T));
  } else if (Stores<float>(input)) {
    Cast(ElementAt<float>(input, first), count, room.data());
  } else {
    Strip<typename Lanes::Bits> patterns;
    WithPatterns(input, first, [&](auto* from) HWY_ATTR { Cast(from, count, patterns.data()); });
    std::fill(patterns.begin() + count, patterns.end(), 0);
    const Lanes lanes(input.format);
    for (size_t i = 0; i < count; i += kStep<T>) {
      Lanes::Store(lanes.Unpack(hn::Load(typename Lanes::D(), &patterns[i])), &room[i]);
    }
  }
  std::fill(room.begin() + count, room.end(), T{0});
  return room.data();
}

// Stores the first `count` of a strip of values that the output's format has.
template <typename T>
HWY_NOINLINE void Write(const T* values, size_t count, const Output& out, size_t first) {
  using Lanes = FormatLanes<T>;
  if (Stores<T>(out)) {
    std::memcpy(ElementAt<T>(out, first), values, count * sizeof(T));
  } else if (Stores<float>(out)) {
    Cast(values, count, ElementAt<float>(out, first));
  } else {
    Strip<hwy::MakeUnsigned<T>> patterns;
    const hn::ScalableTag<hwy::MakeUnsigned<T>> d;
    const Lanes lanes(out.format);
    for (size_t i = 0; i < count; i += kStep<T>) {
      hn::Store(hn::BitCast(d, lanes.Pack(Lanes::Load(values + i))), d, &patterns[i]);
    }
    WithPatterns(out, first, [&](auto* to) HWY_ATTR { Cast(patterns.data(), count, to); });
  }
}

// The rounders are passed by value so that no store can be taken to change them.
template <typename T>
HWY_NOINLINE void RoundStrip(const Rounder<T> rounder, Rounding rounding, const T* values, T* out) {
  using Lanes = FormatLanes<T>;
  if (rounding == Rounding::kNearest) {
    for (size_t i = 0; i < kStrip; i += kStep<T>) {
      Lanes::Store(rounder.Nearest(Lanes::Load(values + i)), out + i);
    }
  } else {
    for (size_t i = 0; i < kStrip; i += kStep<T>) {
      Lanes::Store(rounder.TowardZero(Lanes::Load(values + i)), out + i);
    }
  }
}

// `position` is the strip's in the arrays.
HWY_NOINLINE void RoundWithTails(const Rounder<double> rounder, const Options& options,
                                 size_t position, const double* values, const Strip<int64_t>& tails,
                                 double* out) {
  using Lanes = FormatLanes<double>;
  const Lanes::D d;
  if (options.rounding == Rounding::kNearest) {
    for (size_t i = 0; i < kStrip; i += kStep<double>) {
      Lanes::Store(rounder.Nearest(Lanes::Load(values + i), hn::Load(d, &tails[i])), out + i);
    }
    return;
  }
  Strip<int64_t> random;
  const uint64_t seed = options.seed;
  const uint64_t first = options.first_position + position;
  for (size_t i = 0; i < kStrip; ++i) random[i] = static_cast<int64_t>(RandomAt(seed, first + i));
  for (size_t i = 0; i < kStrip; i += kStep<double>) {
    const auto bits = Lanes::Load(values + i);
    Lanes::Store(rounder.Stochastic(bits, hn::Load(d, &tails[i]), hn::Load(d, &random[i])),
                 out + i);
  }
}

// Computes a strip in doubles, and redoes in integers what may not have come out exact, which is
// rare for narrow operands. Returns whether there was any such result.
template <Operation kOperation>
HWY_NOINLINE bool Combine(const double* left, const double* right, Strip<double>& results,
                          Strip<int64_t>& tails) {
  using Lanes = FormatLanes<double>;
  const hn::ScalableTag<double> d;
  const Lanes::D words;
  const auto infinity = hn::Set(d, std::numeric_limits<double>::infinity());
  auto any_doubt = hn::Zero(words);
  for (size_t i = 0; i < kStrip; i += kStep<double>) {
    const auto a = hn::LoadU(d, left + i);
    const auto b = hn::LoadU(d, right + i);
    const auto result = kOperation == Operation::kAdd ? hn::Add(a, b) : hn::Mul(a, b);
    // At least one of the two differences is computed exactly.
    auto exact = hn::And(hn::Eq(hn::Sub(result, a), b), hn::Eq(hn::Sub(result, b), a));
    if constexpr (kOperation == Operation::kMultiply) {
      // Two significands of 26 bits have an exact product, if it is well within the range.
      const auto low = hn::And(hn::BitCast(words, hn::Or(a, b)), hn::Set(words, (1 << 27) - 1));
      const auto in_range = hn::And(hn::Gt(hn::Abs(result), hn::Set(d, 0x1p-1021)),
                                    hn::Lt(hn::Abs(result), infinity));
      exact = hn::And(hn::RebindMask(d, hn::Eq(low, hn::Zero(words))), in_range);
    }
    const auto ordinary = [&](auto value) HWY_ATTR {
      return hn::And(hn::Gt(hn::Abs(value), hn::Zero(d)), hn::Lt(hn::Abs(value), infinity));
    };
    const auto doubt = hn::VecFromMask(
        words, hn::RebindMask(words, hn::AndNot(exact, hn::And(ordinary(a), ordinary(b)))));
    any_doubt = hn::Or(any_doubt, doubt);
    hn::Store(doubt, words, &tails[i]);
    // Which NaN the processor makes depends on its kind and on the order of the operands.
    const auto nan = hn::Set(d, std::numeric_limits<double>::quiet_NaN());
    hn::Store(hn::IfThenElse(hn::Eq(result, result), result, nan), d, &results[i]);
  }
  if (hn::AllTrue(words, hn::Eq(any_doubt, hn::Zero(words)))) return false;
  for (size_t i = 0; i < kStrip; ++i) {
    if (tails[i] == 0) continue;
    const Unrounded result = kOperation == Operation::kAdd ? UnroundedSum(left[i], right[i])
                                                           : UnroundedProduct(left[i], right[i]);
    results[i] = result.truncated;
    tails[i] = static_cast<int64_t>(result.tail);
  }
  return true;
}

// The results of a strip before rounding.
class Operands {
 public:
  const double* Compute(const Task& task, size_t first, size_t count) {
    const double* left = Read(task.left, first, count, left_);
    if (task.operation == Operation::kRound) return left;
    const double* right = Read(task.right, first, count, right_);
    has_tails_ = task.operation == Operation::kAdd
                     ? Combine<Operation::kAdd>(left, right, results_, tails_)
                     : Combine<Operation::kMultiply>(left, right, results_, tails_);
    return results_.data();
  }

  const Strip<int64_t>& tails() const { return tails_; }
  bool has_tails() const { return has_tails_; }

 private:
  Strip<double> left_;
  Strip<double> right_;
  Strip<double> results_;
  Strip<int64_t> tails_{};
  bool has_tails_ = false;
};

// Calls `produce(first, count, rounded)` to fill each strip, right in the output where it can.
template <typename T, typename Produce>
HWY_INLINE void FillStrips(const Output& out, size_t begin, size_t end, const Produce& produce) {
  Strip<T> room;
  for (size_t first = begin; first < end; first += kStrip) {
    const size_t count = std::min(kStrip, end - first);
    const bool direct = count == kStrip && Stores<T>(out);
    produce(first, count, direct ? ElementAt<T>(out, first) : room.data());
    if (!direct) Write(room.data(), count, out, first);
  }
}

void RunInFloats(const Task& task, size_t begin, size_t end) {
  const Rounder<float> rounder(task.format, task.out.format, task.options.saturate);
  Strip<float> room;
  FillStrips<float>(task.out, begin, end, [&](size_t first, size_t count, float* out) HWY_ATTR {
    RoundStrip(rounder, task.options.rounding, Read(task.left, first, count, room), out);
  });
}

void RunInDoubles(const Task& task, size_t begin, size_t end) {
  const Rounder<double> rounder(task.format, task.out.format, task.options.saturate);
  const Rounding rounding = task.options.rounding;
  Operands operands;
  FillStrips<double>(task.out, begin, end, [&](size_t first, size_t count, double* out) HWY_ATTR {
    const double* values = operands.Compute(task, first, count);
    if (rounding == Rounding::kStochastic ||
        (rounding == Rounding::kNearest && operands.has_tails())) {
      RoundWithTails(rounder, task.options, first, values, operands.tails(), out);
    } else {
      RoundStrip(rounder, rounding, values, out);
    }
  });
}

}  // namespace

void RunStrips(const Task& task, size_t begin, size_t end) {
  // Stochastic rounding stays in doubles, where a lane holds all 64 bits of a random number.
  const bool floats_suffice =
      task.operation == Operation::kRound && task.options.rounding != Rounding::kStochastic &&
      Holds(kF32, task.left.format) && Holds(kF32, task.format) && Holds(kF32, task.out.format);
  (floats_suffice ? RunInFloats : RunInDoubles)(task, begin, end);
}

double SumStrips(const Input& values, const std::optional<Input>& factors, size_t begin,
                 size_t end) {
  const hn::ScalableTag<double> d;
  Strip<double> value_room;
  Strip<double> factor_room;
  Mask all;
  all.Fill(kStrip);
  double sum = 0;
  for (size_t first = begin; first < end; first += kStrip) {
    const size_t count = std::min(kStrip, end - first);
    const double* terms = Read(values, first, count, value_room);
    if (factors) {
      const double* by = Read(*factors, first, count, factor_room);
      for (size_t i = 0; i < kStrip; i += kStep<double>) {
        hn::Store(hn::Mul(hn::LoadU(d, terms + i), hn::LoadU(d, by + i)), d, &value_room[i]);
      }
      terms = value_room.data();
    }
    sum += SumSelected(terms, all, kStrip);  // a whole number of vectors needs no slack
  }
  return sum;
}

bool FindNan(const Task& task, size_t begin, size_t end) {
  Operands operands;
  for (size_t first = begin; first < end; first += kStrip) {
    const size_t count = std::min(kStrip, end - first);
    const double* values = operands.Compute(task, first, count);
    if (std::any_of(values, values + count, [](double value) { return std::isnan(value); })) {
      return true;
    }
  }
  return false;
}

}  // namespace circa::narrow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa::narrow {

HWY_EXPORT(RunStrips);
HWY_EXPORT(SumStrips);
HWY_EXPORT(FindNan);

void RunTask(const Task& task, size_t begin, size_t end) {
  HWY_DYNAMIC_DISPATCH(RunStrips)(task, begin, end);
}

double SumRange(const Input& values, const std::optional<Input>& factors, size_t begin,
                size_t end) {
  return HWY_DYNAMIC_DISPATCH(SumStrips)(values, factors, begin, end);
}

bool YieldsNan(const Task& task, size_t begin, size_t end) {
  return HWY_DYNAMIC_DISPATCH(FindNan)(task, begin, end);
}

}  // namespace circa::narrow
#endif
