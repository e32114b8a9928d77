#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "circa/distributions.h"
#include "circa/error.h"
#include "synopses/ordered/frequencies.h"
#include "synopses/ordered/haar_summary.h"
#include "synopses/ordered/prepared.h"
#include "synopses/ordered/range_sums.h"
#include "synopses/rows.h"

namespace circa::synopses {
namespace {

constexpr size_t kMostCoefficients = size_t{1} << 20;
constexpr double kLargestValue = 1e250;
static_assert(kLargestValue < kLargestCoefficient / 1024);
// A series is summarised when it has this many steps more than a summary can expand to.
constexpr size_t kPendingSteps = 16384;

struct WaveletState;

struct Answers {
  explicit Answers(const WaveletState& state);
  Answers(HaarSummary whole, size_t size);

  HaarSummary saved;
  HaarSummary largest;
  RangeSums sums;
};

struct WaveletState {
  size_t size = 0;
  Wavelet::Of of{};
  KeyType type;
  Steps series{std::vector<Step>(1)};
  Frequencies frequencies;
  // What it was read from, until it changes. Summarising that again could only add to its errors.
  std::optional<HaarSummary> unchanged;
  Prepared<Answers> view;

  bool is_series() const { return of == Wavelet::Of::kSeries; }
  const Answers& answers() const { return view.Get(*this); }

  HaarSummary Summary() const {
    if (unchanged) return *unchanged;
    if (is_series()) return {series, size, HaarSummary::Ends::kKept};
    return {frequencies.Function(), size, HaarSummary::Ends::kKept};
  }

