// The high bits of a hash choose its counter, so neighbours fold into one. Its low bit is its sign.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/random.h"
#include "circa/sketches.h"
#include "kernels/pick_keys.h"
#include "synopses/bytes.h"
#include "synopses/rows.h"

namespace circa::synopses {
namespace {

constexpr uint64_t kMostDepth = 64;
constexpr uint64_t kMostCounters = uint64_t{1} << 28;

int64_t SignOf(uint64_t hash) { return 1 - 2 * static_cast<int64_t>(hash & 1); }

template <bool kSigns, bool kWeights>
void AddToRow(std::span<const uint64_t> hashes, const int64_t* weights, std::span<int64_t> row) {
  const size_t count = hashes.size();
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    row[Below(hashes[i], row.size())] +=
        (kSigns ? SignOf(hashes[i]) : 1) * (kWeights ? weights[i] : 1);
  }
}

}  // namespace

void CounterSketch::Allocate() {
  CheckRange("depth", depth_, 1, kMostDepth);
  CheckRange("width", width_, 1, kMostCounters / depth_);
  counters_.resize(width_ * depth_);
}

void CounterSketch::Add(const Rows& rows) {
  const int64_t mass = AddMass(mass_, rows);
  const bool signs = kind() == Kind::kCountSketch;
  const int64_t* weights = rows.weights != nullptr ? rows.weights->integers.data() : nullptr;
  const auto add = weights != nullptr ? (signs ? AddToRow<true, true> : AddToRow<false, true>)
                                      : (signs ? AddToRow<true, false> : AddToRow<false, false>);
  std::array<uint64_t, kTile> hashes;
  VisitWords(rows, [&](std::span<const int64_t> words, size_t first) {
    for (size_t row = 0; row < depth_; ++row) {
      HashKeys(words.data(), words.size(), Salt(row), hashes.data());
      add({hashes.data(), words.size()}, weights != nullptr ? weights + first : nullptr,
          {&counters_[row * width_], width_});
    }
  });
  mass_ = mass;
  total_ += weights != nullptr ? std::reduce(weights, weights + rows.size)
                               : static_cast<int64_t>(rows.size);
}

std::vector<int64_t> CounterSketch::CountsOf(const Value& item) const {
  const auto word = static_cast<uint64_t>(WordOf(item));
  std::vector<int64_t> counts(depth_);
  for (size_t row = 0; row < depth_; ++row) {
    const uint64_t hash = Mix(word ^ Salt(row));
    counts[row] = counters_[row * width_ + Below(hash, width_)] *
                  (kind() == Kind::kCountSketch ? SignOf(hash) : 1);
  }
  std::ranges::sort(counts);
  return counts;
}

std::vector<int64_t> CounterSketch::FoldedFor(std::string_view action,
                                              const CounterSketch& other) const {
  CheckComparable(action, other);
  const uint64_t width = std::min(width_, other.width_);
  if (std::max(width_, other.width_) % width != 0) {
    Refuse(action,
           fmt::format(
               "it has the width {} and the other {}. Build them so that one divides the other",
               width_, other.width_));
  }
  std::vector<int64_t> folded(width * std::min(depth_, other.depth_));
  const size_t neighbours = width_ / width;
  for (size_t i = 0; i < folded.size(); ++i) {
    for (size_t j = 0; j < neighbours; ++j) folded[i] += counters_[i * neighbours + j];
  }
  return folded;
}

std::vector<Int128> CounterSketch::ProductsWith(const CounterSketch& other) const {
  const std::vector<int64_t> own = FoldedFor("join", other);
  const std::vector<int64_t> others = other.FoldedFor("join", *this);
  std::vector<Int128> products(std::min(depth_, other.depth_));
  const size_t width = own.size() / products.size();
  for (size_t row = 0; row < products.size(); ++row) {
    for (size_t i = row * width; i < (row + 1) * width; ++i)
      products[row] += Int128{own[i]} * others[i];
  }
  std::ranges::sort(products);
  return products;
}

void CounterSketch::Absorb(const Synopsis& other) {
  const auto& from = static_cast<const CounterSketch&>(other);
  const int64_t mass = AddMass(mass_, from.mass_);
  std::vector<int64_t> sums = FoldedFor("merge into", from);
  std::ranges::transform(sums, from.FoldedFor("merge into", *this), sums.begin(), std::plus());
  Adopt(from);
  counters_ = std::move(sums);
  width_ = std::min(width_, from.width_);
  depth_ = std::min(depth_, from.depth_);
  total_ += from.total_;
  mass_ = mass;
}

void CounterSketch::Write(Writer& out) const {
  Sketch::Write(out);
  out.PutVarint(width_);
  out.PutVarint(depth_);
  out.PutSignedVarint(total_);
  out.PutSignedVarint(mass_);
  for (const int64_t counter : counters_) out.PutSignedVarint(counter);
}

CounterSketch::CounterSketch(Reader& in)
    : Sketch(in),
      width_(in.GetVarint()),
      depth_(in.GetVarint()),
      total_(in.GetSignedVarint()),
      mass_(in.GetSignedVarint()) {
  Reader::Check(
      depth_ >= 1 && depth_ <= kMostDepth && width_ >= 1 && width_ <= kMostCounters / depth_,
      "its size is out of range");
  Reader::Check(mass_ >= 0 && total_ >= -mass_ && total_ <= mass_, "its total is out of range");
  counters_.resize(in.Expect(width_ * depth_, 1));
  for (size_t row = 0; row < depth_; ++row) {
    Int128 sum = 0;
    Int128 magnitudes = 0;
    for (int64_t& counter : std::span(&counters_[row * width_], width_)) {
      counter = in.GetSignedVarint();
      sum += counter;
      magnitudes += counter < 0 ? -Int128{counter} : counter;
    }
    Reader::Check(magnitudes <= mass_ && (sum == total_ || in.kind() == Kind::kCountSketch),
                  "its counters do not fit its total");
  }
}

}  // namespace circa::synopses
