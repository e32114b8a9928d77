#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/join/expansion.h"
#include "runtime/join/join_order.h"
#include "runtime/join/place_codes.h"
#include "runtime/join/place_values.h"

namespace circa {

struct Pairing {
  std::function<bool(uint64_t)> shuffles;  // as in PairDemand, for the last such step
  // Runs the work of finding one step's pairs. `pairs` are those of an earlier step that it reads.
  std::function<void(uint64_t pairs, const std::function<void()>& work)> perform;
};

// The relations of a query, each hung from the one that it is looked up from. What the query reads
// of them is attached to the root as it is asked for. It works on the threads of the calling arena.
class JoinTree {
 public:
  // `pairing` is for the steps that multiply. The query must outlive the tree.
  JoinTree(const BoundQuery& query, const JoinOrder& order, const Pairing& pairing,
           DerivedCache& cache);

  // An expression over the query's inputs, as one over the root. Null stays null.
  ExpressionPtr Lower(const ExpressionPtr& expression) { return Lower(expression, root_); }
  // What is left of the query's filter, likewise.
  ExpressionPtr Filter();

  // The step that looks a relation up, if its place says what each of its columns holds.
  const JoinStep* PlainStep(size_t relation) const;
  // Whether an input is a column of that relation, or of one that hangs from it.
  bool IsBelow(int input, size_t relation) const;
  // Of a relation that has a plain step, over the root.
  ExpressionPtr Place(size_t relation);
  // An input that is below the relation, as a function of such a place.
  ExpressionPtr AtPlace(const ExpressionPtr& input, size_t relation, const ExpressionPtr& place);

  // The root, with all that has been attached so far.
  std::shared_ptr<const Table> Snapshot() { return nodes_[root_].table.Snapshot(); }
  // Of the indexes, decoded columns and planes that it uses.
  uint64_t bytes() const;

 private:
  struct Node {
    WideTable table;
    std::optional<size_t> parent;
    Link link;                // from the parent
    bool is_outer = false;    // the parent's rows stay if they have no partner
    bool is_matched = false;  // they all have one
    ExpressionPtr condition;  // over the parent: what a partner has to meet beyond the link
    std::optional<JoinStep> step;
  };

  bool IsReady(const Expression& condition) const;
  // The part of the filter that is known so far, and that a scan applies first. It cannot fail.
  ExpressionPtr LeadingFilter();
  PartnerTest TestOf(const JoinStep& step);
  void Join(const JoinStep& step);
  void Multiply(const JoinStep& step, const JoinOrder& order, const Pairing& pairing);
  size_t ParentFor(const JoinStep& step) const;
  // Whether a row of `top` may stay with no partner in `node`.
  bool IsOptional(size_t node, size_t top) const;

  ExpressionPtr Lower(const ExpressionPtr& expression, size_t top);
  ExpressionPtr LowerInput(const ExpressionPtr& input, size_t top);
  ExpressionPtr TryAtSource(const ExpressionPtr& expression, size_t top);
  // From an expression over a node to one over a node above it.
  ExpressionPtr Lift(ExpressionPtr expression, size_t node, size_t top);
  // These three are over the node's parent.
  ExpressionPtr LiftColumn(const ExpressionPtr& column, size_t node);
  ExpressionPtr MarkOf(size_t node);
  ExpressionPtr PlaceOf(size_t node);
  ExpressionPtr ValueAt(const ExpressionPtr& expression, size_t node, const ExpressionPtr& place);
  template <typename MakeCodes>
  ExpressionPtr Attach(size_t node, Lineage what, Type type, bool is_outer, const MakeCodes& make);

  const BoundQuery& query_;
  DerivedCache& cache_;
  // The first are the relations. Any others are the pairs of a step that multiplies.
  std::deque<Node> nodes_;
  size_t root_;
  std::vector<bool> is_joined_;
  std::vector<ExpressionPtr> conditions_;  // that have not been applied
  std::map<std::string, uint64_t> held_;   // bytes, by lineage
  std::map<std::string, std::shared_ptr<const PlaceValues>> values_;
};

}  // namespace circa
