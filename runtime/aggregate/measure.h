// What is kept for each group. Aggregates of the same argument and FILTER share one measure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "planner/bound_query.h"
#include "runtime/aggregate/plane_sum.h"
#include "runtime/distinct/distinct_measure.h"
#include "runtime/scan/predicate.h"
#include "runtime/scan/program.h"
#include "stats/moments.h"

namespace circa {

inline bool IsExtreme(AggregateFunction function) {
  return function == AggregateFunction::kMin || function == AggregateFunction::kMax;
}
inline bool IsDistinct(AggregateFunction function) {
  return function == AggregateFunction::kCountDistinct;
}
// Whether a sample says no more of it than what holds for sure.
inline bool IsUnsampled(AggregateFunction function) {
  return IsExtreme(function) || IsDistinct(function);
}
// Among the variances and deviations: those that divide by one less than the count, and the roots.
inline bool IsSampleForm(AggregateFunction function) {
  return function == AggregateFunction::kVarSamp || function == AggregateFunction::kStddevSamp;
}
inline bool IsDeviation(AggregateFunction function) {
  return function == AggregateFunction::kStddevSamp || function == AggregateFunction::kStddevPop;
}

// A group's state is a row of 64-bit words that starts as zeros. Word 0 counts its rows.
enum class CellKind : uint8_t {
  kWordSum,  // a count, or a sum that provably fits
  kWideSum,  // an Int128
  kRealSum,
  kLargest,  // of OrderedBits(value) ^ flip
  kMoments,  // a Moments, of the stored integers if the values have those
  kBoxed,    // an extreme that needs more than a word; it has a Value beside the row instead
};

struct Cell {
  CellKind kind = CellKind::kWordSum;
  size_t place = 0;   // its first word, or its box
  uint64_t flip = 0;  // all ones for a minimum
};

template <typename T>
T LoadCell(const uint64_t* word) {
  T value;
  std::memcpy(static_cast<void*>(&value), word, sizeof(T));
  return value;
}
template <typename T>
void StoreCell(uint64_t* word, const T& value) {
  std::memcpy(word, &value, sizeof(T));
}
// What a kWordSum or a kWideSum of a group holds.
inline Int128 IntegerSum(const Cell& cell, const uint64_t* group) {
  return cell.kind == CellKind::kWideSum ? LoadCell<Int128>(group + cell.place)
                                         : Int128{static_cast<int64_t>(group[cell.place])};
}
inline void MergeMomentsCell(uint64_t* word, const Moments& other) {
  auto moments = LoadCell<Moments>(word);
  moments.Merge(other);
  StoreCell(word, moments);
}
[[noreturn]] void RefuseWideSum();
// Throws Error on overflow.
inline void AddToWideCell(uint64_t* word, Int128 value) {
  if (__builtin_add_overflow(LoadCell<Int128>(word), value, &value)) RefuseWideSum();
  StoreCell(word, value);
}

// A quantile lists its values in the partial, but counts those below its bracket and at each end.
struct QuantileCells {
  struct End {
    Cell count;
    Cell bits;
  };

  size_t list = 0;
  Cell below;
  End first;
  End last;
};

struct Measure {
  ExpressionPtr argument;  // null for count(*)
  ExpressionPtr condition;
  std::optional<Predicate> filter;
  int node = -1;    // the values, or their ordinals in `domain`
  int column = -1;  // set if the argument is a plain column
  const Domain* domain = nullptr;
  PlaneSum plane_sum;
  // If there are any: the argument is NULL just where one of these columns is.
  std::vector<int> strict_columns;
  bool feeds_another = false;  // another measure decodes its values anyway
  bool nullable = false;
  // Whether its values fit 64-bit lanes, and so does their sum over a tile.
  bool fits_lanes = true;

  Cell count;  // of the rows with a value that pass the FILTER; word 0 if those are all
  std::optional<Cell> sum;
  std::optional<Cell> min;
  std::optional<Cell> max;
  // A variance always keeps moments. A sum keeps them only in a sample.
  std::optional<Cell> moments;
  bool has_variance = false;
  std::optional<size_t> resampled;  // for the bootstrap, a sample's list of the moments' values
  // Each quantile has a measure to itself.
  std::optional<QuantileCells> quantile;
  double fraction = 0;
  bool is_searchable = false;  // see Program::IsSearchable

  bool needs_values() const { return sum || min || max || moments || quantile; }
  // How many powers its moments sum: 0, 2 or 4.
  int Powers(bool in_sample) const {
    if (has_variance) return in_sample ? 4 : 2;
    return in_sample && moments ? 2 : 0;
  }

  void AddExact(uint64_t* group, ExactSum value) const;
  void AddInteger(uint64_t* group, Int128 value) const;
  void AddReal(uint64_t* group, double value) const;
};

// The cells of a group's row.
struct Layout {
  std::vector<Cell> cells = {{}};
  size_t words = 1;
  size_t boxes = 0;
  size_t lists = 0;
  std::vector<DistinctMeasure> distincts;
  bool is_sample = false;

  Cell Add(CellKind kind, uint64_t flip = 0);
};

struct Measures {
  // Throws Error if the method cannot serve an aggregate.
  Measures(std::span<const Aggregate> aggregates, Method method, const Grouping& grouping,
           Program& program);

  const DistinctMeasure& DistinctOf(size_t aggregate) const {
    return exact.distincts[distinct_of[aggregate]];
  }

  std::vector<Measure> list;
  std::vector<size_t> of_aggregate;  // places in `list`
  std::vector<size_t> distinct_of;  // places in Layout::distincts, for the aggregates that have one

  Layout exact;
  Layout sample;  // starts with the cells of `exact`
};

}  // namespace circa
