#include <algorithm>
#include <functional>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/draft.h"
#include "planner/query_rewrite.h"

namespace circa {
namespace {

using InputSet = std::unordered_set<int>;

// Is true just where the condition is, or its negation, and has no NULL left among its ANDs and
// ORs. That lets an IN do without the marks that only tell NULL from false.
ExpressionPtr WhereTrue(const ExpressionPtr& condition, bool negated) {
  if (condition->op == Op::kConstant && condition->value.is_null())
    return MakeConstant(Value::Boolean(false));
  if (condition->op == Op::kNot) return WhereTrue(condition->children[0], !negated);
  if (condition->op != Op::kAnd && condition->op != Op::kOr) {
    return negated ? MakeCall("not", {condition}, {}) : condition;
  }
  std::vector<ExpressionPtr> terms;
  terms.reserve(condition->children.size());
  for (const ExpressionPtr& child : condition->children) terms.push_back(WhereTrue(child, negated));
  return MakeCall((condition->op == Op::kAnd) != negated ? "and" : "or", std::move(terms), {});
}

void SimplifyConditions(BoundQuery& draft) {
  const auto simplify = [](ExpressionPtr& condition) {
    if (condition != nullptr) condition = WhereTrue(condition, false);
  };
  simplify(draft.filter);
  for (Relation& relation : draft.relations) simplify(relation.on);
  for (Aggregate& aggregate : draft.aggregates) simplify(aggregate.filter);
}

// Drops the relations that change nothing, and returns the inputs that are still read.
InputSet DropIdleRelations(BoundQuery& draft) {
  InputSet read;
  const auto note = [&](ExpressionPtr& expression) {
    for (const int input : InputsOf(*expression)) read.insert(input);
  };
  std::vector<Relation> relations = std::exchange(draft.relations, {});
  VisitRowExpressions(draft, note);
  std::vector<Relation>& kept = draft.relations;  // last first
  for (size_t i = relations.size(); i-- > 0;) {
    Relation& relation = relations[i];
    if (relation.kind == JoinKind::kMark && !read.contains(relation.mark())) continue;
    if (relation.kind == JoinKind::kInner && relation.table == TableOfOneRow() &&
        (i > 0 || (!kept.empty() && kept.back().kind == JoinKind::kInner))) {
      continue;
    }
    if (relation.on != nullptr) note(relation.on);
    kept.push_back(std::move(relation));
  }
  std::ranges::reverse(kept);
  return read;
}

class Sealer {
 public:
  Sealer(const BindContext& context, BoundQuery draft)
      : context_(context), query_(std::move(draft)) {}

  BoundQuery Run() && {
    if (std::ranges::count(query_.relations, JoinKind::kMark, &Relation::kind) > 0)
      SimplifyConditions(query_);
    read_ = DropIdleRelations(query_);
    if (std::cmp_greater(query_.relations.size(), kMaxTables)) context_.source.FailTooManyTables(0);
    for (Relation& relation : query_.relations) Place(relation);
    VisitRowExpressions(query_, [&](ExpressionPtr& expression) { Renumber(expression, true); });
    VisitGroupExpressions(query_, [&](ExpressionPtr& expression) { Renumber(expression, false); });
    return std::move(query_);
  }

 private:
  // Gives the relation its final inputs.
  void Place(Relation& relation) {
    const int first = next_;
    // The marks of one IN share their derived table.
    const bool is_pruned = relation.derived != nullptr && relation.kind != JoinKind::kMark;
    std::vector<size_t> kept;
    for (size_t i = 0; i < relation.fields.size(); ++i) {
      const int input = relation.first + static_cast<int>(i);
      if (is_pruned && !read_.contains(input)) continue;
      kept.push_back(i);
      numbers_[input] = next_++;
    }
    const int mark = relation.mark();
    if (is_pruned) {
      Prune(relation, kept);
    } else if (relation.derived != nullptr) {
      auto& sealed = sealed_[relation.derived];
      if (sealed == nullptr)
        sealed = std::make_shared<BoundQuery>(Seal(context_, *relation.derived));
      relation.derived = sealed;
    }
    relation.first = first;
    numbers_[mark] = relation.mark();
    next_ = relation.mark() + 1;
  }

  void Prune(Relation& relation, std::span<const size_t> kept) const {
    BoundQuery inner = *relation.derived;
    inner.outputs.clear();
    for (const size_t i : kept) inner.outputs.push_back(relation.derived->outputs[i]);
    if (kept.empty()) inner.outputs.push_back({"row", MakeConstant(Value::Boolean(true))});
    const bool hides_order =
        query_.report == nullptr && (query_.is_aggregation || !query_.order.empty());
    if (hides_order && !inner.limit && inner.offset == 0) inner.order.clear();
    DropUnread(inner);
    relation.fields = FieldsOf(inner);
    relation.derived = std::make_shared<BoundQuery>(Seal(context_, std::move(inner)));
  }

  void Renumber(ExpressionPtr& expression, bool reads_rows) {
    expression = ReplaceInputs(expression, [&](const ExpressionPtr& input) {
      int number = input->index;
      if (number < 0) {
        number = SubqueryInput(
            Intern(query_.subqueries, context_.subqueries[-1 - number], std::equal_to()));
      } else if (reads_rows) {
        number = numbers_.at(number);
      }
      return number == input->index ? input : MakeInput(number, input->type);
    });
  }

  using QueryPtr = std::shared_ptr<const BoundQuery>;

  const BindContext& context_;
  BoundQuery query_;
  InputSet read_;
  std::unordered_map<int, int> numbers_;  // by those of the draft
  std::map<QueryPtr, QueryPtr> sealed_;
  int next_ = 0;
};

}  // namespace

BoundQuery Seal(const BindContext& context, BoundQuery draft) {
  const Relation& first = draft.relations[0];
  if (draft.relations.size() == 1 && first.first == 0 && first.derived == nullptr &&
      context.subqueries.empty())
    return draft;
  return Sealer(context, std::move(draft)).Run();
}

}  // namespace circa
