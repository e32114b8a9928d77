// Synopses that hash their values: distinct counts and frequencies. See circa/synopses.h for what
// all of them can do.
//
// Equal values count as one in any type and layout: 1, 1.0 and 1.00, or an instant in any unit and
// zone. So do all NaNs, and both zeros. The stated chances treat hashes as independent and uniform,
// and data as chosen without knowledge of the seed. Except in FrequentItems, two values count as
// one with a chance of 2^-64, which no bound includes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "circa/synopses.h"
#include "circa/value.h"
#include "circa/word_index.h"

namespace circa::synopses {

// A sketch holds one family of values: numbers, strings, instants, times of day or intervals. It
// refuses values of another, and sketches of another family or seed.
class Sketch : public Synopsis {
 public:
  Input input() const override { return {.binary = true}; }
  uint64_t seed() const { return seed_; }

 protected:
  static constexpr size_t kTile = 2048;
  // Gets the words of at most kTile rows, and the number of the first of those.
  using TileVisitor = std::function<void(std::span<const int64_t>, size_t)>;
  using HashVisitor = std::function<void(std::span<const uint64_t>)>;

  explicit Sketch(uint64_t seed) : seed_(seed) {}
  explicit Sketch(Reader& in);
  void Write(Writer& out) const override;

  uint64_t Salt(uint64_t number = 0) const;
  void VisitWords(const Rows& rows, const TileVisitor& visit);
  // Visits the hashes at or below `limit`, which `visit` may lower.
  void VisitHashes(const Rows& rows, const uint64_t& limit, const HashVisitor& visit);
  bool Holds(Type type) const;
  int64_t WordOf(const Value& item) const;
  void CheckComparable(std::string_view action, const Sketch& other) const;
  // Checks that, and takes the other's family.
  void Adopt(const Sketch& other);
  void CheckRange(std::string_view name, uint64_t value, uint64_t least, uint64_t most) const;
  // `mass` plus the magnitudes of the weights, or `more`. Both refuse a sum of 2^63 or more.
  int64_t AddMass(int64_t mass, const Rows& rows) const;
  int64_t AddMass(int64_t mass, Int128 more) const;

 private:
  void CheckFamily(std::string_view action, uint8_t family) const;

  uint64_t seed_;
  uint8_t family_ = 0;  // none yet
};

// Counts distinct values in 2^precision registers of a byte, or under 3 bits when serialised.
//
// The relative standard error is at most 0.83 / sqrt(registers), and 1.04 / sqrt(registers) after a
// merge. Up to registers / 8 values it is nearly 0. The limits rest on a normal approximation, so
// they are marked asymptotic. It cannot intersect or subtract. A merge keeps the lower precision.
class HyperLogLog final : public Sketch {
 public:
  static constexpr Kind kKind = Kind::kHyperLogLog;

  // The precision is from 4 to 21.
  explicit HyperLogLog(uint64_t precision = 14, uint64_t seed = 0);
  static HyperLogLog Read(Reader& in) { return HyperLogLog(in); }

  Estimate EstimateDistinct(double confidence = 0.95) const;

  uint64_t precision() const { return precision_; }
  Kind kind() const override { return kKind; }
  size_t bytes() const override { return sizeof(*this) + registers_.capacity() + coupons_.bytes(); }
  std::unique_ptr<Synopsis> Clone() const override { return std::make_unique<HyperLogLog>(*this); }

 private:
  static constexpr int kHighestRank = 39;

  explicit HyperLogLog(Reader& in);
  void Add(const Rows& rows) override;
  void Absorb(const Synopsis& other) override;
  void Write(Writer& out) const override;
  void AddHashes(std::span<const uint64_t> hashes);
  void RaiseInto(std::vector<uint8_t>& registers) const;
  void SetRegisters(std::vector<uint8_t> registers);
  void Raise(uint8_t& held, uint8_t rank);
  void UpdateLimit();

