// The first pass of drawing a sample, which sorts all rows into classes and counts those.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/bounds.h"
#include "expression/expression.h"
#include "storage/bin_encoder.h"

namespace circa {

// Some rows, and their values of the bias. A NULL counts as 0.
struct RowCount {
  void Add(const RowCount& other) {
    rows += other.rows;
    sum += other.sum;
    squares += other.squares;
    range = Hull(range, other.range);
  }

  double rows = 0;
  double sum = 0;
  double squares = 0;
  Bounds range = Bounds::Empty();  // without the NULLs
};

// The rows of one stratum that have the same grade. With a bias, each grade holds magnitudes up to
// four times those of the one below. Without one, the rows of heads have grade 1 and the others 0.
struct RowClass {
  uint64_t stratum = 0;  // in the order of the keys, unless they need more than 53 bits
  int grade = 0;
  RowCount count;
};

struct Census {
  static constexpr size_t kMostClasses = 1 << 20;

  std::vector<RowClass> classes;
  BinMarks marks;  // each row's place in `classes`, or kNoBin
};

// Leaves out the first `skipped` input rows, which lie in the first run. The keys must fit bins,
// and `bias` may be null. Nothing if there are too many classes. Runs on the calling arena's
// threads.
std::optional<Census> TakeCensus(const Table& table, uint64_t skipped, std::span<const int> keys,
                                 const ExpressionPtr& bias);

}  // namespace circa
