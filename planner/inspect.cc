#include <string>
#include <unordered_set>

#include "base/types.h"
#include "circa/query.h"
#include "planner/declaration.h"
#include "planner/statement.h"
#include "planner/syntax.h"

namespace circa {
namespace {

class NameCollector {
 public:
  explicit NameCollector(StatementNames& names) : names_(names) {}

  void Add(const SelectSyntax& select, bool is_in_exists = false) {
    for (const auto& table : select.with) Add(*table->select);
    for (const FromSyntax& from : select.from) Add(from);
    const bool ignores_list = is_in_exists && !select.distinct && !select.group_by_all &&
                              select.group_by.empty() && select.order_by.empty();
    for (const SelectItem& item : select.items) {
      names_.all_columns |= item.expression == nullptr && !ignores_list;
    }
    for (const Syntax& node : select.nodes) {
      if (node.kind == SyntaxKind::kColumn) AddColumn(node.text);
      if (node.select != nullptr) Add(*node.select, node.kind == SyntaxKind::kExists);
    }
  }

 private:
  void Add(const FromSyntax& from) {
    if (from.is_stored() && tables_.insert(FoldCase(from.table)).second)
      names_.tables.push_back(from.table);
    if (from.select != nullptr) Add(*from.select);
    for (const FromSyntax& side : from.sides) Add(side);
    if (from.on != nullptr) Add(*from.on);
    for (const std::string& name : from.shared) AddColumn(name);
    // These take columns without naming them.
    names_.all_columns |=
        from.is_natural || (!from.columns.empty() && (from.is_stored() || !from.sides.empty()));
  }

  void AddColumn(const std::string& name) {
    if (columns_.insert(FoldCase(name)).second) names_.columns.push_back(name);
  }

  StatementNames& names_;
  std::unordered_set<std::string> tables_;  // folded, as are the columns
  std::unordered_set<std::string> columns_;
};

}  // namespace

StatementNames InspectStatement(std::string_view sql) {
  const ParsedStatement statement = ParseStatement(sql);
  StatementNames names;
  if (!statement.table.empty()) names.tables.push_back(statement.table);
  names.creates = statement.kind == StatementKind::kDelete ||
                  statement.kind == StatementKind::kDropTable ||
                  (statement.declaration != nullptr &&
                   statement.declaration->verb == Declaration::Verb::kCreate);
  if (statement.kind != StatementKind::kSelect) return names;
  names.has_budget = statement.select->budget.has_value();
  names.is_limited = statement.budget.is_limited();
  names.has_interval = statement.budget.interval.has_value();
  names.explains = statement.explain != Explain::kNo;
  NameCollector(names).Add(*statement.select);
  return names;
}

}  // namespace circa
