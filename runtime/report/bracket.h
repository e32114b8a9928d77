// What is proven of the values of a report.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/vector.h"
#include "circa/query.h"
#include "expression/range.h"

namespace circa::reports {

struct Bracket {
  ValueRange range;
  bool is_exact = false;  // its estimate is the true value
};

Bracket ExactBracket(const Vector& values, size_t row);

// The brackets of the inputs of some rows.
class BracketTable {
 public:
  BracketTable(size_t rows, size_t width)
      : rows_(rows), width_(width), ranges_(rows * width), is_exact_(rows * width) {}

  size_t rows() const { return rows_; }
  void Set(size_t row, size_t input, const Bracket& bracket) {
    ranges_[row * width_ + input] = bracket.range;
    is_exact_[row * width_ + input] = bracket.is_exact ? 1 : 0;
  }
  BracketTable Take(std::span<const uint32_t> rows) const;

  // Of an expression, for each row. Its `values` on the estimates, if given, narrow the exact ones.
  std::vector<Bracket> Of(const Expression& expression, const Vector* values = nullptr) const;

 private:
  size_t rows_;
  size_t width_;
  std::vector<ValueRange> ranges_;
  std::vector<uint8_t> is_exact_;
};

// How many rows one bracket stands for.
inline constexpr Bounds kOnce = Bounds::Point(1);
inline constexpr Bounds kPerhaps = {0, 1};

// Bounds the aggregates of some values. The default is that of none.
struct Digest {
  static Digest Of(const Bracket& value, Bounds times);
  // A count, a sum, an average or an extreme.
  Bracket Aggregated(AggregateFunction function, Type type) const;

  Bounds sum = Bounds::Point(0);
  Bounds count = Bounds::Point(0);  // of those that are not NULL
  Bounds hull = Bounds::Empty();
  // Of those that surely count: the greatest lower limit and the least upper one.
  Bounds inner;
  bool is_exact = true;
};

Digest operator+(const Digest& a, const Digest& b);

// Covers the rounding of a sum of some thousands of doubles, as a share of each.
inline constexpr double kSumRounding = 1e-12;

}  // namespace circa::reports
