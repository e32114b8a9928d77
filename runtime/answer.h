// The last steps of every query: HAVING, ORDER BY, LIMIT and the output columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/vector.h"
#include "circa/result.h"
#include "expression/range.h"
#include "planner/bound_query.h"

namespace circa {

// A result's columns, which own their texts, and how they came about.
struct Answer {
  std::vector<Vector> columns;
  size_t rows = 0;
  QueryInfo info;
  // For each column of the result, its place in `columns`. The limits of an exact value are that
  // value, and share its place.
  std::vector<size_t> places;
  // For each column of lists, by its place: their values, one list after another. The column itself
  // says where each list ends, even one that is NULL.
  std::map<size_t, Vector> elements;

  // The groups that an estimate leaves out, if the plan can bound them.
  struct Unlisted {
    double groups = 0;               // at most
    std::vector<ValueRange> inputs;  // of any one of them
  };
  std::optional<Unlisted> unlisted;
};

Vector EvaluateOn(const Expression& expression, const std::vector<Vector>& inputs, size_t rows);

// The rows in which a BOOLEAN is true.
std::vector<uint32_t> RowsWhere(const Vector& flags);

// Whether an output of an aggregation depends on an aggregate, and so has an interval.
bool ReadsAggregate(const Expression& expression, const BoundQuery& query);

// The aggregate whose list an output is. Null for any other output.
const Aggregate* ListIn(const BoundQuery& query, const OutputColumn& output);

std::vector<ResultColumn> ColumnsOf(const BoundQuery& query, bool with_intervals);

// The clauses that turn groups into a result. All read the same inputs.
struct Shape {
  // The query's own, with each value as both of its limits if `with_intervals`.
  Shape(const BoundQuery& query, bool with_intervals);

  ExpressionPtr having;
  std::vector<OrderKey> order;
  uint64_t offset = 0;
  std::optional<uint64_t> limit;
  std::vector<ExpressionPtr> outputs;
};

Answer ShapeAnswer(const Shape& shape, std::vector<Vector> inputs, size_t rows);

// The first `limit` rows in the order of `order`, where keys[i] holds the values of order[i].
std::vector<uint32_t> RowsInOrder(std::span<const OrderKey> order, std::span<const Vector> keys,
                                  size_t rows, size_t limit);

// How many leading rows an OFFSET and a LIMIT reach.
uint64_t RowsReached(uint64_t offset, std::optional<uint64_t> limit);

}  // namespace circa
