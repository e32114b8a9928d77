#include "runtime/join/join_procedure.h"

#include <algorithm>

#include "circa/error.h"
#include "expression/rewrite.h"
#include "runtime/estimate/criterion.h"
#include "runtime/join/join_tree.h"
#include "runtime/procedure/deferred_procedure.h"
#include "runtime/procedure/scan_procedure.h"
#include "runtime/route/path.h"
#include "runtime/walk/walk_choice.h"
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

// Gives a criterion the keys that its query has, from the fewer that the scan groups by.
class WithOwnKeys : public Criterion {
 public:
  WithOwnKeys(std::shared_ptr<const Criterion> criterion, std::vector<ExpressionPtr> keys)
      : criterion_(std::move(criterion)), keys_(std::move(keys)) {}

  Test TestFor(std::vector<Vector> scanned, std::span<const GroupBounds> estimates) const override {
    std::vector<Vector> keys;
    for (const ExpressionPtr& key : keys_)
      keys.emplace_back(EvaluateOn(*key, scanned, estimates.size())).OwnTexts();
    return criterion_->TestFor(std::move(keys), estimates);
  }
  double ValuesPerGroup() const override { return criterion_->ValuesPerGroup(); }

 private:
  std::shared_ptr<const Criterion> criterion_;
  std::vector<ExpressionPtr> keys_;
};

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
  if (query.criterion != nullptr && flat.keys.size() < query.keys.size())
    flat.criterion = std::make_shared<WithOwnKeys>(query.criterion, inputs);
  for (size_t i = 0; i < query.aggregates.size(); ++i)
    inputs.push_back(MakeInput(static_cast<int>(flat.keys.size() + i), query.aggregates[i].type));
  RewriteResult(flat, [&](const ExpressionPtr& expression) {
    return ReplaceInputs(expression,
                         [&](const ExpressionPtr& input) { return inputs[input->index]; });
  });
}

// The same query, as a scan of the root and what is attached to it.
ProcedurePtr Flatten(const BoundQuery& query, const JoinOrder& order, const Pairing& pairing,
                     const std::function<Budget()>& budget, const Compiler& compiler) {
  BoundQuery flat = query;

  uint64_t bytes = 0;
  compiler.workers->Run(compiler.workers->count(), [&] {
    JoinTree tree(query, order, pairing, *compiler.cache);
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
  flat.budget = budget();
  return std::make_shared<ScanProcedure>(std::move(flat), compiler, bytes);
}

// For rows in an order that no sample may rely on.
class Unsampled : public Procedure {
 public:
  explicit Unsampled(ProcedurePtr scan) : scan_(std::move(scan)) {}

  std::unique_ptr<Execution> Start(const Request& request) const override {
    Request exact = request;
    exact.forced = PathKinds()[kExactPath].name;
    return scan_->Start(exact);
  }

 private:
  ProcedurePtr scan_;
};

// With much to spare, since the forecast is rough.
bool HasRoomFor(const Work& work, uint64_t rows, const Budget& left, const Machine& machine) {
  constexpr double kMargin = 2.5;
  const Cost cost = CostModel(machine.speeds, machine.profile).On(work, machine.workers.count());
  return rows <= left.rows.value_or(rows) &&
         kMargin * cost.seconds <= left.seconds.value_or(kInfinity) &&
         kMargin * cost.joules <= left.joules.value_or(kInfinity);
}

// Until the pairs are counted nothing bounds an answer, so a limit can only end the query.
void CountWithin(std::optional<double> seconds, std::optional<uint64_t> rows,
                 uint64_t earlier_pairs, const Request& request,
                 const std::function<void()>& work) {
  const auto refuse = [] {
    throw Error(
        "cannot keep to the limit: the pairs of this many-to-many join have to be counted first, "
        "which needs more. Raise the limit, or ask only for count, sum and avg of an inner join");
  };
  if (earlier_pairs > rows.value_or(earlier_pairs)) refuse();
  // A late answer is of more use than none, if it is late by a moment.
  constexpr double kGrace = 0.05;
  Meter meter(request.meter.cancel());
  meter.SetLimits(seconds.value_or(kInfinity) + kGrace, kInfinity);
  meter.Begin({}, std::nullopt);
  try {
    const WatchScope scope(&meter);
    work();
  } catch (const Interrupted&) {
    if (meter.halt() != Halt::kTime) throw;
    refuse();
  }
}

}  // namespace

ProcedurePtr CompileJoin(BoundQuery query, const Compiler& compiler) {
  JoinOrder order;
  compiler.workers->Run(compiler.workers->count(),
                        [&] { order = JoinOrder(query, *compiler.cache); });
  if (!order.multiplies()) return Flatten(query, order, {}, [&] { return query.budget; }, compiler);
  if (query.is_aggregation && (query.budget.error || query.budget.is_limited()))
    return CompileWalks(std::move(query), std::move(order), compiler);
  return CompilePairs(std::move(query), std::move(order), compiler);
}

ProcedurePtr CompilePairs(BoundQuery query, JoinOrder order, const Compiler& compiler) {
  // The pairs are a result, so each run finds them anew.
  return Defer([query = std::move(query), order = std::move(order), compiler](
                   Parts& parts, const Request& request) {
    const auto left = [&] {
      return parts.Left(query.budget, query.relations[order.root].table->rows);
    };
    bool is_shuffled = false;
    const Pairing pairing{
        [&](uint64_t pairs) {
          return is_shuffled = request.settings.streams || request.settings.is_forced ||
                               !HasRoomFor(ExactJoinWork(query, order, static_cast<double>(pairs)),
                                           pairs, left(), request.machine);
        },
        [&](uint64_t pairs, const std::function<void()>& work) {
          CountWithin(query.budget.seconds, left().rows, pairs, request, work);
        }};
    ProcedurePtr scan = Flatten(query, order, pairing, left, compiler);
    return is_shuffled ? scan : std::make_shared<Unsampled>(std::move(scan));
  });
}

}  // namespace circa