  uint64_t precision_;
  WordIndex coupons_;               // while there are no registers
  std::vector<uint8_t> registers_;  // the highest rank in each
  std::array<uint32_t, kHighestRank + 1> with_rank_{};
  uint64_t open_ = 0;            // the sum of 2^(kHighestRank - rank) over the registers
  uint64_t limit_ = UINT64_MAX;  // no higher hash can raise a register
  // The count that the history of the registers gives. A merge loses that, and leaves 0.
  double running_ = 0;
  double variance_ = 0;
};

// Counts distinct values from their k smallest hashes (KMV), also in unions, intersections and
// differences, which nest.
//
// It is exact up to k values. Beyond, the limits hold at their confidence for any count, and the
// relative standard error is about 1 / sqrt(retained()). That of a small intersection or difference
// is thus not bounded: few hashes remain, and the limits widen. A merge keeps the smaller k.
class MinimumValues final : public Sketch {
 public:
  static constexpr Kind kKind = Kind::kMinimumValues;

  // k is from 2 to 2^26.
  explicit MinimumValues(uint64_t k = 4096, uint64_t seed = 0);
  static MinimumValues Read(Reader& in) { return MinimumValues(in); }

  Estimate EstimateDistinct(double confidence = 0.95) const;
  // The count() of each result is that of both sketches together.
  MinimumValues Union(const MinimumValues& other) const;
  MinimumValues Intersection(const MinimumValues& other) const { return Filter(other, true); }
  MinimumValues Difference(const MinimumValues& other) const { return Filter(other, false); }

  uint64_t k() const { return k_; }
  uint64_t retained() const { return hashes_.size() < k_ ? hashes_.size() : k_; }
  Kind kind() const override { return kKind; }
  size_t bytes() const override { return sizeof(*this) + hashes_.bytes(); }
  std::unique_ptr<Synopsis> Clone() const override {
    return std::make_unique<MinimumValues>(*this);
  }

 private:
  struct Smallest {
    std::vector<uint64_t> hashes;
    uint64_t limit;
  };

  explicit MinimumValues(Reader& in);
  void Add(const Rows& rows) override;
  void Absorb(const Synopsis& other) override;
  void Write(Writer& out) const override;
  void AddHashes(std::span<const uint64_t> hashes);
  Smallest Trimmed() const;
  void Keep(const Smallest& smallest);
  MinimumValues Filter(const MinimumValues& other, bool in_other) const;

  uint64_t k_;
  uint64_t limit_ = UINT64_MAX;
  WordIndex hashes_;  // all those at or below the limit: up to 2k, of which only k count
};

// `depth` rows of `width` counters, to one of which in each row a value adds its weight. A negative
// weight deletes. Merges and joins work on the smaller depth and width, if one width divides the
// other. The magnitudes of all weights must add up to less than 2^63.
class CounterSketch : public Sketch {
 public:
  Input input() const override { return {.weights = Weights::kSigned, .binary = true}; }
  size_t bytes() const override { return sizeof(*this) + counters_.capacity() * sizeof(int64_t); }
  uint64_t width() const { return width_; }
  uint64_t depth() const { return depth_; }
  int64_t total() const { return total_; }  // of the weights

 protected:
  CounterSketch(uint64_t width, uint64_t depth, uint64_t seed)
      : Sketch(seed), width_(width), depth_(depth) {}
  explicit CounterSketch(Reader& in);
  void Allocate();

  int64_t mass() const { return mass_; }  // the sum of the weights' magnitudes
  std::span<const int64_t> counters() const { return counters_; }
  // What each row says of an item, and of the sum over all items of the product of two counts. Both
  // are in ascending order.
  std::vector<int64_t> CountsOf(const Value& item) const;
  std::vector<Int128> ProductsWith(const CounterSketch& other) const;

 private:
  void Add(const Rows& rows) override;
  void Absorb(const Synopsis& other) override;
  void Write(Writer& out) const override;
  // The counters in the shape that both have in common.
  std::vector<int64_t> FoldedFor(std::string_view action, const CounterSketch& other) const;

  uint64_t width_;
  uint64_t depth_;
  int64_t total_ = 0;
  int64_t mass_ = 0;
  std::vector<int64_t> counters_;
};

// Count-Min. Its bounds hold only while no item's total is negative. It refuses to answer if a
// counter shows that one is, but other items can hide that: use CountSketch for such data.
//
// An estimate is never too low. At a risk of 1 - confidence it is too high by more than
// total() * risk^(-1 / depth) / width, and a join size by that times the other's total(). The error
// is not relative to the item's own count, and the sketch cannot list items.
class CountMin final : public CounterSketch {
 public:
  static constexpr Kind kKind = Kind::kCountMin;

