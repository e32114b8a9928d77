// What the conditions that lead to a branch of CASE say about the values inside it.
#pragma once

#include <array>
#include <cstddef>

#include "expression/range.h"

namespace circa::scalar {

// Holds a few facts, and drops the rest. Ranges are in stored units.
class Facts {
 public:
  void AssumeTrue(const Expression& condition) { Assume(condition, true); }
  // The condition is false or NULL.
  void AssumeNotTrue(const Expression& condition) { Assume(condition, false); }

  size_t size() const { return size_; }
  // Forgets all but the first `size` facts.
  void Truncate(size_t size) { size_ = size; }

  ValueRange Narrow(const Expression& expression, ValueRange range) const;

 private:
  struct Fact {
    const Expression* subject;
    double lo;
    double hi;
    double excluded;  // a whole number that it is not, or NaN
    bool may_be_null;
  };

  void Assume(const Expression& condition, bool is_true);
  void AssumeComparison(Op op, const Expression& subject, const Value& constant, bool may_be_null);
  void Add(const Expression& subject, Bounds bounds, bool may_be_null,
           double excluded = std::numeric_limits<double>::quiet_NaN());

  std::array<Fact, 16> facts_;
  size_t size_ = 0;
};

}  // namespace circa::scalar
