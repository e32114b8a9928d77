// Synopses of ordered values: quantiles, histograms and wavelets.
//
// They take numbers, dates and times in SQL's order, in which NaN comes last. Decimals and HUGEINTs
// must fit in 64 bits. The first rows fix the type: later ones must convert to it without loss, and
// synopses merge only if their types are the same. The first answer after a change prepares the
// others, which then take microseconds.
#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "circa/synopses.h"
#include "circa/value.h"

namespace circa::synopses {

// A NULL end is no limit. Ends may be of any type that SQL compares with the values.
struct ValueRange {
  Value lower;
  Value upper;
  bool lower_open = false;
  bool upper_open = false;
};

// An Estimate whose numbers are values of the data, in their own type. All NULL if there are none.
struct ValueEstimate {
  Value value;
  Value lower;
  Value upper;
  Guarantee guarantee = Guarantee::kExact;
  double confidence = 1;

  bool operator==(const ValueEstimate&) const = default;
};

// Quantiles and ranks from about 3k of the values (Karnin, Lang and Liberty).
//
// Error: in rank, about 2/k of the rows at 95%. It is Azuma's bound on the coins that were really
// flipped, so it holds on any input that does not depend on the seed, after any merges. Up to k
// rows, and for the least and greatest value, answers are exact.
// Confidence: that of one answer, unless a method says otherwise.
// Not bounded: how far a quantile's value is off, and the relative error of a small count.
class Kll final : public Synopsis {
 public:
  static constexpr Kind kKind = Kind::kKll;

  // Parts that will be merged get tighter bounds if they are given seeds 0, 1, 2, ... and merged
  // with their neighbours. With one seed for all, the bounds allow for shared coins.
  explicit Kll(size_t k = 200, uint64_t seed = 0);

  size_t k() const;
  Type type() const;  // kNull before the first row
  Value min() const;
  Value max() const;

  // The least value that at least this share of the rows does not exceed, as quantile_disc.
  ValueEstimate Quantile(double fraction, double confidence = 0.95) const;
  // The share of the rows that are at most `value`, or below it. 0 if there are none.
  Estimate Rank(const Value& value, bool inclusive = true, double confidence = 0.95) const;
  Estimate Count(const ValueRange& range, double confidence = 0.95) const;
  // The share of the rows by which one rank can be off, or by which all can be off at once.
  double RankError(double confidence = 0.95, bool all_at_once = false) const;

  Kind kind() const override { return kKind; }
  size_t bytes() const override;
  std::unique_ptr<Synopsis> Clone() const override { return std::make_unique<Kll>(*this); }
  static Kll Read(Reader& in);

 private:
  void Add(const Rows& rows) override;
  void Absorb(const Synopsis& other) override;  // keeps the smaller k
  void Write(Writer& out) const override;

  std::any state_;
};

// How the values of one column are cut into buckets.
struct Axis {
  size_t buckets = 64;
  // None: the width is the least power of two at which `buckets` cover the finite values so far.
  // Two: the range that `buckets` share. More: all edges, ascending, and `buckets` is ignored.
  // A bucket holds its lower edge, the last also its upper one, and two more take what is outside.
  std::vector<Value> edges;

  bool operator==(const Axis&) const = default;
};

// Each infinity and NaN has a bucket of its own, beyond those that were asked for.
struct Bucket {
  Value least;
  Value greatest;
  uint64_t count = 0;
  double sum = 0;  // 0 for dates and times

  bool operator==(const Bucket&) const = default;
};

// Counts and sums over ranges of one column.
//
// Error: the rows of the buckets that an end of the range cuts. Equi-depth and V-optimal
// histograms answer from about 12 small buckets for each one asked for, which may overlap; an end
// cuts about a quarter of an average bucket or less, and more where the input keeps narrowing.
// Confidence: the bounds are sure, for all ranges at once, and cover the rounding of sums.
// Not bounded: the share of the rows in an equi-width bucket. One outlier can widen them all.
class Histogram final : public Synopsis {
 public:
  // `kind` is kEquiWidth, kEquiDepth or kVOptimal. Only the first takes edges.
  explicit Histogram(Kind kind, Axis axis = {});

  const Axis& axis() const;
  Type type() const;  // kNull before the first row

  Estimate Count(const ValueRange& range) const;
  // Only for numbers. 0 for no rows. A sum that may be NaN has infinite bounds.
  Estimate Sum(const ValueRange& range) const;

