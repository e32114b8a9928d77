#include "synopses/ordered/ruler.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "circa/error.h"

namespace circa::synopses {
namespace {

// The last ones: for −∞, +∞ and NaN.
constexpr size_t kEndlessSlots = 3;
constexpr int kLeastRealExponent = -1022;

size_t BucketsOf(const Axis& axis) {
  return axis.edges.size() > 2 ? axis.edges.size() - 1 : axis.buckets;
}

bool IsEdge(const Value& edge) {
  return !edge.is_null() && edge.type().id < TypeId::kInterval && std::isfinite(edge.ToDouble());
}

bool Ascend(const Value& a, const Value& b) {
  if (a.type() == b.type() && !IsReal(a.type())) return a.integer() < b.integer();
  return IsNumber(a.type()) && IsNumber(b.type()) && a.ToDouble() < b.ToDouble() &&
         std::isfinite(b.ToDouble() - a.ToDouble());
}

// Whether a number is a whole count of the type's steps, be it outside the type.
bool IsOnStep(const Value& number, KeyType type) {
  if (type.is_real() || IsReal(number.type())) return false;
  const Int128 key = type.FirstKey(number, false);
  return key > -KeyType::kFarthestExactKey && key < KeyType::kFarthestExactKey &&
         key != type.FirstKey(number, true);
}

// The keys from the `i`th edge on, of those that cut a range evenly.
KeyRange FromEvenEdge(const Axis& axis, size_t i, KeyType type) {
  const Value& low = axis.edges[0];
  const Value& high = axis.edges[1];
  if (i == 0) return type.KeysIn({low});
  if (IsNumber(low.type()) && !(IsOnStep(low, type) && IsOnStep(high, type))) {
    const double width = (high.ToDouble() - low.ToDouble()) / static_cast<double>(axis.buckets);
    return type.KeysIn({Value::Real(low.ToDouble() + static_cast<double>(i) * width)});
  }
  const Int128 first = type.FirstKey(low, false);
  const Int128 span = std::max<Int128>(type.FirstKey(high, true) - 1 - first, 0);
  const Int128 edge = first + (span * i + axis.buckets - 1) / axis.buckets;
  if (edge > kAllKeys.max) return {};
  return {static_cast<int64_t>(std::max<Int128>(edge, kAllKeys.min)), kAllKeys.max};
}

}  // namespace

void CheckAxis(const Axis& axis) {
  const size_t least = axis.edges.empty() ? 2 : 1;
  if (BucketsOf(axis) < least || BucketsOf(axis) > kMostBuckets) {
    throw Error(fmt::format("cannot make a histogram of {} buckets: choose from {} to {}",
                            BucketsOf(axis), least, kMostBuckets));
  }
  if (axis.edges.size() == 1 || !std::ranges::all_of(axis.edges, IsEdge) ||
      std::ranges::adjacent_find(axis.edges, std::not_fn(Ascend)) != axis.edges.end()) {
    throw Error(
        "cannot use these edges for a histogram: give two or more, in ascending order, that are "
        "finite numbers, or dates or times of one type");
  }
}

void WriteAxis(Writer& out, const Axis& axis) {
  out.PutVarint(axis.buckets);
  out.PutVarint(axis.edges.size());
  for (const Value& edge : axis.edges) {
    out.PutType(edge.type());
    IsReal(edge.type()) ? out.Put(edge.real()) : out.Put(edge.integer());
  }
}

Axis ReadAxis(Reader& in) {
  Axis axis{in.GetVarint()};
  axis.edges.resize(in.Expect(in.GetVarint(), 3 + sizeof(double)));
  for (Value& edge : axis.edges) {
    const Type type = in.GetType();
    edge =
        IsReal(type) ? Value::Real(in.Get<double>(), type) : Value::Integer(in.Get<Int128>(), type);
  }
  return axis;
}

size_t Ruler::SlotsOf(const Axis& axis) {
  return (axis.edges.empty() ? std::bit_ceil(axis.buckets) : BucketsOf(axis) + 2) + kEndlessSlots;
}

Ruler::Ruler(const Axis& axis, KeyType type)
    : type_(type),
      buckets_(BucketsOf(axis)),
      slots_(SlotsOf(axis)),
      has_edges_(!axis.edges.empty()),
      exponent_(type.is_real() ? kLeastRealExponent : 0),
      per_width_(std::ldexp(1.0, -exponent_)) {
  if (!has_edges_) return;
  firsts_.push_back(kAllKeys.min);
  for (size_t i = 0; i <= buckets_; ++i) {
    const KeyRange keys = i == buckets_           ? type.KeysIn({axis.edges.back(), {}, true})
                          : axis.edges.size() > 2 ? type.KeysIn({axis.edges[i]})
                                                  : FromEvenEdge(axis, i, type);
    if (!keys.empty()) firsts_.push_back(keys.min);
  }
}

int64_t Ruler::PositionOf(int64_t key) const {
  if (!type_.is_real()) return key >> exponent_;
  const double real = RealOfKey(key);
  const double widths = real * per_width_;
  const auto whole = static_cast<int64_t>(widths);
  // A negative value stays below 0 even if the product underflows.
  const double rest = widths == 0 ? real : widths - static_cast<double>(whole);
  return whole - (rest < 0 ? 1 : 0);
}

bool Ruler::Fits() const {
  for (const int64_t end : {covered_.min, covered_.max}) {
    if (type_.is_real() && std::abs(RealOfKey(end)) * per_width_ >= 0x1p53) return false;
  }
  return Distance(PositionOf(covered_.min), PositionOf(covered_.max)) < buckets_;
}

bool Ruler::Cover(std::span<const int64_t> keys) {
  if (has_edges_) return false;
  const KeyRange all = ExtendRange(covered_, keys, nullptr);
  if (type_.IsFinite(all.min) && type_.IsFinite(all.max)) {
    covered_ = all;
  } else {
    for (const int64_t key : keys) {
      if (type_.IsFinite(key)) covered_ = Hull(covered_, {key, key});
    }
  }
  const int before = exponent_;
  for (; !covered_.empty() && !Fits(); ++exponent_) per_width_ /= 2;
  return exponent_ != before;
}

void Ruler::Locate(std::span<const int64_t> keys, uint32_t* places) const {
  const size_t endless = slots_ - kEndlessSlots;
  const auto locate = [&](auto slot_of) {
    for (size_t row = 0; row < keys.size(); ++row) {
      const int64_t key = keys[row];
      const size_t slot = type_.IsFinite(key) ? slot_of(row)
                                              : endless + (key < 0                      ? 0
                                                           : std::isnan(RealOfKey(key)) ? 2
                                                                                        : 1);
      places[row] = places[row] * slots_ + slot;
    }
  };
  // Positions wrap around, so a range that drifts moves no bucket.
  if (!has_edges_) return locate([&](size_t row) { return PositionOf(keys[row]) & (endless - 1); });
  // All rows take each step of the search together, so that none waits for its last load.
  std::vector<uint32_t> slots(keys.size());
  for (uint32_t rest = firsts_.size(); rest > 1; rest -= rest / 2) {
    const uint32_t half = rest / 2;
    const int64_t* firsts = &firsts_[half];
    for (size_t row = 0; row < keys.size(); ++row) {
      slots[row] += half & -static_cast<uint32_t>(firsts[slots[row]] <= keys[row]);
    }
  }
  locate([&](size_t row) { return slots[row]; });
}

}  // namespace circa::synopses
