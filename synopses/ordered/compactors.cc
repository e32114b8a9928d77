#include "synopses/ordered/compactors.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/random.h"
#include "kernels/sort_keys.h"

namespace circa::synopses {
namespace {

// Longer runs take longer to sort, for each key, and gain next to no accuracy.
constexpr size_t kLongestRun = 2048;

double WeightOf(size_t level) { return static_cast<double>(uint64_t{1} << level); }

// Floats, and whole numbers held as doubles, end in zero bits that need not be saved. The key of a
// negative real has its bits inverted.
int64_t InversionOf(int64_t key, KeyType type) { return type.is_real() ? key >> 63 : 0; }

}  // namespace

Compactors::Compactors(size_t k, uint64_t seed)
    : k_(k), coins_(RandomAt(seed, 0)), least_seed_(seed), greatest_seed_(seed) {
  SetHeight(1);
}

void Compactors::SetHeight(size_t height) {
  levels_.resize(height);
  capacities_.resize(height);
  auto capacity = static_cast<double>(k_);
  for (size_t level = height; level-- > 0; capacity *= 2.0 / 3) {
    capacities_[level] = std::max<size_t>(kLeastCapacity, std::lround(capacity));
  }
}

uint64_t Compactors::Flip() { return coins_ = RandomAt(coins_, 0); }

void Compactors::Add(std::span<int64_t> keys) {
  while (!keys.empty()) {
    const size_t size = std::min(std::bit_floor(keys.size()), kLongestRun);
    AddRun(keys.first(size));
    keys = keys.subspan(size);
  }
  ReleaseSpareMemory();
}

// A run skips the levels that it would overflow: one pick from each `stride` of its sorted keys
// moves a rank within an interval of that length.
void Compactors::AddRun(std::span<int64_t> run) {
  // Parts with one seed but other rows get other coins.
  coins_ = RandomAt(coins_ ^ Mix(run.front()), run.back());
  SortKeys(run);
  range_ = Hull(range_, {run.front(), run.back()});
  size_t level = 0;
  while (level + 1 < levels_.size() && run.size() >> level >= 2 * capacities_[level]) ++level;
  if (level > 0) {
    const size_t stride = size_t{1} << level;
    const size_t first = Below(Flip(), stride);
    for (size_t i = 0; i < run.size() / stride; ++i) run[i] = run[first + i * stride];
    variance_ += WeightOf(level) * WeightOf(level) / 4;
  }
  Insert(level, run.first(run.size() >> level));
  Shrink();
}

// Merges from the back, in place and without a branch on the keys.
void Compactors::Insert(size_t level, std::span<const int64_t> sorted) {
  std::vector<int64_t>& keys = levels_[level];
  size_t old = keys.size();
  size_t added = sorted.size();
  keys.resize(old + added);
  while (old > 0 && added > 0) {
    const auto takes_old = static_cast<size_t>(keys[old - 1] > sorted[added - 1]);
    keys[old + added - 1] = std::max(keys[old - 1], sorted[added - 1]);
    old -= takes_old;
    added -= 1 - takes_old;
  }
  std::copy_n(sorted.begin(), added, keys.begin());
}

void Compactors::Compact(size_t level) {
  if (level + 1 == levels_.size()) SetHeight(level + 2);
  const uint64_t bit = uint64_t{1} << level;
  unpaired_ ^= bit;
  if ((unpaired_ & bit) == 0) {
    sides_ ^= bit;
  } else {
    sides_ = (sides_ & ~bit) | (Flip() & bit);
    variance_ += WeightOf(level) * WeightOf(level);
  }
  std::vector<int64_t>& keys = levels_[level];
  const size_t left = keys.size() % 2;
  const std::span pairs = std::span(keys).subspan(left);
  const size_t side = sides_ >> level & 1;
  for (size_t i = 0; i < pairs.size() / 2; ++i) pairs[i] = pairs[2 * i + side];
  Insert(level + 1, pairs.first(pairs.size() / 2));
  keys.resize(left);
}

// Levels share their room.
bool Compactors::IsOverfull() const {
  ptrdiff_t room = 0;
  for (size_t level = 0; level < levels_.size(); ++level) {
    room += static_cast<ptrdiff_t>(capacities_[level] - levels_[level].size());
  }
  return room < 0;
}

void Compactors::Shrink() {
  while (IsOverfull()) {
    size_t level = 0;
    while (levels_[level].size() < capacities_[level]) ++level;
    Compact(level);
  }
}

// Any level can swell to the room of all. Some slack stays, so that few updates allocate.
void Compactors::ReleaseSpareMemory() {
  size_t held = 0;
  size_t needed = 0;
  for (size_t level = 0; level < levels_.size(); ++level) {
    held += levels_[level].capacity();
    needed += capacities_[level];
  }
  if (held <= 3 * needed) return;
  for (auto& keys : levels_) keys.shrink_to_fit();
}

void Compactors::Merge(const Compactors& other) {
  const bool may_share_coins = variance_ > 0 && other.variance_ > 0 &&
                               least_seed_ <= other.greatest_seed_ &&
                               other.least_seed_ <= greatest_seed_;
  if (may_share_coins) {
    // At worst they err alike, and their deviations add up. Only fresh coins may follow.
    variance_ += 2 * std::sqrt(variance_ * other.variance_);
    unpaired_ = 0;
  }
  variance_ += other.variance_;
  if (!other.range_.empty()) {
    coins_ = RandomAt(coins_, other.coins_);
    least_seed_ = std::min(least_seed_, other.least_seed_);
    greatest_seed_ = std::max(greatest_seed_, other.greatest_seed_);
    range_ = Hull(range_, other.range_);
  }
  k_ = std::min(k_, other.k_);
  SetHeight(std::max(levels_.size(), other.levels_.size()));
  for (size_t level = 0; level < other.levels_.size(); ++level) Insert(level, other.levels_[level]);
  Shrink();
  ReleaseSpareMemory();
}

void Compactors::Write(Writer& out, KeyType type) const {
  for (const uint64_t field : {k_, least_seed_, greatest_seed_}) out.PutVarint(field);
  if (range_.empty()) return;
  out.Put(coins_);
  out.Put(variance_);
  for (const uint64_t field : {unpaired_, sides_, levels_.size()}) out.PutVarint(field);
  out.Put(range_.min);
  out.Put(range_.max);
  uint64_t used = kKeySign;
  for (const auto& keys : levels_) {
    for (const int64_t key : keys) used |= key ^ InversionOf(key, type);
  }
  const int shift = std::countr_zero(used);
  out.PutVarint(shift);
  for (const auto& keys : levels_) {
    out.PutVarint(keys.size());
    int64_t last = range_.min >> shift;
    for (const int64_t key : keys) {
      out.PutVarint(Distance(last, key >> shift));
      last = key >> shift;
    }
  }
}

Compactors Compactors::Read(Reader& in, KeyType type) {
  const uint64_t k = in.GetVarint();
  Reader::Check(k >= kLeastCapacity && k <= kLargestCapacity, "its k is out of range");
  Compactors read(k, in.GetVarint());
  read.greatest_seed_ = in.GetVarint();
  Reader::Check(read.least_seed_ <= read.greatest_seed_, "its seeds are not in order");
  if (in.rows() == 0) return read;
  read.coins_ = in.Get<uint64_t>();
  read.variance_ = in.Get<double>();
  read.unpaired_ = in.GetVarint();
  read.sides_ = in.GetVarint();
  const uint64_t height = in.GetVarint();
  Reader::Check(height >= 1 && height <= 62, "its height is out of range");
  Reader::Check(height == 1 ? read.variance_ == 0 : read.variance_ >= 1,
                "its error does not fit its height");
  Reader::Check(read.unpaired_ >> (height - 1) == 0, "its top level counts as compacted");
  read.SetHeight(height);
  read.range_ = {type.Checked(in.Get<int64_t>()), type.Checked(in.Get<int64_t>())};
  const uint64_t shift = in.GetVarint();
  Reader::Check(shift < 64, "its values have no bits");
  UInt128 rows = 0;
  for (size_t level = 0; level < height; ++level) {
    std::vector<int64_t>& keys = read.levels_[level];
    keys.resize(in.Expect(in.GetVarint(), 1));
    rows += UInt128{keys.size()} << level;
    int64_t last = read.range_.min;
    for (int64_t& key : keys) {
      key = Advance(last >> shift, in.GetVarint()) << shift;
      key |= InversionOf(key, type) & ~(int64_t{-1} << shift);
      Reader::Check(Holds({last, read.range_.max}, key), "its values are not in order");
      last = type.Checked(key);
    }
  }
  Reader::Check(rows == in.rows(), "its levels do not add up to its rows");
  Reader::Check(!read.IsOverfull() && !read.levels_.back().empty(), "its levels do not fit its k");
  return read;
}

}  // namespace circa::synopses
