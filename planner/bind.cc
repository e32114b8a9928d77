#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "expression/build.h"
#include "planner/expression_binder.h"
#include "planner/limits.h"
#include "planner/nesting.h"
#include "planner/scope.h"
#include "planner/statement.h"
#include "planner/syntax.h"
#include "storage/table.h"

namespace circa {
namespace {

using Clause = ExpressionBinder::Clause;

// What a SELECT without FROM reads.
const std::shared_ptr<const Table>& TableOfOneRow() {
  static const std::shared_ptr<const Table> table = [] {
    auto made = std::make_shared<Table>();
    made->segments.push_back(std::make_shared<Segment>(Segment{.rows = 1}));
    made->rows = 1;
    return made;
  }();
  return table;
}

bool IsWholeNumber(const Syntax& node) {
  return node.kind == SyntaxKind::kNumber && node.text.find_first_of(".eE") == std::string::npos;
}

bool IsLiteral(const Syntax& node) {
  return node.children.empty() && node.kind != SyntaxKind::kColumn &&
         node.kind != SyntaxKind::kAggregate && node.kind != SyntaxKind::kFunction;
}

class SelectBinder {
 public:
  SelectBinder(const Source& source, const ParsedStatement& statement, Scope& scope,
               std::span<const Value> parameters, const TimeZone& zone)
      : source_(source),
        select_(*statement.select),
        has_table_(!statement.table.empty()),
        scope_(scope),
        zone_(zone),
        expressions_(source, scope, parameters, zone, query_) {}

  BoundQuery Bind() && {
    ListOutputs();
    if (select_.where != nullptr) {
      query_.filter = expressions_.AsCondition(*select_.where,
                                               expressions_.BindToRows(*select_.where, "WHERE"));
    }
    BindGrouping();
    for (size_t i = 0; i < items_.size(); ++i) {
      query_.outputs[i].expression = BindResult(*items_[i], Clause::kOutput);
    }
    if (select_.having != nullptr) {
      query_.having =
          expressions_.AsCondition(*select_.having, BindResult(*select_.having, Clause::kHaving));
    }
    for (const OrderItem& item : select_.order_by) BindOrder(item);
    query_.limit = BindCount(select_.limit, "LIMIT");
    query_.offset = BindCount(select_.offset, "OFFSET").value_or(0);
    query_.budget = select_.budget.value_or(Budget{});
    query_.has_budget = select_.budget.has_value();
    return std::move(query_);
  }

 private:
  void AddOutput(const Syntax& node, const std::string& name) {
    const int field = scope_.FactsOf(node).field;
    items_.push_back(&node);
    query_.outputs.push_back(
        {!name.empty() ? name : (field >= 0 ? scope_.fields()[field].name : node.text)});
  }

  void ListOutputs() {
    for (const SelectItem& item : select_.items) {
      if (item.expression != nullptr) {
        AddOutput(*item.expression, item.name);
        continue;
      }
      if (!has_table_) source_.Fail(item.offset, "* needs a table. Add FROM");
      for (size_t field = 0; field < scope_.fields().size(); ++field) {
        AddOutput(scope_.AddColumn(static_cast<int>(field), item.offset), "");
      }
      if (std::cmp_greater(items_.size(), kMaxTerms)) source_.FailTooManyTerms(item.offset);
    }
  }

  // The select item that a whole number stands for, or else the node itself.
  const Syntax& ResolvePosition(const Syntax& node, std::string_view clause) const {
    if (!IsWholeNumber(node)) return node;
    size_t position = 0;
    const char* end = node.text.data() + node.text.size();
    if (std::from_chars(node.text.data(), end, position).ptr != end || position < 1 ||
        position > items_.size()) {
      source_.Fail(node.offset, fmt::format("a position in {} must be from 1 to {}, the number of "
                                            "result columns",
                                            clause, items_.size()));
    }
    return *items_[position - 1];
  }

  bool HasAggregate(const Syntax* node) const {
    return node != nullptr && scope_.FactsOf(*node).has_aggregate;
  }

