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

Scope::Scope(const Source& source, const SelectSyntax& select, std::span<const Field> fields)
    : source_(source), select_(select), fields_(fields) {
  facts_.reserve(select.nodes.size());
  int64_t alias_terms = 0;
  for (const Syntax& node : select.nodes) {
    facts_.push_back(node.kind == SyntaxKind::kColumn ? ColumnFacts(node) : OperationFacts(node));
    const Facts& facts = facts_.back();
    if (node.alias != nullptr) alias_terms += facts.terms;
    if (facts.depth > kMaxDepth) source.FailTooDeep(node.offset);
    if (std::max(facts.terms, alias_terms) > kMaxTerms) source.FailTooManyTerms(node.offset);
    depth_ = std::max(depth_, facts.depth);
  }
}

Scope::Facts Scope::ColumnFacts(const Syntax& column) const {
  Facts facts = column.alias != nullptr ? FactsOf(*column.alias) : Facts{};
  facts.depth += column.alias != nullptr;
  const auto found = std::ranges::find_if(
      fields_, [&](const Field& field) { return SameName(field.name, column.text); });
  if (found == fields_.end()) {
    if (column.alias == nullptr) FailUnknown(column);
    facts.field = -1;
    return facts;
  }
  // The size stays that of the alias, which HAVING may take in place of the column.
  return {static_cast<int>(found - fields_.begin()), true, false, facts.depth, facts.terms};
}

Scope::Facts Scope::OperationFacts(const Syntax& node) const {
  Facts facts = {.has_aggregate = node.kind == SyntaxKind::kAggregate};
  for (const Syntax* child : node.children) {
    const Facts& inner = FactsOf(*child);
    facts.has_column |= inner.has_column;
    facts.has_aggregate |= inner.has_aggregate;
    facts.depth = std::max(facts.depth, inner.depth + 1);
    facts.terms += inner.terms;
  }
  return facts;
}

void Scope::FailUnknown(const Syntax& column) const {
  if (IsClockName(column.text)) {
    source_.Refuse(column.offset, column.text, "Pass the time as a parameter");
  }
  std::vector<std::string_view> names;
  for (const Field& field : fields_) names.push_back(field.name);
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
  if (advice.empty() && !fields_.empty()) {
    advice = ". The table has";
    for (size_t i = 0; i < std::min(fields_.size(), kMostListedColumns); ++i) {
      advice += fmt::format("{} {}", i == 0 ? "" : ",", Cite(fields_[i].name));
    }
    if (fields_.size() > kMostListedColumns) {
      advice += fmt::format(" and {} more", fields_.size() - kMostListedColumns);
    }
  }
  source_.Fail(column.offset, fmt::format("unknown column {}{}", Cite(column.text), advice));
}

bool Scope::IsConstant(const Syntax& node) const {
  return !FactsOf(node).has_column && !FactsOf(node).has_aggregate;
}

const Syntax& Scope::AddColumn(int field, size_t offset) {
  added_.push_back({SyntaxKind::kColumn, fields_[field].name, {}, offset, facts_.size()});
  facts_.push_back({.field = field, .has_column = true});
  return added_.back();
}

const Syntax& Scope::Resolve(const Syntax& node) const {
  const Syntax* resolved = &node;
  while (resolved->alias != nullptr && FactsOf(*resolved).field < 0) resolved = resolved->alias;
  return *resolved;
}

bool Scope::Same(const Syntax& a, const Syntax& b) const {
  const Syntax& x = Resolve(a);
  const Syntax& y = Resolve(b);
  if (&x == &y) return true;
  if (x.kind != y.kind) return false;
  if (x.kind == SyntaxKind::kColumn) return FactsOf(x).field == FactsOf(y).field;
  const bool is_cast = x.kind == SyntaxKind::kCast || x.kind == SyntaxKind::kTryCast;
  return (is_cast ? x.type == y.type : x.text == y.text) && x.negated == y.negated &&
         x.has_filter == y.has_filter &&
         std::ranges::equal(x.children, y.children,
                            [&](const Syntax* p, const Syntax* q) { return Same(*p, *q); });
}

}  // namespace circa
