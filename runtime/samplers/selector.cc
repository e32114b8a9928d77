#include "runtime/samplers/selector.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "circa/error.h"
#include "kernels/pick_keys.h"
#include "runtime/aggregate/group_index.h"
#include "runtime/samplers/row_keys.h"

namespace circa::samplers {
namespace {

constexpr int64_t kTile = kImportRows;

double CheckedRate(double rate) {
  if (rate >= 1e-12 && rate <= 1) return rate;
  throw Error(fmt::format("cannot sample at a rate of {}: give a share from 1e-12 to 1", rate));
}

std::span<const std::string> CheckedKeys(const std::vector<std::string>& keys) {
  if (keys.empty()) throw Error("cannot sample by keys without any. Name at least one column");
  return keys;
}

class UniformSelector : public RowSelector {
 public:
  UniformSelector(const UniformSampling& design, const BatchSamplerOptions& options)
      : trials_(CheckedRate(design.rate), options), weight_(1 / design.rate) {}

  void Select(const ArrowArray& /*batch*/, int64_t first, int64_t count, Buffer<int64_t>& rows,
              Buffer<double>& weights) override {
    const size_t before = rows.size();
    trials_.Run(first, count, [&](int64_t row) { rows.push_back(row); });
    weights.resize(weights.size() + rows.size() - before, weight_);
  }

 private:
  RowTrials trials_;
  double weight_;
};

class UniverseSelector : public RowSelector {
 public:
  UniverseSelector(const Schema& schema, const UniverseSampling& design, uint64_t seed)
      : keys_(schema, CheckedKeys(design.keys)),
        salt_(RandomAt(~seed, 0)),
        limit_(static_cast<uint64_t>(static_cast<UInt128>(CheckedRate(design.rate) * 0x1p64) - 1)),
        weight_(1 / design.rate) {}

  void Select(const ArrowArray& batch, int64_t first, int64_t count, Buffer<int64_t>& rows,
              Buffer<double>& weights) override {
    const size_t before = rows.size();
    const auto [in_place, width] = keys_.InPlace(batch);
    const int64_t step = in_place != nullptr ? 8 * kTile : kTile;
    for (const int64_t end = first + count; first < end; first += step) {
      const size_t some = std::min(step, end - first);
      const void* words =
          in_place != nullptr
              ? static_cast<const void*>(static_cast<const char*>(in_place) + first * width)
              : keys_.Read(batch, first, some);
      const size_t bytes = in_place != nullptr ? width : sizeof(int64_t);
      const size_t listed = rows.size();
      rows.resize(listed + some);
      rows.resize(listed + PickKeys(words, bytes, some, salt_, limit_, first, &rows[listed]));
    }
    weights.resize(weights.size() + rows.size() - before, weight_);
  }

 private:
  RowKeys keys_;
  uint64_t salt_;
  uint64_t limit_;
  double weight_;
};

class DistinctSelector : public RowSelector {
 public:
  DistinctSelector(const Schema& schema, const DistinctSampling& design,
                   const BatchSamplerOptions& options)
      : design_(design),
        keys_(schema, CheckedKeys(design.keys)),
        trials_(CheckedRate(design.rate), options) {
    if (design.at_least == 0) throw Error("cannot keep at least 0 rows of a group: give 1 or more");
    if (design.most_groups == 0 || design.most_groups > uint64_t{1} << 29) {
      throw Error(fmt::format("cannot count {} groups: give 1 to 2^29", design.most_groups));
    }
    Forget();
  }

  void Select(const ArrowArray& batch, int64_t first, int64_t count, Buffer<int64_t>& rows,
              Buffer<double>& weights) override {
    for (const int64_t end = first + count; first < end;) {
      // Tiles start at fixed rows of the partition, so batches do not move where it forgets.
      if (seen_ % kTile == 0 && groups_.size() > design_.most_groups) {
        Forget();
      }
      const int64_t some = std::min(kTile - seen_ % kTile, end - first);
      SelectTile(batch, first, some, rows, weights);
      first += some;
      seen_ += some;
    }
  }

 private:
  static constexpr int kCacheBits = 13;
  static size_t CachePlace(int64_t word) { return word * 0x9e3779b97f4a7c15 >> (64 - kCacheBits); }

  void Forget() {
    groups_ = GroupIndex(0);
    counts_.clear();
    // An empty place holds a word that belongs in another.
    full_.assign(size_t{1} << kCacheBits, 0);
    full_[CachePlace(0)] = 1;
  }

  void SelectTile(const ArrowArray& batch, int64_t first, int64_t count, Buffer<int64_t>& rows,
                  Buffer<double>& weights) {
    const int64_t* words = keys_.Read(batch, first, count);
    std::array<bool, kTile> drawn{};
    trials_.Run(0, count, [&](int64_t row) { drawn[row] = true; });
    std::array<int64_t, kTile> open_rows;
    size_t open = 0;
    for (int64_t row = 0; row < count; ++row) {
      open_rows[open] = row;
      open += static_cast<size_t>(full_[CachePlace(words[row])] != words[row]) |
              static_cast<size_t>(drawn[row]);
    }
    std::array<int64_t, kTile> open_words;
    std::array<int64_t, kTile> slots;
    for (size_t i = 0; i < open; ++i) open_words[i] = words[open_rows[i]];
    groups_.Find(open_words.data(), open, slots.data());
    counts_.resize(groups_.size(), 0);
    for (size_t i = 0; i < open; ++i) {
      const bool is_early = counts_[slots[i]]++ < design_.at_least;
      if (!is_early) full_[CachePlace(open_words[i])] = open_words[i];
      if (!is_early && !drawn[open_rows[i]]) continue;
      rows.push_back(first + open_rows[i]);
      weights.push_back(is_early ? 1 : 1 / design_.rate);
    }
  }

  DistinctSampling design_;
  RowKeys keys_;
  RowTrials trials_;
  GroupIndex groups_{0};
  Buffer<uint64_t> counts_;  // by slot
  Buffer<int64_t> full_;     // a cache of groups that have their rows, which spares the index
  int64_t seen_ = 0;
};

}  // namespace

RowTrials::RowTrials(double rate, const BatchSamplerOptions& options)
    : gaps_(rate), stream_(RandomAt(options.seed, options.partition)), gap_(Gap()) {}

std::unique_ptr<RowSelector> MakeSelector(const Schema& schema, const SamplingDesign& design,
                                          const BatchSamplerOptions& options) {
  if (const auto* universe = std::get_if<UniverseSampling>(&design)) {
    return std::make_unique<UniverseSelector>(schema, *universe, options.seed);
  }
  if (const auto* distinct = std::get_if<DistinctSampling>(&design)) {
    return std::make_unique<DistinctSelector>(schema, *distinct, options);
  }
  return std::make_unique<UniformSelector>(std::get<UniformSampling>(design), options);
}

}  // namespace circa::samplers
