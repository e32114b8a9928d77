// The limit lies just below the (k + 1)-th smallest hash, so the hashes are a sample at a known
// rate.
#include "stats/minimum_values.h"

#include <algorithm>

#include "circa/sketches.h"
#include "stats/critical_value.h"
#include "synopses/rice_code.h"

namespace circa::synopses {
namespace {

constexpr uint64_t kLeastK = 2;
constexpr uint64_t kMostK = uint64_t{1} << 26;

}  // namespace

MinimumValues::MinimumValues(uint64_t k, uint64_t seed) : Sketch(seed), k_(k) {
  CheckRange("k", k, kLeastK, kMostK);
}

Estimate MinimumValues::EstimateDistinct(double confidence) const {
  CheckConfidence(confidence);
  const uint64_t limit = hashes_.size() > k_ ? Trimmed().limit : limit_;
  const auto seen = static_cast<double>(retained());
  if (limit == UINT64_MAX) return Estimate::Exact(seen);
  const double share = ShareOfHash(limit);
  const Bounds limits = DistinctLimitsBelow(retained(), share, 1 - confidence);
  return Estimate::Likely(seen / share, limits.lo, limits.hi, confidence);
}

MinimumValues MinimumValues::Union(const MinimumValues& other) const {
  CheckComparable("combine", other);
  MinimumValues both = *this;
  both.Merge(other);
  return both;
}

MinimumValues MinimumValues::Filter(const MinimumValues& other, bool in_other) const {
  Smallest kept = Trimmed();
  kept.limit = std::min(kept.limit, other.Trimmed().limit);
  std::erase_if(kept.hashes, [&](uint64_t hash) {
    return hash > kept.limit || other.hashes_.Contains(hash) != in_other;
  });
  MinimumValues result = Union(other);
  result.Keep(kept);
  return result;
}

MinimumValues::Smallest MinimumValues::Trimmed() const {
  Smallest smallest{{hashes_.words().begin(), hashes_.words().end()}, limit_};
  if (std::vector<uint64_t>& hashes = smallest.hashes; hashes.size() > k_) {
    std::ranges::nth_element(hashes, hashes.begin() + static_cast<ptrdiff_t>(k_));
    smallest.limit = hashes[k_] - 1;
    hashes.resize(k_);
  }
  return smallest;
}

void MinimumValues::Keep(const Smallest& smallest) {
  hashes_.Assign(smallest.hashes);
  limit_ = smallest.limit;
}

void MinimumValues::Add(const Rows& rows) {
  VisitHashes(rows, limit_, [&](std::span<const uint64_t> hashes) { AddHashes(hashes); });
}

void MinimumValues::AddHashes(std::span<const uint64_t> hashes) {
  for (const uint64_t hash : hashes) {
    if (hash > limit_ || hashes_.Contains(hash)) continue;
    hashes_.Append(hash);
    if (hashes_.size() >= 2 * k_) Keep(Trimmed());
  }
}

void MinimumValues::Absorb(const Synopsis& other) {
  const auto& from = static_cast<const MinimumValues&>(other);
  Adopt(from);
  k_ = std::min(k_, from.k_);
  Smallest own = Trimmed();
  own.limit = std::min(own.limit, from.limit_);
  std::erase_if(own.hashes, [&](uint64_t hash) { return hash > own.limit; });
  Keep(own);
  AddHashes(from.hashes_.words());
}

void MinimumValues::Write(Writer& out) const {
  Smallest smallest = Trimmed();
  Sketch::Write(out);
  out.PutVarint(k_);
  out.Put(smallest.limit);
  WriteSet(std::move(smallest.hashes), smallest.limit, out);
}

MinimumValues::MinimumValues(Reader& in)
    : Sketch(in), k_(in.GetVarint()), limit_(in.Get<uint64_t>()) {
  Reader::Check(k_ >= kLeastK && k_ <= kMostK, "its k is out of range");
  hashes_.Assign(ReadSet(limit_, in));
  Reader::Check(hashes_.size() <= std::min(k_, in.rows()), "it lists too many hashes");
}

}  // namespace circa::synopses
