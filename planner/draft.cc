#include "planner/draft.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "expression/rewrite.h"
#include "planner/query_rewrite.h"
#include "storage/table.h"

namespace circa {
namespace {

bool Holds(std::span<const Relation> relations, int input) {
  return std::ranges::any_of(relations, [&](const Relation& relation) {
    return input >= relation.first && input <= relation.mark();
  });
}

bool ReadsAnyOf(const ExpressionPtr& expression, std::span<const Relation> relations) {
  return expression != nullptr && std::ranges::any_of(InputsOf(*expression), [&](int input) {
           return Holds(relations, input);
         });
}

bool ReadsBeyond(const Expression& expression, std::span<const Relation> relations) {
  return std::ranges::any_of(InputsOf(expression),
                             [&](int input) { return input >= 0 && !Holds(relations, input); });
}

struct Parting {
  std::vector<Relation> marks;  // that do not depend on the rest
  std::vector<Relation> rest;
};

Parting PartOffMarks(std::span<const Relation> relations, bool only_correlated) {
  Parting parting;
  for (const Relation& relation : relations) {
    const bool is_correlated = relation.on != nullptr && ReadsBeyond(*relation.on, relations);
    const bool leaves = relation.kind == JoinKind::kMark &&
                        !ReadsAnyOf(relation.on, parting.rest) &&
                        (is_correlated || !only_correlated);
    (leaves ? parting.marks : parting.rest).push_back(relation);
  }
  return parting;
}

// As AsOneRelation, for a draft that must be derived. The conditions that read other queries stay
// outside it.
Relation Enclose(BindContext& context, BoundQuery draft, JoinKind kind,
                 std::span<ExpressionPtr* const> values, size_t offset) {
  std::vector<ExpressionPtr> exported;
  const auto export_whole = [&](const ExpressionPtr& value) {
    // Derive numbers the relation next.
    return MakeInput(context.inputs + Intern(exported, value, SameOrBothNull), value->type);
  };
  const auto export_inputs = [&](const ExpressionPtr& value) {
    return ReplaceInputs(value, [&](const ExpressionPtr& input) {
      return Holds(draft.relations, input->index) ? export_whole(input) : input;
    });
  };
  for (ExpressionPtr* value : values)
    *value = kind == JoinKind::kLeft ? export_whole(*value) : export_inputs(*value);
  std::vector<ExpressionPtr> inside;
  std::vector<ExpressionPtr> outside;
  for (const ExpressionPtr& condition : Conjuncts(draft.filter)) {
    if (ReadsBeyond(*condition, draft.relations)) {
      outside.push_back(export_inputs(condition));
    } else {
      inside.push_back(condition);
    }
  }
  std::string name = draft.relations[0].name;
  BoundQuery inner = {.relations = std::move(draft.relations), .filter = AllOf(std::move(inside))};
  if (exported.empty()) {
    exported.push_back(MakeConstant(Value::Boolean(true)));
    if (kind == JoinKind::kMark) inner.limit = 1;
  }
  for (ExpressionPtr& value : exported) {
    std::string label = "value";
    for (const Relation& relation : inner.relations) {
      if (value->op == Op::kInput && value->index >= relation.first &&
          value->index < relation.mark())
        label = relation.fields[value->index - relation.first].name;
    }
    inner.outputs.push_back({std::move(label), std::move(value)});
  }
  Relation relation = Derive(context, std::move(inner), std::move(name), offset);
  relation.on = AllOf(std::move(outside));
  return relation;
}

bool CanFlatten(const BoundQuery& outer) {
  const BoundQuery* inner = outer.relations[0].derived.get();
  if (outer.relations.size() > 1 || inner == nullptr || outer.is_aggregation) return false;
  if (outer.report != nullptr || inner->report != nullptr || IsCorrelated(outer)) return false;
  return (!inner->limit && inner->offset == 0) || (outer.filter == nullptr && outer.order.empty());
}

}  // namespace

const std::shared_ptr<const Table>& TableOfOneRow() {
  static const std::shared_ptr<const Table> table = [] {
    auto made = std::make_shared<Table>();
    made->segments.push_back(std::make_shared<Segment>(Segment{.rows = 1}));
    made->rows = 1;
    return made;
  }();
  return table;
}

int DepthOf(const Expression& expression) {
  int depth = 0;
  for (const ExpressionPtr& child : expression.children) depth = std::max(depth, DepthOf(*child));
  return depth + 1;
}

ExpressionPtr FieldOf(const Relation& relation, size_t index) {
  return MakeInput(relation.first + static_cast<int>(index), relation.fields[index].type);
}

std::vector<Field> FieldsOf(const BoundQuery& query) {
  std::vector<Field> fields;
  fields.reserve(query.outputs.size());
  for (const OutputColumn& output : query.outputs)
    fields.push_back({output.name, output.expression->type});
  return fields;
}

bool IsSimple(const BoundQuery& draft) {
  return !draft.is_aggregation && draft.report == nullptr && !draft.limit && draft.offset == 0;
}

bool IsCorrelated(BoundQuery draft) {
  bool is_correlated = false;
  VisitRowExpressions(draft, [&](ExpressionPtr& expression) {
    is_correlated |= ReadsBeyond(*expression, draft.relations);
  });
  return is_correlated;
}

Relation Derive(BindContext& context, BoundQuery draft, std::string name, size_t offset) {
  if (IsCorrelated(draft)) {
    context.source.Refuse(
        offset, "a correlated subquery of this shape",
        "Read the outer query only in the WHERE of an EXISTS or an IN that has no "
        "aggregate and no LIMIT, or join to a derived table");
  }
  Relation relation = {.name = std::move(name), .fields = FieldsOf(draft)};
  relation.derived = std::make_shared<BoundQuery>(std::move(draft));
  return context.Number(std::move(relation));
}

std::vector<Relation> AsOneRelation(BindContext& context, BoundQuery draft, JoinKind kind,
                                    std::span<ExpressionPtr* const> values, size_t offset) {
  const auto is_field = [&](const ExpressionPtr* value) {
    return (*value)->op == Op::kInput && Holds({draft.relations.data(), 1}, (*value)->index);
  };
  const bool must_compute = kind == JoinKind::kLeft && !std::ranges::all_of(values, is_field);
  const bool must_derive = must_compute || PartOffMarks(draft.relations, false).rest.size() > 1;
  auto [result, rest] = PartOffMarks(draft.relations, must_derive);
  draft.relations = std::move(rest);
  if (must_derive) {
    result.push_back(Enclose(context, std::move(draft), kind, values, offset));
  } else {
    result.push_back(std::move(draft.relations[0]));
    result.back().on = std::move(draft.filter);
  }
  result.back().kind = kind;
  return std::move(result);
}

BoundQuery Flatten(BindContext& context, BoundQuery draft, size_t offset) {
  if (!CanFlatten(draft)) return draft;
  const Relation& relation = draft.relations[0];
  BoundQuery merged = *relation.derived;
  VisitRowExpressions(draft, [&](ExpressionPtr& expression) {
    expression = context.source.At(offset, [&] {
      return ReplaceInputs(expression, [&](const ExpressionPtr& input) {
        return input->index < 0 ? input : merged.outputs[input->index - relation.first].expression;
      });
    });
    context.CountTerms(expression->nodes, offset);
    if (DepthOf(*expression) > kMaxDepth) context.source.FailTooDeep(offset);
  });
  ExpressionPtr& condition = merged.is_aggregation ? merged.having : merged.filter;
  condition = context.source.At(offset, [&] { return AllOf({condition, draft.filter}); });
  merged.outputs = std::move(draft.outputs);
  if (!draft.order.empty()) merged.order = std::move(draft.order);
  if (merged.limit) *merged.limit -= std::min(*merged.limit, draft.offset);
  if (draft.limit) merged.limit = std::min(*draft.limit, merged.limit.value_or(*draft.limit));
  merged.offset =
      std::min<uint64_t>(merged.offset + draft.offset, std::numeric_limits<int64_t>::max());
  DropUnread(merged);
  return merged;
}

}  // namespace circa
