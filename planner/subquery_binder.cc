#include "planner/subquery_binder.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/draft.h"
#include "planner/query_rewrite.h"
#include "planner/select_binder.h"

namespace circa {
namespace {

// Neither EXISTS nor IN sees the order or the repeats of rows, and EXISTS not how many there are.
void Loosen(BoundQuery& draft, bool is_exists) {
  if (draft.offset > 0 || draft.report != nullptr) return;
  if (is_exists && draft.limit != uint64_t{0}) draft.limit.reset();
  if (draft.limit) return;
  draft.order.clear();
  if (is_exists) draft.outputs = {{"row", MakeConstant(Value::Boolean(true))}};
  DropUnread(draft);
  if (draft.keys.empty() || !draft.aggregates.empty() || draft.having != nullptr) return;
  ExpressionPtr& value = draft.outputs[0].expression;
  value = ReplaceInputs(value, [&](const ExpressionPtr& input) {
    return input->index < 0 ? input : draft.keys[input->index];
  });
  draft.keys.clear();
  draft.is_aggregation = false;
}

}  // namespace

SubqueryBinder::SubqueryBinder(BindContext& context, const Scope& scope,
                               std::vector<Relation>& relations)
    : context_(context), scope_(scope), relations_(relations) {
  for (const Syntax& node : scope.select().nodes) {
    if (node.select == nullptr) continue;
    BoundQuery draft = BindSelect(context, *node.select, &scope.names());
    if (node.kind != SyntaxKind::kExists && draft.outputs.size() != 1) {
      context.source.Fail(
          node.select->start,
          fmt::format("this subquery must select one column, not {}", draft.outputs.size()));
    }
    if (node.kind == SyntaxKind::kSubquery) {
      bound_.emplace_back(&node, BindValue(node, std::move(draft)));
    } else {
      Loosen(draft, node.kind == SyntaxKind::kExists);
      drafts_.emplace(node.id, std::move(draft));
    }
  }
}

ExpressionPtr SubqueryBinder::Bind(const Syntax& node, const ExpressionPtr& subject) {
  for (const auto& [known, value] : bound_) {
    if (scope_.Same(node, *known)) return value;
  }
  BoundQuery draft = std::move(drafts_.at(node.id));
  ExpressionPtr value = subject != nullptr
                            ? BindIn(node, std::move(draft), subject)
                            : AddMark(RowsOf(node, std::move(draft), nullptr), nullptr);
  return bound_.emplace_back(&node, std::move(value)).second;
}

ExpressionPtr SubqueryBinder::BindValue(const Syntax& node, BoundQuery draft) {
  if (IsCorrelated(draft)) {
    context_.source.Refuse(
        node.select->start, "a correlated scalar subquery",
        "Join to a derived table that is grouped by the columns that it compares");
  }
  const auto query = std::make_shared<const BoundQuery>(Seal(context_, std::move(draft)));
  const int index = Intern(context_.subqueries, query,
                           [](const auto& a, const auto& b) { return SameQuery(*a, *b); });
  return MakeInput(SubqueryInput(index), query->outputs[0].expression->type);
}

ExpressionPtr SubqueryBinder::BindIn(const Syntax& node, BoundQuery draft,
                                     const ExpressionPtr& subject) {
  ExpressionPtr value;
  const Relation rows = RowsOf(node, std::move(draft), &value);
  const auto call = [&](std::string_view name, std::vector<ExpressionPtr> arguments) {
    return context_.source.At(node.offset,
                              [&] { return MakeCall(name, std::move(arguments), context_.zone); });
  };
  const ExpressionPtr is_found = AddMark(rows, call("=", {subject, value}));
  const ExpressionPtr has_null = AddMark(rows, call("is_null", {value}));
  const ExpressionPtr has_row = AddMark(rows, nullptr);
  const ExpressionPtr is_unknown =
      call("or", {has_null, call("and", {call("is_null", {subject}), has_row})});
  return call("or",
              {is_found, call("and", {MakeConstant(Value::Null({TypeId::kBoolean})), is_unknown})});
}

Relation SubqueryBinder::RowsOf(const Syntax& node, BoundQuery draft, ExpressionPtr* value) {
  const size_t offset = node.select->start;
  if (!IsSimple(draft)) {
    Relation rows = Derive(context_, std::move(draft), "subquery", offset);
    rows.kind = JoinKind::kMark;
    if (value != nullptr) *value = FieldOf(rows, 0);
    return rows;
  }
  if (value != nullptr) *value = draft.outputs[0].expression;
  if (value != nullptr && (*value)->op == Op::kConstant) *value = MakeConstant((*value)->value);
  std::vector<Relation> relations = AsOneRelation(context_, std::move(draft), JoinKind::kMark,
                                                  {&value, value != nullptr ? 1U : 0U}, offset);
  std::move(relations.begin(), relations.end() - 1, std::back_inserter(relations_));
  return std::move(relations.back());
}

ExpressionPtr SubqueryBinder::AddMark(const Relation& rows, const ExpressionPtr& condition) {
  Relation copy = context_.Number(rows);
  copy.on = ReplaceInputs(AllOf({rows.on, condition}), [&](const ExpressionPtr& input) {
    const bool is_own = input->index >= rows.first && input->index < rows.mark();
    return is_own ? FieldOf(copy, input->index - rows.first) : input;
  });
  return MarkInput(relations_.emplace_back(std::move(copy)));
}

}  // namespace circa
