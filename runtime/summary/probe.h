// The questions that synopses can answer.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "circa/result.h"
#include "expression/range.h"
#include "runtime/summary/restriction.h"
#include "runtime/summary/summary_source.h"

namespace circa {

// What is known of an aggregate, in the units of ValueRange.
struct Finding {
  ValueRange range;
  double value = 0;  // the best guess, if the range has bounds

  static Finding Point(double value) { return {{Bounds::Point(value), false}, value}; }
  // Of the sum of the two.
  void Add(double lower, double guess, double upper) {
    range.bounds = range.bounds + Bounds{lower, upper};
    value += guess;
  }
  void Add(const synopses::Estimate& estimate) {
    Add(estimate.lower, estimate.value, estimate.upper);
  }
};

// Unless its bounds are sure, they fail with a chance of at most `risk`, which is above 0. It lasts
// as long as the table's snapshot. An empty one stands for a question that a synopsis cannot
// answer.
using Question = std::function<Finding(double risk)>;

// One way to bound an aggregate.
struct Probe {
  std::vector<size_t> sources;  // that it reads
  Guarantee guarantee = Guarantee::kDeterministic;
  Question ask;
};

// Of the bounds of that kind. It is never kExact.
Guarantee GuaranteeOf(SummaryKind kind);

// The rows that meet all restrictions, of which there is at least one.
Question CountOfRows(const SummarySource& source, std::span<const Restriction> restrictions);

// For an aggregate of a query that has no keys.
std::vector<Probe> ProbesFor(const Aggregate& aggregate, const BoundQuery& query,
                             std::span<const SummarySource> sources);

}  // namespace circa
