// An aggregation whose subqueries are known only to lie in ranges. One scan aggregates the rows
// that surely pass apart from those that may, and so bounds the result for all values in the
// ranges.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/answer.h"
#include "runtime/estimate/criterion.h"
#include "runtime/estimate/judge.h"
#include "runtime/subquery/two_sided.h"

namespace circa::subquery {

// The range of the value in a row of a result, given the place of its column among the others. Its
// limits must follow it.
ValueRange RangeIn(const Answer& answer, size_t column, size_t row);

class Envelope final : public Criterion {
 public:
  // `ranges` and `types` go by subquery. Only those that the query still reads matter, and all of
  // them must pass MayBeEstimated. The query's error budget is what the result is judged by.
  Envelope(const BoundQuery& query, std::vector<ValueRange> ranges, std::span<const Type> types);

  // Whether narrow enough ranges would meet any error budget, unless rows tie with a threshold.
  bool converges() const { return converges_; }
  // Its outputs are its keys and its aggregates. It has no budget.
  const BoundQuery& scan() const { return scan_; }
  // The query, with the subqueries as further aggregates.
  const BoundQuery& judged() const { return judged_; }

  // The query's result, given the scan's with its limits and a constant for each subquery. Of its
  // info, `budget_met` says whether it meets the error budget. Throws Error if an expression fails
  // on an estimate.
  Answer Result(const Answer& scanned, std::span<const ExpressionPtr> estimates) const;

  Test TestFor(std::vector<Vector> keys, std::span<const GroupBounds> estimates) const override;
  double ValuesPerGroup() const override { return static_cast<double>(judged_.outputs.size()); }

 private:
  // How an aggregate of the query follows from those of the scan, given by their places.
  struct Recipe {
    enum class Kind : uint8_t { kItself, kTally, kTotal, kAverage, kMonotone, kUnbounded };
    Kind kind = Kind::kItself;
    int sure = 0;       // the aggregate of the rows that surely count
    int undecided = 0;  // the count of the others, or for kMonotone the aggregate of all
    int gains = 0;      // and the sums of their positive values
    int losses = 0;     // and of their negative ones
    int sure_count = 0;
  };

  Recipe Plan(const Aggregate& aggregate, const ExpressionPtr& sure_rows,
              std::span<const ExpressionPtr> middles);
  int Add(Aggregate aggregate, ExpressionPtr filter);
  static ValueRange Follow(const Recipe& recipe, std::span<const ValueRange> scanned);
  // From groups whose inputs end with the scan's aggregates. Says nothing of the keys.
  std::vector<GroupBounds> Carry(std::span<const GroupBounds> scanned, bool as_estimates) const;
  bool AllExist(std::span<const GroupBounds> scanned) const;
  // What keeps the groups from meeting the budget. Empty if nothing does.
  static std::string Obstacle(const Judge& judge, std::span<const GroupBounds> groups);

  std::vector<ValueRange> ranges_;
  BoundQuery judged_;
  BoundQuery scan_;
  std::vector<Recipe> recipes_;
  std::optional<int> witness_;  // the count of the rows that surely pass, if a group may have none
  bool converges_ = true;
};

}  // namespace circa::subquery