  void BindGrouping() {
    std::vector<const Syntax*> keys;
    for (const Syntax* key : select_.group_by) keys.push_back(&ResolvePosition(*key, "GROUP BY"));
    bool has_aggregate = false;
    for (const Syntax* item : items_) {
      has_aggregate |= HasAggregate(item);
      if (select_.group_by_all && !HasAggregate(item) && !scope_.IsConstant(*item)) {
        keys.push_back(item);
      }
    }
    for (const OrderItem& item : select_.order_by) has_aggregate |= HasAggregate(item.expression);

    query_.is_aggregation = has_aggregate || !keys.empty() || select_.having != nullptr;
    if (select_.distinct && query_.is_aggregation) {
      RequireSelected(keys);
    } else if (select_.distinct) {
      keys = items_;
      query_.is_aggregation = true;
      order_clause_ = Clause::kDistinctOrder;
    }
    expressions_.BindKeys(keys);
  }

  // Groups are distinct already if all their keys are selected. Others would need a second
  // grouping.
  void RequireSelected(std::span<const Syntax* const> keys) const {
    for (const Syntax* key : keys) {
      if (std::ranges::none_of(items_,
                               [&](const Syntax* item) { return scope_.Same(*item, *key); })) {
        source_.Refuse(key->offset, "SELECT DISTINCT with a GROUP BY key that is not selected");
      }
    }
  }

  ExpressionPtr BindResult(const Syntax& node, Clause clause) {
    return query_.is_aggregation ? expressions_.BindToGroups(node, clause)
                                 : expressions_.BindToRows(node, "a plain selection");
  }

  void AddOrder(ExpressionPtr key, const OrderItem& item) {
    if (key->op == Op::kConstant) return;
    query_.order.push_back({std::move(key), item.descending, item.nulls_first});
  }

  void BindOrder(const OrderItem& item) {
    if (item.expression == nullptr) {
      for (const OutputColumn& output : query_.outputs) AddOrder(output.expression, item);
      return;
    }
    const Syntax& node = *item.expression;
    if (IsLiteral(node) && !IsWholeNumber(node)) {
      source_.Fail(node.offset, "ORDER BY a constant has no effect. Give a name or a position");
    }
    // A name on its own is an alias first, even if the table has such a column.
    const Syntax& key = node.alias != nullptr ? *node.alias : ResolvePosition(node, "ORDER BY");
    const auto selected = std::ranges::find(items_, &key);
    AddOrder(selected != items_.end() ? query_.outputs[selected - items_.begin()].expression
                                      : BindResult(key, order_clause_),
             item);
  }

  // Nothing if the clause is absent or NULL.
  std::optional<uint64_t> BindCount(const Syntax* node, std::string_view clause) {
    if (node == nullptr) return std::nullopt;
    const ExpressionPtr bound = expressions_.BindToRows(*node, clause);
    const ExpressionPtr count =
        source_.At(node->offset, [&] { return MakeCast(bound, {TypeId::kBigInt}, zone_); });
    if (count->op != Op::kConstant || (!count->value.is_null() && count->value.integer() < 0)) {
      source_.Fail(node->offset, fmt::format("{} takes a constant from 0 to 2^63 - 1", clause));
    }
    if (count->value.is_null()) return std::nullopt;
    return static_cast<uint64_t>(count->value.integer());
  }

  const Source& source_;
  const SelectSyntax& select_;
  bool has_table_;
  Scope& scope_;
  const TimeZone& zone_;
  BoundQuery query_;
  ExpressionBinder expressions_;
  std::vector<const Syntax*> items_;  // one for each output, so with * written out
  Clause order_clause_ = Clause::kOutput;
};

}  // namespace

BoundQuery Bind(const ParsedStatement& statement, const TableFinder& find,
                std::span<const Value> parameters, const TimeZone& zone) {
  if (statement.select == nullptr) throw std::logic_error("only a SELECT can be bound");
  if (std::cmp_not_equal(parameters.size(), statement.parameter_count)) {
    throw Error(fmt::format("the statement takes {} parameter{}, but got {}",
                            statement.parameter_count, statement.parameter_count == 1 ? "" : "s",
                            parameters.size()));
  }
  const Source source(statement.select->sql);
  const std::shared_ptr<const Table> table =
      statement.table.empty() ? TableOfOneRow() : find(statement.table);
  Scope scope(source, *statement.select, table->fields);
  BoundQuery query;
  RunWithStackFor(scope.depth(),
                  [&] { query = SelectBinder(source, statement, scope, parameters, zone).Bind(); });
  query.relations = {{.name = statement.table, .table = table, .fields = table->fields}};
  return query;
}

}  // namespace circa
