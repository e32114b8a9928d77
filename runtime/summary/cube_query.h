#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/procedure/procedure.h"
#include "storage/stored_synopsis.h"

namespace circa {

// An aggregation of one table, as one of a cube's cells. It refers to the query.
class CubeQuery {
 public:
  CubeQuery(const BoundQuery& query, const SynopsisDeclaration& cube,
            std::shared_ptr<const Table> cells);

  // Why the cube cannot answer it. If there is a reason, the rest means nothing.
  const std::string& obstacle() const { return obstacle_; }
  const BoundQuery& of_cells() const { return of_cells_; }
  uint64_t cells() const { return of_cells_.relations[0].table->rows; }

  // The query's answer, from the exact one of `of_cells`. Throws Error if a sum overflows.
  Answer Finish(const Answer& totals, bool with_intervals) const;

 private:
  // Places among the aggregates of the cells.
  struct Source {
    int value = 0;
    int count = 0;  // of an average
  };

  bool ReadsCubeAlone(const ExpressionPtr& expression) const;
  ExpressionPtr Lower(const ExpressionPtr& expression);
  ExpressionPtr Stored(size_t aggregate) const;
  std::optional<Aggregate> FromCells(AggregateFunction function, const Aggregate& aggregate);
  std::optional<Aggregate> FromDimensions(AggregateFunction function, const Aggregate& aggregate);
  int Add(AggregateFunction function, const Aggregate& aggregate);
  Vector ValuesOf(size_t aggregate, const Answer& totals) const;

  const BoundQuery& query_;
  std::vector<int> dimensions_;
  std::vector<Aggregate> stored_;
  std::string obstacle_;
  BoundQuery of_cells_;
  std::vector<Source> sources_;  // by aggregate
};

}  // namespace circa
