#include "runtime/join/join_procedure.h"

#include <algorithm>

#include "expression/rewrite.h"
#include "runtime/join/join_tree.h"
#include "runtime/procedure/deferred_procedure.h"
#include "runtime/procedure/scan_procedure.h"
#include "runtime/walk/walk_procedure.h"
#include "runtime/workers.h"

namespace circa {
namespace {

template <typename Rewrite>
void RewriteResult(BoundQuery& query, const Rewrite& rewrite) {
  query.having = rewrite(query.having);
  for (OutputColumn& output : query.outputs) output.expression = rewrite(output.expression);
  for (OrderKey& key : query.order) key.expression = rewrite(key.expression);
}

// The relation whose unique key is among the group keys, with the most others that follow from it.
std::optional<size_t> DeterminingRelation(const BoundQuery& query, const JoinTree& tree) {
  std::optional<size_t> best;
  ptrdiff_t most = 1;
  for (size_t i = 0; i < query.relations.size(); ++i) {
    const JoinStep* step = tree.PlainStep(i);
    const auto is_grouped = [&](const ExpressionPtr& own) {
      return own->op == Op::kInput &&
             std::ranges::any_of(
                 query.keys, [&](const ExpressionPtr& key) { return SameExpression(*key, *own); });
    };
    if (step == nullptr || step->keys.empty() || !std::ranges::all_of(step->keys, is_grouped))
      continue;
    const ptrdiff_t count = std::ranges::count_if(query.keys, [&](const ExpressionPtr& key) {
      return key->op == Op::kInput && tree.IsBelow(key->index, i);
    });
    if (count > most) best = i;
    most = std::max(most, count);
  }
  return best;
}

// Keys that follow from one row of a dimension become its place, and are read for the result alone.
void LowerKeys(const BoundQuery& query, JoinTree& tree, BoundQuery& flat) {
  const std::optional<size_t> relation = DeterminingRelation(query, tree);
  flat.keys.clear();
  if (relation) flat.keys.push_back(tree.Place(*relation));
  std::vector<ExpressionPtr> inputs;
  for (const ExpressionPtr& key : query.keys) {
    if (relation && key->op == Op::kInput && tree.IsBelow(key->index, *relation)) {
      inputs.push_back(tree.AtPlace(key, *relation, MakeInput(0, kLaneType)));
      continue;
    }
    const ExpressionPtr lowered = tree.Lower(key);
    const auto known = std::ranges::find_if(
        flat.keys, [&](const ExpressionPtr& other) { return SameExpression(*other, *lowered); });
    inputs.push_back(MakeInput(static_cast<int>(known - flat.keys.begin()), key->type));
    if (known == flat.keys.end()) flat.keys.push_back(lowered);
  }
  for (size_t i = 0; i < query.aggregates.size(); ++i)
    inputs.push_back(MakeInput(static_cast<int>(flat.keys.size() + i), query.aggregates[i].type));
  RewriteResult(flat, [&](const ExpressionPtr& expression) {
    return ReplaceInputs(expression,
                         [&](const ExpressionPtr& input) { return inputs[input->index]; });
  });
}

// The same query, as a scan of the root and what is attached to it.
ProcedurePtr Flatten(const BoundQuery& query, const JoinOrder& order, const Budget& budget,
                     bool is_shuffled, const Compiler& compiler) {
  BoundQuery flat = query;
  flat.budget = budget;
  uint64_t bytes = 0;
  compiler.workers->Run(compiler.workers->count(), [&] {
    JoinTree tree(query, order, is_shuffled, *compiler.cache);
    flat.filter = tree.Filter();
    for (Aggregate& aggregate : flat.aggregates) {
      aggregate.argument = tree.Lower(aggregate.argument);
      aggregate.filter = tree.Lower(aggregate.filter);
    }
    if (query.is_aggregation) {
      LowerKeys(query, tree, flat);
    } else {
      RewriteResult(flat, [&](const ExpressionPtr& expression) { return tree.Lower(expression); });
    }
    const std::shared_ptr<const Table> table = tree.Snapshot();
    flat.relations = {
        {.name = query.relations[order.root].name, .table = table, .fields = table->fields}};
    bytes = tree.bytes();
    if (!flat.is_aggregation && flat.filter == nullptr) {
      const double rows =
          static_cast<double>(std::min(table->rows, RowsReached(flat.offset, flat.limit)));
      const double least = rows * static_cast<double>(sizeof(int64_t) * (flat.outputs.size() + 2));
      if (least > static_cast<double>(compiler.cache->limit()))
        RefuseForMemory("the result of a join", least, compiler.cache->limit());
    }
  });
  return std::make_shared<ScanProcedure>(std::move(flat), compiler, bytes);
}

}  // namespace

ProcedurePtr CompileJoin(BoundQuery query, const Compiler& compiler) {
  JoinOrder order;
  compiler.workers->Run(compiler.workers->count(),
                        [&] { order = JoinOrder(query, *compiler.cache); });
  if (!order.multiplies()) return Flatten(query, order, query.budget, false, compiler);
  if (query.is_aggregation && (query.budget.error || query.budget.is_limited()))
    return CompileWalks(std::move(query), std::move(order), compiler);
  return CompilePairs(std::move(query), std::move(order), compiler);
}

ProcedurePtr CompilePairs(BoundQuery query, JoinOrder order, const Compiler& compiler) {
  // The pairs are a result, so each run finds them anew.
  return Defer([query = std::move(query), order = std::move(order), compiler](
                   Parts& parts, const Request& request) {
    Budget budget = parts.Left(query.budget, query.relations[order.root].table->rows);
    // Shuffled pairs take longer to read, so they are only for a run that may end early.
    const bool is_shuffled =
        budget.is_limited() || request.settings.streams || request.settings.is_forced;
    if (!is_shuffled) budget.error.reset();
    return Flatten(query, order, budget, is_shuffled, compiler);
  });
}

}  // namespace circa
