#include "synopses/ordered/digest.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "kernels/sort_keys.h"

namespace circa::synopses {
namespace {

constexpr size_t kBinsPerBucket = 8;
constexpr size_t kMostBinsPerBucket = 24;
// So many keys wait, that a rebuild costs less than sorting them.
constexpr size_t kPendingPerBucket = 256;
constexpr size_t kLeastPending = 8192;

struct Splitter {
  KeyType type;
  uint64_t depth;  // a part with at most so many rows becomes one bin
  size_t most_bins;
  std::vector<Bin> made;

  // The first key of the upper part. Infinities and NaN are cut off first, so that a depth of all
  // rows leaves at most four bins.
  int64_t MiddleOf(KeyRange keys) const {
    if (!type.IsFinite(keys.max)) return keys.max;
    if (!type.IsFinite(keys.min)) return keys.min + 1;
    const int bit = std::bit_width(static_cast<uint64_t>(keys.min ^ keys.max)) - 1;
    return bit == 63 ? 0 : keys.max >> bit << bit;
  }

  // Gives up once it has made too many. `keys` are sorted; `bins` get reordered.
  void Split(std::span<Bin> bins, std::span<const int64_t> keys) {
    if (made.size() > most_bins || (bins.empty() && keys.empty())) return;
    Bin all{keys.empty() ? KeyRange{} : KeyRange{keys.front(), keys.back()}, keys.size()};
    for (const Bin& bin : bins) all.Add(bin);
    const bool is_finite = type.IsFinite(all.keys.min) && type.IsFinite(all.keys.max);
    if (all.is_single() || (all.count <= depth && is_finite)) {
      for (const int64_t key : keys) all.sum += type.NumberOf(key);
      made.push_back(all);
      return;
    }
    const int64_t middle = MiddleOf(all.keys);
    const auto not_below = std::partition(bins.begin(), bins.end(),
                                          [&](const Bin& bin) { return bin.keys.max < middle; });
    const auto above = std::partition(not_below, bins.end(),
                                      [&](const Bin& bin) { return bin.keys.min < middle; });
    const auto keys_above = std::ranges::lower_bound(keys, middle);
    Split({bins.begin(), not_below}, {keys.begin(), keys_above});
    if (not_below != above) made.emplace_back();
    for (const Bin& bin : std::span(not_below, above)) made.back().Add(bin);
    Split({above, bins.end()}, {keys_above, keys.end()});
  }
};

}  // namespace

size_t Digest::bytes() const {
  return bins_.capacity() * sizeof(Bin) + pending_.capacity() * sizeof(int64_t);
}

void Digest::Rebuild() {
  SortKeys(pending_);
  uint64_t rows = pending_.size();
  for (const Bin& bin : bins_) rows += bin.count;
  const uint64_t aim = rows / (kBinsPerBucket * axes_[0].buckets) + 1;
  // While they all fit, each value has a bin of its own.
  uint64_t depth = std::ranges::all_of(bins_, &Bin::is_single) ? 0 : aim;
  for (;; depth = std::max(aim, depth + depth / 2 + 1)) {
    Splitter splitter{type_, depth, kMostBinsPerBucket * axes_[0].buckets};
    splitter.Split(bins_, pending_);
    if (splitter.made.size() > splitter.most_bins) continue;
    bins_ = std::move(splitter.made);
    pending_.clear();
    return;
  }
}

void Digest::Add(std::span<const Vector* const> columns) {
  Buffer<int64_t> keys(columns[0]->size);
  type_.Encode(*columns[0], keys.data());
  const size_t room = std::max(kLeastPending, kPendingPerBucket * axes_[0].buckets);
  for (std::span<const int64_t> rest = keys; !rest.empty();) {
    const size_t taken = std::min(rest.size(), room - pending_.size());
    pending_.resize(pending_.size() + taken);
    std::ranges::copy(rest.first(taken), pending_.end() - static_cast<ptrdiff_t>(taken));
    rest = rest.subspan(taken);
    if (pending_.size() == room) Rebuild();
  }
}

void Digest::Merge(const Digest& other) {
  type_ = type_.With(other.type_);
  const std::vector<Bin> added = other.Bins();
  bins_.insert(bins_.end(), added.begin(), added.end());
  if (!added.empty()) Rebuild();
}

std::vector<Bin> Digest::Bins() const {
  Digest whole = *this;
  if (!pending_.empty()) whole.Rebuild();
  std::ranges::stable_sort(
      whole.bins_, {}, [](const Bin& bin) { return std::midpoint(bin.keys.min, bin.keys.max); });
  return std::move(whole.bins_);
}

void Digest::Restore(std::vector<KeyType> types, std::vector<Bin> bins) {
  Reader::Check(bins.size() <= kMostBinsPerBucket * axes_[0].buckets, "it has too many buckets");
  type_ = types[0];
  bins_ = std::move(bins);
  pending_ = {};
}

}  // namespace circa::synopses