  // The depth is from 1 to 64, and there are at most 2^28 counters.
  explicit CountMin(uint64_t width = 2048, uint64_t depth = 5, uint64_t seed = 0)
      : CounterSketch(width, depth, seed) {
    Allocate();
  }
  static CountMin Read(Reader& in) { return CountMin(in); }

  Estimate EstimateCount(const Value& item, double confidence = 0.95) const;
  // The rows of an equi-join of the two inputs. `other` may be this sketch.
  Estimate EstimateJoinSize(const CountMin& other, double confidence = 0.95) const;

  Kind kind() const override { return kKind; }
  std::unique_ptr<Synopsis> Clone() const override { return std::make_unique<CountMin>(*this); }

 private:
  explicit CountMin(Reader& in) : CounterSketch(in) {}
  void CheckNotNegative() const;
};

// Count-Sketch: values add their weight with a hashed sign. Totals may be negative.
//
// With F2 the sum of all squared totals, a count is off by about sqrt(F2 / width), and a join size
// by about sqrt(F2 * F2' / width). The limits hold at their confidence on any data. Those of a
// count are tight up to a confidence of 1 - 2^(1 - depth); beyond it and for joins they are
// Chebyshev's. The error is not relative to the item's own count, and the sketch cannot list items.
class CountSketch final : public CounterSketch {
 public:
  static constexpr Kind kKind = Kind::kCountSketch;

  // The sizes are limited as CountMin's.
  explicit CountSketch(uint64_t width = 2048, uint64_t depth = 9, uint64_t seed = 0)
      : CounterSketch(width, depth, seed) {
    Allocate();
  }
  static CountSketch Read(Reader& in) { return CountSketch(in); }

  Estimate EstimateCount(const Value& item, double confidence = 0.95) const;
  Estimate EstimateJoinSize(const CountSketch& other, double confidence = 0.95) const;

  Kind kind() const override { return kKind; }
  std::unique_ptr<Synopsis> Clone() const override { return std::make_unique<CountSketch>(*this); }

 private:
  explicit CountSketch(Reader& in) : CounterSketch(in) {}
  double MostNorm(double risk) const;
};

// The frequent items of a stream (Misra and Gries), with limits that surely hold.
//
// The limits of any item are at most error() apart, which is at most total() / (capacity + 1), and
// every item with a larger count is listed. It holds up to 2 * capacity items, and is exact until
// there are more. Items whose limits overlap may be listed in the wrong order. It cannot delete. A
// merge keeps the smaller capacity.
class FrequentItems final : public Sketch {
 public:
  static constexpr Kind kKind = Kind::kFrequentItems;

  struct Item {
    Value value;  // in the type in which it came
    Estimate count;
  };

  // The capacity is from 1 to 2^24.
  explicit FrequentItems(uint64_t capacity = 1024);
  static FrequentItems Read(Reader& in) { return FrequentItems(in); }

  // The estimate is the lower limit: the weight that was seen while the item was held.
  Estimate EstimateCount(const Value& item) const;
  // At most `limit` items, from the highest estimate down.
  std::vector<Item> Items(size_t limit = SIZE_MAX) const;
  // No item that it does not hold has a larger count.
  int64_t error() const { return error_; }
  int64_t total() const { return total_; }  // of the weights

  uint64_t capacity() const { return capacity_; }
  Kind kind() const override { return kKind; }
  Input input() const override { return {.weights = Weights::kCounts}; }
  size_t bytes() const override;
  std::unique_ptr<Synopsis> Clone() const override {
    return std::make_unique<FrequentItems>(*this);
  }

 private:
  struct Entry {
    Value value;
    int64_t seen;
    int64_t missed;  // the most that it can have had besides
  };

  explicit FrequentItems(Reader& in);
  void Add(const Rows& rows) override;
  void Absorb(const Synopsis& other) override;
  void Write(Writer& out) const override;
  size_t Find(uint64_t hash, const Value& item) const;
  uint64_t HashOf(const Value& item) const;
  void PurgeIfFull();

  uint64_t capacity_;
  int64_t total_ = 0;
  int64_t error_ = 0;
  WordIndex hashes_;  // of the entries, in their order
  std::vector<Entry> entries_;
};

}  // namespace circa::synopses