  // Those that hold a row, in ascending order. V-optimal ones have the least squared error of the
  // values' frequencies that cuts between the small buckets can give, which is the least of all
  // up to 24 distinct values a bucket. For 256 buckets, finding them can take seconds.
  std::vector<Bucket> Buckets() const;
  // Keeps only Buckets(), for fewer bytes and wider bounds.
  void Compact();

  Kind kind() const override { return kind_; }
  size_t bytes() const override;
  std::unique_ptr<Synopsis> Clone() const override { return std::make_unique<Histogram>(*this); }
  static Histogram Read(Reader& in);

 private:
  void Add(const Rows& rows) override;
  void Absorb(const Synopsis& other) override;  // needs the same axis
  void Write(Writer& out) const override;

  Kind kind_;
  std::any state_;
};

// An equi-width histogram of several columns. It skips a row with a NULL in any of them.
//
// Error: the rows of the cells that the border of a box cuts.
// Confidence: the bounds are sure, for all boxes at once, and cover the rounding of sums.
// Not bounded: the share of the rows in a cell.
class GridHistogram final : public Synopsis {
 public:
  static constexpr Kind kKind = Kind::kGrid;

  explicit GridHistogram(std::vector<Axis> axes);

  const std::vector<Axis>& axes() const;
  Type type(size_t column) const;  // kNull before the first row

  // A box has one range for each column. Answers take time in proportion to the cells with a row.
  Estimate Count(std::span<const ValueRange> box) const;
  Estimate Sum(size_t column, std::span<const ValueRange> box) const;  // as Histogram::Sum

  Kind kind() const override { return kKind; }
  Input input() const override { return {.columns = axes().size()}; }
  size_t bytes() const override;
  std::unique_ptr<Synopsis> Clone() const override {
    return std::make_unique<GridHistogram>(*this);
  }
  static GridHistogram Read(Reader& in);

 private:
  void Add(const Rows& rows) override;
  void Absorb(const Synopsis& other) override;  // needs the same axes
  void Write(Writer& out) const override;

  std::any state_;
};

// The mean, and then half the difference between the means of the two halves of ever smaller
// parts, from left to right. The values are padded with zeros to a power of two.
std::vector<double> HaarTransform(std::span<const double> values);
// The number of coefficients must be a power of two, or 0.
std::vector<double> InverseHaarTransform(std::span<const double> coefficients);

struct HaarCoefficient {
  uint64_t index = 0;  // in the order of HaarTransform
  double value = 0;

  bool operator==(const HaarCoefficient&) const = default;
};

// A function as its largest Haar coefficients, each weighed by the root of the width that it spans.
//
// Error: what the dropped coefficients really add up to, measured when they were dropped and kept
// for each of size / 2 stretches. It grows with each merge of a series or of a reloaded synopsis.
// Confidence: the bounds are sure, for all points and ranges at once, and cover rounding.
// Not bounded: how large that error is. Noise does not compress.
class Wavelet final : public Synopsis {
 public:
  static constexpr Kind kKind = Kind::kWavelet;

  enum class Of : uint8_t {
    // The finite numbers that it is fed, at positions 0, 1, ... A merge appends the other's.
    kSeries,
    // How often it is fed each integer, decimal, date or time. Where those span more than 65,536
    // steps, it counts runs of 2, 4, ... neighbours together.
    kFrequencies,
  };

  explicit Wavelet(size_t size = 256, Of of = Of::kSeries);

  size_t size() const;
  Of of() const;
  Type type() const;  // of the positions or values that answers take; kNull before the first row

  // The frequency of a value, or the series at a position. Throws Error for one outside the series.
  Estimate Point(const Value& at) const;
  // The sum of Point over a range. Of frequencies, that is the count of the rows in it.
  Estimate Sum(const ValueRange& range) const;
  // At most size() of them, by index, and none that is 0.
  std::vector<HaarCoefficient> Coefficients() const;

  Kind kind() const override { return kKind; }
  size_t bytes() const override;
  std::unique_ptr<Synopsis> Clone() const override { return std::make_unique<Wavelet>(*this); }
  static Wavelet Read(Reader& in);

 private:
  void Add(const Rows& rows) override;
  void Absorb(const Synopsis& other) override;  // needs the same size
  void Write(Writer& out) const override;

  std::any state_;
};

}  // namespace circa::synopses
