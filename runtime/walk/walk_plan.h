// A join, compiled for random walks in one order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "planner/cost/work.h"
#include "runtime/join/join_order.h"
#include "runtime/join/place_values.h"

namespace circa {

// At most a tile of walks, or of any other rows that are given by their places.
struct Walks {
  explicit Walks(size_t relations) : places(relations) {}

  size_t size() const { return weights.size(); }
  // Of an expression of a WalkPlan.
  Vector ValuesOf(const Expression& expression) const;
  // The rows on which such a condition is true.
  std::vector<uint32_t> Where(const Expression& condition) const;
  void Keep(std::span<const uint32_t> rows);

  // By relation, once it is reached: the place in its index, or NULL for no partner.
  std::vector<Vector> places;
  Buffer<double> weights;  // one over the chance of the walk
};

// Its expressions read the places of Walks, with the relations' numbers as inputs. Immutable.
class WalkPlan {
 public:
  struct Hop {
    // Turns the walks' probes into entries of the index.
    void Find(const Walks& walks, uint32_t* entries) const;

    size_t relation = 0;
    std::shared_ptr<const KeyIndex> index;
    std::vector<ExpressionPtr> probes;
    bool is_outer = false;  // a walk goes on without a partner
    bool multiplies = false;
    ExpressionPtr residual;                 // without which a partner is none; may be null
    std::vector<ExpressionPtr> conditions;  // that can be tested from here on
  };

  // What an aggregate counts or adds up.
  struct Measure {
    ExpressionPtr value;  // NULL where a row does not count; null if all do
    Bounds extent = Bounds::Point(0);
  };

  // With `filters_root`, walks start only at rows that meet the root's own conditions, which takes
  // an index for this statement alone. It decodes columns on the threads of the calling arena.
  // Throws Error if that fails.
  WalkPlan(const BoundQuery& query, const JoinOrder& order, bool filters_root, DerivedCache& cache);

  // Those that reach the end, of `count` walks numbered from `first`. Adds to `pairs` the weights
  // after each hop that multiplies, whose mean is the number of rows that the exact join makes.
  Walks Walk(uint64_t stream, uint64_t first, size_t count, double& pairs) const;

  // The first leads to the root.
  std::span<const Hop> hops() const { return hops_; }
  std::span<const ExpressionPtr> keys() const { return keys_; }
  // One for each aggregate and, with GROUPS ABOVE, one for the rows.
  std::span<const Measure> measures() const { return measures_; }
  double most_weight() const { return most_weight_; }
  const Work& work_per_walk() const { return work_; }
  // Of the indexes and the decoded columns.
  uint64_t bytes() const;

 private:
  ExpressionPtr Lower(const ExpressionPtr& expression, const BoundQuery& query,
                      DerivedCache& cache);
  // Pairs each walk with one partner.
  static void Advance(const Hop& hop, uint64_t stream, uint64_t first, Walks& walks);

  std::vector<Hop> hops_;
  std::vector<ExpressionPtr> keys_;
  std::vector<Measure> measures_;
  std::map<int, std::shared_ptr<const PlaceValues>> columns_;  // by the query's input
  double most_weight_ = 1;
  Work work_;
};

}  // namespace circa
