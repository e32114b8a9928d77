#include "runtime/join/join_tree.h"

#include <algorithm>

#include "circa/error.h"
#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/query_rewrite.h"
#include "runtime/answer.h"
#include "runtime/join/join_synopsis.h"

namespace circa {
namespace {

// Whether it is NULL wherever the row that it reads is missing.
bool IsColumn(const Expression& expression) {
  return expression.op == Op::kInput ||
         (expression.op == Op::kCast && IsColumn(*expression.children[0]));
}

}  // namespace

JoinTree::JoinTree(const BoundQuery& query, const JoinOrder& order, const Pairing& pairing,
                   DerivedCache& cache)
    : query_(query),
      cache_(cache),
      root_(order.root),
      is_joined_(query.relations.size()),
      conditions_(order.conditions) {
  for (const Relation& relation : query.relations) nodes_.push_back({WideTable(relation.table)});
  is_joined_[root_] = true;
  for (const JoinStep& step : order.steps) {
    held_[step.index->lineage().text] = step.index->bytes();
    nodes_[step.relation].is_outer = query.relations[step.relation].kind != JoinKind::kInner;
    step.multiplies ? Multiply(step, order, pairing) : Join(step);
    is_joined_[step.relation] = true;
  }
}

// A snowflake's outer tables are joined to its inner ones, which have fewer rows than the root.
size_t JoinTree::ParentFor(const JoinStep& step) const {
  std::optional<size_t> parent;
  for (const ExpressionPtr& probe : step.probes) {
    if (!IsColumn(*probe)) return root_;
    const int input = InputsOf(*probe)[0];
    const size_t relation = RelationOf(query_, input);
    if (parent.value_or(relation) != relation || input == query_.relations[relation].mark())
      return root_;
    parent = relation;
  }
  return parent && !step.residual && !nodes_[*parent].condition ? *parent : root_;
}

bool JoinTree::IsReady(const Expression& condition) const {
  return std::ranges::all_of(RelationsOf(query_, condition),
                             [&](size_t relation) { return is_joined_[relation]; });
}

ExpressionPtr JoinTree::LeadingFilter() {
  std::vector<ExpressionPtr> parts;
  for (const ExpressionPtr& condition : conditions_) {
    if (IsReady(*condition))
      std::ranges::move(Conjuncts(Lower(condition)), std::back_inserter(parts));
  }
  const std::shared_ptr<const Table> table = Snapshot();
  std::erase_if(parts, [&](const ExpressionPtr& part) {
    const std::vector<int> columns = InputsOf(*part);
    Program program(*table);
    return columns.size() != 1 || Predicate(part, program).OrdinalsOf(columns[0]) == nullptr;
  });
  return AllOf(std::move(parts));
}

PartnerTest JoinTree::TestOf(const JoinStep& step) {
  PartnerTest test;
  if (!step.tests_partners) return test;
  nodes_[step.relation].link.index = step.index;
  test.condition = ReplaceInputs(step.residual, [&](const ExpressionPtr& input) {
    if (RelationOf(query_, input->index) == step.relation)
      return AtPlace(input, step.relation, MakeInput(0, kLaneType));
    test.operands.push_back(Lower(input));
    return MakeInput(static_cast<int>(test.operands.size()), input->type);
  });
  test.worth_testing = LeadingFilter();
  return test;
}

void JoinTree::Join(const JoinStep& step) {
  const size_t parent = ParentFor(step);
  std::vector<ExpressionPtr> probes;
  for (const ExpressionPtr& probe : step.probes) probes.push_back(Lower(probe, parent));
  Node& node = nodes_[step.relation];
  node.parent = parent;
  node.link = Link::ByKeys(nodes_[parent].table, probes, step.index, cache_, TestOf(step));
  node.is_matched = std::ranges::none_of(node.link.segments,
                                         [](const auto& link) { return link->reach.may_miss; });
  if (step.residual != nullptr && !step.tests_partners) {
    node.condition = FalseIfNull(AllOf({MarkOf(step.relation), Lower(step.residual, parent)}));
  }
  node.step = step;
  // It comes first, so that no other condition meets the values of a row without a partner.
  if (!node.is_outer)
    conditions_.insert(conditions_.begin(), MarkInput(query_.relations[step.relation]));
}

void JoinTree::Multiply(const JoinStep& step, const JoinOrder& order, const Pairing& pairing) {
  std::vector<ExpressionPtr> ready;
  std::erase_if(conditions_, [&](const ExpressionPtr& condition) {
    if (!IsReady(*condition)) return false;
    ready.push_back(Lower(condition));
    return true;
  });
  std::vector<ExpressionPtr> probes;
  for (const ExpressionPtr& probe : step.probes) probes.push_back(Lower(probe));
  Node& left = nodes_[root_];
  Node& right = nodes_[step.relation];
  if (step.tests_partners) {
    // A row that no partner passes with gets none. Of the others' pairs, those that fail are
    // dropped.
    right.parent = root_;
    right.link = Link::ByKeys(left.table, probes, step.index, cache_, TestOf(step));
    probes.back() = MarkOf(step.relation);
    const ExpressionPtr is_alone =
        MakeCall("not", {MarkInput(query_.relations[step.relation])}, {});
    conditions_.insert(conditions_.begin(), MakeCall("or", {is_alone, step.residual}, {}));
  }
  PairDemand demand;
  const std::span later(&step + 1, order.steps.data() + order.steps.size());
  if (std::ranges::none_of(later, &JoinStep::multiplies)) demand.shuffles = pairing.shuffles;
  if (later.empty() && conditions_.empty() && !query_.is_aggregation && query_.order.empty())
    demand.wanted = RowsReached(query_.offset, query_.limit);
  std::optional<Expansion> expansion;
  pairing.perform(root_ == order.root ? 0 : Snapshot()->rows, [&] {
    expansion.emplace(Snapshot(), AllOf(std::move(ready)), probes, step.index, right.is_outer,
                      demand, cache_);
  });
  left.parent = right.parent = root_ = nodes_.size();
  left.link = std::move(expansion->left);
  right.link = std::move(expansion->right);
  left.is_matched = true;
  right.is_matched = !right.is_outer;
  nodes_.push_back({WideTable(std::move(expansion->pairs))});
}

ExpressionPtr JoinTree::Filter() {
  std::vector<ExpressionPtr> conditions;
  for (const ExpressionPtr& condition : conditions_)
    std::ranges::move(Conjuncts(Lower(condition)), std::back_inserter(conditions));
  return AllOf(std::move(conditions));
}

bool JoinTree::IsOptional(size_t node, size_t top) const {
  for (; node != top; node = *nodes_[node].parent) {
    if (nodes_[node].is_outer) return true;
  }
  return false;
}

ExpressionPtr JoinTree::Lower(const ExpressionPtr& expression, size_t top) {
  if (expression == nullptr || expression->op == Op::kConstant) return expression;
  if (expression->op == Op::kInput) return LowerInput(expression, top);
  if (ExpressionPtr computed = TryAtSource(expression, top)) return computed;
  std::vector<ExpressionPtr> children;
  for (const ExpressionPtr& child : expression->children) children.push_back(Lower(child, top));
  return WithChildren(*expression, std::move(children));
}

ExpressionPtr JoinTree::LowerInput(const ExpressionPtr& input, size_t top) {
  const size_t index = RelationOf(query_, input->index);
  const Relation& relation = query_.relations[index];
  const Node& node = nodes_[index];
  if (input->index == relation.mark()) {
    if (!node.parent) return MakeConstant(Value::Boolean(true));
    const ExpressionPtr mark = MarkOf(index);
    if (!IsOptional(*node.parent, top)) return Lift(mark, *node.parent, top);
    // A constant would say nothing of the rows that miss the parent.
    if (mark->op == Op::kConstant)
      return AllOf({mark, LowerInput(MarkInput(query_.relations[*node.parent]), top)});
    return FalseIfNull(Lift(mark, *node.parent, top));
  }
  // The key of an inner join is at hand on the other side.
  for (size_t i = 0; index != top && node.step && !node.is_outer && i < node.step->keys.size();
       ++i) {
    const ExpressionPtr& probe = node.step->probes[i];
    if (SameExpression(*node.step->keys[i], *input) && probe->op == Op::kInput &&
        !IsReal(probe->type) && probe->type == input->type)
      return LowerInput(probe, top);
  }
  return Lift(OverTable(relation, input), index, top);
}

// A function of one table's long texts or doubles is computed once for each of its rows.
ExpressionPtr JoinTree::TryAtSource(const ExpressionPtr& expression, size_t top) {
  const std::vector<size_t> relations = RelationsOf(query_, *expression);
  if (relations.size() != 1 || relations[0] == top || IsOptional(relations[0], top)) return nullptr;
  const size_t index = relations[0];
  const Relation& relation = query_.relations[index];
  if (InputsOf(*expression).back() == relation.mark()) return nullptr;
  const ExpressionPtr own = OverTable(relation, expression);
  if (std::ranges::all_of(InputsOf(*own),
                          [&](int column) { return PlaceCodes::Suit(*relation.table, column); }))
    return nullptr;
  try {
    return Lift(ValueAt(own, index, PlaceOf(index)), *nodes_[index].parent, top);
  } catch (const Error&) {
    return nullptr;  // only a row that the query reaches may raise the error
  }
}

ExpressionPtr JoinTree::Lift(ExpressionPtr expression, size_t node, size_t top) {
  for (; node != top; node = *nodes_[node].parent) {
    expression = ReplaceInputs(
        expression, [&](const ExpressionPtr& column) { return LiftColumn(column, node); });
    if (nodes_[node].condition) expression = OnlyWhere(nodes_[node].condition, expression);
  }
  return expression;
}

template <typename MakeCodes>
ExpressionPtr JoinTree::Attach(size_t index, Lineage what, Type type, bool is_outer,
                               const MakeCodes& make) {
  const Node& node = nodes_[index];
  WideTable& parent = nodes_[*node.parent].table;
  Lineage lineage = Lineage{is_outer ? "outer" : "inner"} + node.link.lineage + what;
  if (ExpressionPtr known = parent.Find(lineage)) return known;
  std::vector<ColumnChunk> chunks =
      SynopsisOf(*parent.base(), node.link, make(), type, is_outer, lineage, cache_);
  uint64_t& held = held_[std::to_string(*node.parent) + lineage.text];
  for (const ColumnChunk& chunk : chunks) held += chunk.codes.bytes() + chunk.validity.bytes();
  return parent.Attach(type, std::move(lineage), std::move(chunks));
}

ExpressionPtr JoinTree::MarkOf(size_t index) {
  const Node& node = nodes_[index];
  if (node.condition) return node.condition;
  if (node.is_matched) return MakeConstant(Value::Boolean(true));
  return Attach(index, {"mark"}, scalar::kBoolean, false,
                [&] { return PlaceCodes::Marks(*node.link.index); });
}

ExpressionPtr JoinTree::PlaceOf(size_t index) {
  return Attach(index, {"place"}, kLaneType, nodes_[index].is_outer, PlaceCodes::Places);
}

ExpressionPtr JoinTree::LiftColumn(const ExpressionPtr& column, size_t index) {
  Node& node = nodes_[index];
  const auto table = node.table.ReadsAttached(*column) ? node.table.Snapshot() : node.table.base();
  if (!PlaceCodes::Suit(*table, column->index)) return ValueAt(column, index, PlaceOf(index));
  const Lineage what = node.table.LineageOf(*column);
  return Attach(index, what, column->type, node.is_outer, [&] {
    const Lineage lineage = Lineage{"codes"} + node.link.index->lineage() + what;
    auto codes = cache_.Get<PlaceCodes>(
        lineage, [&] { return PlaceCodes::Of(*node.link.index, table, column->index, cache_); });
    held_[lineage.text] = codes->bytes();
    return codes;
  });
}

ExpressionPtr JoinTree::ValueAt(const ExpressionPtr& expression, size_t index,
                                const ExpressionPtr& place) {
  Node& node = nodes_[index];
  Lineage lineage =
      Lineage{"values"} + node.link.index->lineage() + node.table.LineageOf(*expression);
  lineage.is_lasting = lineage.is_lasting && expression->op == Op::kInput;
  std::shared_ptr<const PlaceValues>& values = values_[lineage.text];
  if (values == nullptr) {
    values = cache_.Get<PlaceValues>(lineage, [&] {
      return std::make_shared<PlaceValues>(*node.link.index, *node.table.Snapshot(), expression,
                                           cache_);
    });
  }
  held_[lineage.text] = values->bytes();
  return PlaceValues::At(values, place);
}

const JoinStep* JoinTree::PlainStep(size_t relation) const {
  const Node& node = nodes_[relation];
  return node.step && !node.condition ? &*node.step : nullptr;
}

bool JoinTree::IsBelow(int input, size_t relation) const {
  std::optional<size_t> node = RelationOf(query_, input);
  if (input == query_.relations[*node].mark()) return false;
  while (node && node != relation) node = nodes_[*node].parent;
  return node.has_value();
}

ExpressionPtr JoinTree::Place(size_t relation) {
  return Lift(PlaceOf(relation), *nodes_[relation].parent, root_);
}

ExpressionPtr JoinTree::AtPlace(const ExpressionPtr& input, size_t relation,
                                const ExpressionPtr& place) {
  // A value from further down stays there, and is read through the places that lead to it.
  return ReplaceInputs(Lower(input, relation), [&](const ExpressionPtr& column) {
    return ValueAt(column, relation, place);
  });
}

uint64_t JoinTree::bytes() const {
  uint64_t bytes = 0;
  for (const auto& [lineage, held] : held_) bytes += held;
  return bytes;
}

}  // namespace circa
