#include "planner/scope.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/types.h"
#include "planner/limits.h"

namespace circa {
namespace {

constexpr size_t kMostListedColumns = 12;

bool IsClockName(std::string_view name) {
  const std::string folded = FoldCase(name);
  return folded == "current_date" || folded == "current_time" || folded == "current_timestamp" ||
         folded == "localtime" || folded == "localtimestamp";
}

}  // namespace

Scope::Scope(BindContext& context, const SelectSyntax& select, const VisibleNames& names)
    : context_(context), source_(context.source), select_(select), names_(names) {
  facts_.reserve(select.nodes.size());
  for (const Syntax& node : select.nodes) {
    const bool is_column = node.kind == SyntaxKind::kColumn;
    facts_.push_back(is_column ? ColumnFacts(node) : OperationFacts(node));
    const Facts& facts = facts_.back();
    if (is_column) context.CountTerms(facts.terms, node.offset);
    if (facts.depth > kMaxDepth) source_.FailTooDeep(node.offset);
    if (facts.terms > kMaxTerms) source_.FailTooManyTerms(node.offset);
  }
}

Scope::Facts Scope::ColumnFacts(const Syntax& column) const {
  Facts facts = column.alias != nullptr ? FactsOf(*column.alias) : Facts{};
  facts.depth += column.alias != nullptr;
  facts.match = names_.Find(column.qualifier, column.text);
  if (facts.match.column == nullptr && column.alias != nullptr) return facts;
  const VisibleNames* names = &names_;
  while (facts.match.column == nullptr) {
    if (names->outer == nullptr) FailUnknown(column);
    names = names->outer;
    facts.match = names->Find(column.qualifier, column.text);
  }
  // The size is at least that of the alias, which HAVING may take in place of the column.
  return {.match = facts.match,
          .is_outer = names != &names_,
          .has_column = true,
          .depth = std::max(facts.depth, facts.match.column->depth),
          .terms = std::max<int64_t>(facts.terms, facts.match.column->value->nodes)};
}

Scope::Facts Scope::OperationFacts(const Syntax& node) const {
  Facts facts = {
      .has_column = node.kind == SyntaxKind::kExists || node.kind == SyntaxKind::kInSubquery,
      .has_aggregate = node.kind == SyntaxKind::kAggregate || node.kind == SyntaxKind::kGrouping,
      .has_window = node.kind == SyntaxKind::kWindow};
  for (const Syntax* child : node.children) {
    const Facts& inner = FactsOf(*child);
    facts.has_column |= inner.has_column;
    facts.has_aggregate |= inner.has_aggregate;
    facts.has_window |= inner.has_window;
    facts.depth = std::max(facts.depth, inner.depth + 1);
    facts.terms += inner.terms;
  }
  return facts;
}

void Scope::FailUnknown(const Syntax& column) const {
  if (IsClockName(column.text)) {
    source_.Refuse(column.offset, column.text, "Pass the time as a parameter");
  }
  const VisibleNames* owner = &names_;
  while (!column.qualifier.empty() && !owner->HasTable(column.qualifier)) {
    owner = owner->outer;
    if (owner == nullptr) names_.FailUnknownTable(source_, column.offset, column.qualifier);
  }
  std::vector<std::string_view> names;
  for (const VisibleColumn* known : owner->ColumnsOf(column.qualifier))
    names.push_back(known->name);
  const size_t count = names.size();
  for (const SelectItem& item : select_.items) {
    if (!item.is_alias || !column.qualifier.empty()) continue;
    if (item.expression->id < column.id) {
      names.push_back(item.name);
    } else if (SameName(item.name, column.text)) {
      source_.Fail(column.offset,
                   fmt::format("the alias {} is used before it is defined", Cite(column.text)));
    }
  }
  std::string advice = Suggestion(column.text, names);
  if (advice.empty() && count > 0) {
    advice = column.qualifier.empty() && names_.tables.size() > 1 ? ". The tables have"
                                                                  : ". The table has";
    for (size_t i = 0; i < std::min(count, kMostListedColumns); ++i) {
      advice += fmt::format("{} {}", i == 0 ? "" : ",", Cite(names[i]));
    }
    if (count > kMostListedColumns) {
      advice += fmt::format(" and {} more", count - kMostListedColumns);
    }
  }
  source_.Fail(column.offset, fmt::format("unknown column {}{}", Cite(column.text), advice));
}

bool Scope::IsConstant(const Syntax& node) const {
  return !FactsOf(node).has_column && !FactsOf(node).has_aggregate && !FactsOf(node).has_window;
}

const VisibleColumn* Scope::ColumnOf(const Syntax& node) const {
  const VisibleNames::Match& match = FactsOf(node).match;
  if (match.rival != nullptr) VisibleNames::FailAmbiguous(source_, node.offset, match);
  return match.column;
}

const Syntax& Scope::AddColumn(const VisibleColumn& column, size_t offset) {
  context_.CountTerms(column.value->nodes, offset);
  added_.push_back({SyntaxKind::kColumn, column.name, {}, offset, facts_.size()});
  facts_.push_back({.match = {&column}, .has_column = true});
  return added_.back();
}

const Syntax& Scope::Resolve(const Syntax& node) const {
  const Syntax* resolved = &node;
  while (resolved->alias != nullptr && FactsOf(*resolved).match.column == nullptr)
    resolved = resolved->alias;
  return *resolved;
}

bool Scope::Same(const Syntax& a, const Syntax& b) const {
  const Syntax& x = Resolve(a);
  const Syntax& y = Resolve(b);
  if (&x == &y) return true;
  if (x.kind != y.kind) return false;
  if (x.kind == SyntaxKind::kColumn)
    return SameExpression(*ColumnOf(x)->value, *ColumnOf(y)->value);
  const bool is_cast = x.kind == SyntaxKind::kCast || x.kind == SyntaxKind::kTryCast;
  return (is_cast ? x.type == y.type : x.text == y.text) && x.negated == y.negated &&
         x.has_filter == y.has_filter && x.is_distinct == y.is_distinct &&
         (x.window == nullptr || *x.window == *y.window) &&
         std::ranges::equal(x.children, y.children,
                            [&](const Syntax* p, const Syntax* q) { return Same(*p, *q); });
}

}  // namespace circa