  void ShrinkSeries() {
    if (series.steps.size() > kPendingSteps + 8 * size) series = Summary().Expand();
  }
};

Answers::Answers(const WaveletState& state) : Answers(state.Summary(), state.size) {}

Answers::Answers(HaarSummary whole, size_t size)
    : saved(std::move(whole)),
      largest(saved.Expand(), size, HaarSummary::Ends::kLikeOthers),
      sums(largest.Expand(), saved.Expand()) {}

WaveletState& Grow(std::any& state) {
  auto& grown = Change<WaveletState>(state);
  grown.unchanged.reset();
  return grown;
}

std::vector<double> NumbersOf(const Vector& values) {
  if (!KeyType(values.type).is_summable()) {
    throw Error(fmt::format("cannot make a series of {} values: give numbers", values.type.Name()));
  }
  std::vector<double> numbers(values.size);
  const double units = UnitsPerOne(values.type);
  for (size_t row = 0; row < values.size; ++row) {
    numbers[row] = IsReal(values.type) ? values.reals[row]
                                       : static_cast<double>(values.IntegerAt(row)) / units;
    if (std::abs(numbers[row]) <= kLargestValue) continue;
    throw Error(fmt::format("cannot add {} to a wavelet's series: give finite numbers up to {}",
                            numbers[row], kLargestValue));
  }
  return numbers;
}

// A position that is only partly in the range may have all its rows there, or none.
Estimate CountIn(KeyRange keys, const WaveletState& state, double rows) {
  const KeyRange all = state.frequencies.range();
  const int shift = state.frequencies.shift();
  const RangeSums& sums = state.answers().sums;
  const int64_t first = keys.min >> shift;
  const int64_t end = (keys.max >> shift) + 1;
  const uint64_t within = (uint64_t{1} << shift) - 1;
  const uint64_t below = keys.min == all.min ? 0 : keys.min & within;
  const uint64_t above = keys.max == all.max ? 0 : ~keys.max & within;
  const RangeSum outer = sums.Between(first, end);
  const RangeSum inner = sums.Between(first + (below > 0 ? 1 : 0), end - (above > 0 ? 1 : 0));
  const double outside = sums.Between(first, first + 1).value * static_cast<double>(below) +
                         sums.Between(end - 1, end).value * static_cast<double>(above);
  const double cuts = (keys.min > all.min ? 1 : 0) + (keys.max < all.max ? 1 : 0);
  if (cuts == 0) return Estimate::Exact(rows);
  // The least and the greatest value are surely in the range or surely not.
  const double lower = std::clamp(std::ceil(inner.bounds.lo), 2 - cuts, rows - cuts);
  return Estimate::Sure(outer.value - std::ldexp(outside, -shift), lower,
                        std::clamp(std::floor(outer.bounds.hi), lower, rows - cuts));
}

}  // namespace

Wavelet::Wavelet(size_t size, Of of) {
  auto& state = state_.emplace<WaveletState>();
  state.size = size;
  state.of = of;
  if (size < 1 || size > kMostCoefficients) {
    Refuse("make", fmt::format("it cannot keep {} coefficients. Choose from 1 to {}", size,
                               kMostCoefficients));
  }
}

size_t Wavelet::size() const { return Inspect<WaveletState>(state_).size; }
Wavelet::Of Wavelet::of() const { return Inspect<WaveletState>(state_).of; }
Type Wavelet::type() const { return Inspect<WaveletState>(state_).type.type(); }

size_t Wavelet::bytes() const {
  const auto& state = Inspect<WaveletState>(state_);
  return sizeof(state) + state.series.steps.capacity() * sizeof(Step) + state.frequencies.bytes();
}

Estimate Wavelet::Point(const Value& at) const {
  if (at.is_null()) throw Error("cannot read a wavelet at NULL: give a position or a value");
  const auto& state = Inspect<WaveletState>(state_);
  if (state.is_series() &&
      Overlap(state.type.KeysIn({at, at}), {0, state.series.end() - 1}).empty()) {
    Refuse("read", fmt::format("its series of {} values has no position {}. Give a whole number "
                               "from 0 that is below its length",
                               count(), at.ToDouble()));
  }
  return Sum({at, at});
}

Estimate Wavelet::Sum(const ValueRange& range) const {
  const auto& state = Inspect<WaveletState>(state_);
  const KeyRange keys =
      Overlap(state.type.KeysIn(range),
              state.is_series() ? KeyRange{0, state.series.end() - 1} : state.frequencies.range());
  if (keys.empty()) return Estimate::Exact(0);
  if (!state.is_series()) return CountIn(keys, state, static_cast<double>(count()));
  const RangeSum sum = state.answers().sums.Between(keys.min, keys.max + 1);
  return Estimate::Sure(sum.value, sum.bounds.lo, sum.bounds.hi);
}

std::vector<HaarCoefficient> Wavelet::Coefficients() const {
  if (count() == 0) return {};
  return Inspect<WaveletState>(state_).answers().largest.Coefficients();
}

void Wavelet::Add(const Rows& rows) {
  const Vector& values = rows.values();
  if (of() == Of::kFrequencies) {
    if (IsReal(values.type) && type().id == TypeId::kNull) {
      Refuse("update", fmt::format("it counts whole steps, which {} values lack. Cast them to "
                                   "integers or decimals, or use a histogram",
                                   values.type.Name()));
    }
    Buffer<int64_t> keys(rows.size);
    auto& state = Grow(state_);
    state.type.Encode(values, keys.data());
    state.frequencies.Add(keys);
    return;
  }
  const std::vector<double> numbers = NumbersOf(values);
  auto& state = Grow(state_);
  state.type = KeyType({TypeId::kBigInt});
  // From here up, the conversion to a double may have rounded.
  const double inexact = IsReal(values.type) ? kInfinity : values.type.scale > 0 ? 0 : 0x1p53;
  for (const double number : numbers) {
    const double error = std::abs(number) < inexact ? 0 : std::abs(number) * 2 * kRounding;
    state.series.Extend(1, number, error);
    state.series.drift += error;
    state.ShrinkSeries();
  }
}

void Wavelet::Absorb(const Synopsis& other) {
  const auto& added = Inspect<WaveletState>(static_cast<const Wavelet&>(other).state_);
  if (added.size != size() || added.of != of()) {
    Refuse("merge into", "the other has another size or subject. Make both the same way");
  }
  if (added.is_series() && count() + other.count() >= kFarthestPosition / 2) {
    Refuse("merge into", "its series would have 2^60 values. Keep them apart");
  }
  const KeyType both = Inspect<WaveletState>(state_).type.With(added.type);
  if (other.count() == 0) return;
  auto& state = Grow(state_);
  state.type = both;
  state.frequencies.Merge(added.frequencies);
  const std::vector<Step>& steps = added.series.steps;
  for (size_t i = 0; i + 1 < steps.size(); ++i) {
    state.series.Extend(steps[i + 1].start - steps[i].start, steps[i].value, steps[i].point_error,
                        steps[i].prefix_error);
  }
  state.series.drift += added.series.drift;
  state.ShrinkSeries();
}

void Wavelet::Write(Writer& out) const {
  const auto& state = Inspect<WaveletState>(state_);
  out.PutVarint(state.size);
  out.Put(static_cast<uint8_t>(state.of));
  if (count() == 0) return;
  if (!state.is_series()) {
    state.type.Write(out);
    out.PutSignedVarint(state.frequencies.range().min);
    out.PutSignedVarint(state.frequencies.range().max);
  }
  state.answers().saved.Write(out);
}

Wavelet Wavelet::Read(Reader& in) {
  const uint64_t size = in.GetVarint();
  const auto of = static_cast<Of>(in.Get<uint8_t>());
  Reader::Check(of <= Of::kFrequencies, "it is of neither a series nor frequencies");
  Wavelet read(size, of);
  if (in.rows() == 0) return read;
  auto& state = Change<WaveletState>(read.state_);
  if (state.is_series()) {
    Reader::Check(in.rows() < kFarthestPosition, "its series is too long");
    state.type = KeyType({TypeId::kBigInt});
    state.unchanged = HaarSummary::Read(in, 0, static_cast<int64_t>(in.rows()), size);
    state.series = state.unchanged->Expand();
    return read;
  }
  state.type = KeyType::Read(in);
  const KeyRange range{state.type.Checked(in.GetSignedVarint()),
                       state.type.Checked(in.GetSignedVarint())};
  Reader::Check(!range.empty() && !state.type.is_real(), "its values have no whole steps");
  Reader::Check(in.rows() > 1 || range.min == range.max, "its one row has two values");
  state.frequencies = Frequencies(range);
  state.unchanged = HaarSummary::Read(in, state.frequencies.first(), state.frequencies.end(), size);
  state.frequencies.Restore(state.unchanged->Expand());
  return read;
}

}  // namespace circa::synopses
