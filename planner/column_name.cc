#include "planner/column_name.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "base/types.h"
#include "planner/aggregate_names.h"
#include "planner/keywords.h"
#include "planner/limits.h"

namespace circa {
namespace {

std::string QuoteIfNeeded(std::string_view name) {
  const std::string folded = FoldCase(name);
  const bool is_plain =
      folded.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") == std::string::npos &&
      folded.find_first_of("0123456789") != 0;
  return is_plain && KeywordOf(folded) == Keyword::kNone ? std::string(name) : Quote(name, '"');
}

class NameWriter {
 public:
  explicit NameWriter(const Source& source) : source_(source) {}

  template <typename Node>
  std::string NameOf(const Node& node) && {
    Write(node);
    return std::move(name_);
  }

 private:
  using Nodes = std::span<const Syntax* const>;

  void Write(std::string_view text) { name_ += text; }

  template <typename... Parts>
  void WriteAll(const Parts&... parts) {
    (Write(parts), ...);
  }

  void Write(Nodes nodes, std::string_view separator = ", ") {
    for (size_t i = 0; i < nodes.size(); ++i) WriteAll(i == 0 ? "" : separator, *nodes[i]);
  }

  void Write(const Syntax& node) {
    // CASE x WHEN repeats x, so nested ones grow exponentially.
    if (++terms_ > kMaxTerms || name_.size() > 4 * kMaxStatementBytes) {
      source_.FailTooManyTerms(node.offset);
    }
    const Nodes children = node.children;
    switch (node.kind) {
      case SyntaxKind::kColumn:
        if (!node.qualifier.empty()) WriteAll(QuoteIfNeeded(node.qualifier), ".");
        return Write(QuoteIfNeeded(node.text));
      case SyntaxKind::kNumber:
      case SyntaxKind::kBoolean:
      case SyntaxKind::kNull:
        return Write(node.text);
      case SyntaxKind::kString:
        return Write(Quote(node.text, '\''));
      case SyntaxKind::kParameter:
        return WriteAll("$", node.text);
      case SyntaxKind::kOperator:
        return WriteOperator(node);
      case SyntaxKind::kFunction:
      case SyntaxKind::kAggregate:
        if (node.kind == SyntaxKind::kAggregate && IsPercentile(node.text)) {
          WriteAll(AggregateName(FindAggregate(node.text).value()), "(", *children[1], " ORDER BY ",
                   *children[0], node.ordering, ")");
        } else {
          WriteAll(QuoteIfNeeded(node.text), node.is_distinct ? "(DISTINCT " : "(",
                   children.first(children.size() - node.has_filter), ")");
        }
        if (node.has_filter) WriteAll(" FILTER (WHERE ", *children.back(), ")");
        return;
      case SyntaxKind::kGrouping:
        return WriteAll("GROUPING(", children, ")");
      case SyntaxKind::kWindow:
        return WriteWindow(node);
      case SyntaxKind::kCast:
        return WriteAll("CAST(", children, " AS ", node.text, ")");
      case SyntaxKind::kTryCast:
        return WriteAll("TRY_CAST(", children, " AS ", node.text, ")");
      case SyntaxKind::kSubquery:
        return WriteAll("(", node.text, ")");
      case SyntaxKind::kExists:
        return WriteAll("EXISTS(", node.text, ")");
      case SyntaxKind::kInSubquery:
        return WriteAll("(", children, " = ANY(", node.text, "))");
    }
  }

  // Nothing for an empty list.
  template <typename List>
  void WriteList(std::string_view opening, const List& list, std::string_view closing = "") {
    for (size_t i = 0; i < list.size(); ++i) {
      Write(i == 0 ? opening : ", ");
      WriteItem(list[i]);
    }
    if (!list.empty()) Write(closing);
  }

  void WriteItem(const std::string& name) { Write(QuoteIfNeeded(name)); }
  void WriteItem(const Syntax* node) { Write(*node); }

  void WriteItem(const std::unique_ptr<const CommonTable>& table) {
    WriteItem(table->name);
    WriteList(" (", table->columns, ")");
    WriteAll(" AS (", *table->select, ")");
  }

  void WriteItem(const SelectItem& item) {
    if (!item.qualifier.empty()) WriteAll(QuoteIfNeeded(item.qualifier), ".");
    item.expression != nullptr ? Write(*item.expression) : Write("*");
    if (item.is_alias) WriteAll(" AS ", QuoteIfNeeded(item.name));
  }

  void WriteItem(const OrderItem& item) {
    item.expression != nullptr ? Write(*item.expression) : Write("COLUMNS(*)");
    WriteAll(item.descending ? " DESC" : "", item.nulls_first ? " NULLS FIRST" : "");
  }

  void WriteItem(const FromSyntax& from) {
    if (from.select != nullptr) {
      WriteAll("(", *from.select, ")");
    } else if (from.sides.empty()) {
      WriteItem(from.table);
    } else {
      constexpr std::string_view kTypes[] = {"INNER", "CROSS", "LEFT", "RIGHT", "SEMI", "ANTI"};
      Write("(");
      WriteItem(from.sides[0]);
      WriteAll(from.is_natural ? " NATURAL " : " ", kTypes[static_cast<int>(from.join)], " JOIN ");
      WriteItem(from.sides[1]);
      if (from.on != nullptr) WriteAll(" ON (", *from.on->where, ")");
      WriteList(" USING (", from.shared, ")");
      Write(")");
    }
    if (!from.alias.empty()) WriteAll(" AS ", QuoteIfNeeded(from.alias));
    WriteList("(", from.columns, ")");
  }

  void Write(const SelectSyntax& select) {
    WriteList("WITH ", select.with, " ");
    WriteList(select.distinct ? "SELECT DISTINCT " : "SELECT ", select.items);
    WriteList(" FROM ", select.from);
    if (select.where != nullptr) WriteAll(" WHERE ", *select.where);
    select.grouping_sets.empty() ? WriteList(" GROUP BY ", select.group_by) : WriteSets(select);
    if (select.group_by_all) Write(" GROUP BY ALL");
    if (select.having != nullptr) WriteAll(" HAVING ", *select.having);
    WriteList(" ORDER BY ", select.order_by);
    if (select.limit != nullptr) WriteAll(" LIMIT ", *select.limit);
    if (select.offset != nullptr) WriteAll(" OFFSET ", *select.offset);
  }

  void WriteSets(const SelectSyntax& select) {
    std::string_view opening = " GROUP BY GROUPING SETS ((";
    for (const std::vector<size_t>& set : select.grouping_sets) {
      Write(std::exchange(opening, "),("));
      for (size_t i = 0; i < set.size(); ++i)
        WriteAll(i == 0 ? "" : ", ", *select.group_by[set[i]]);
    }
    Write("))");
  }

  void WriteWindow(const Syntax& node) {
    using enum WindowSyntax::End;
    const WindowSyntax& window = *node.window;
    Nodes rest = node.children;
    const auto take = [&](size_t count) {
      return std::exchange(rest, rest.subspan(count)).first(count);
    };
    WriteAll(node.text, "(", take(window.arguments), ")");
    if (node.has_filter) WriteAll(" FILTER (WHERE ", take(1), ")");
    Write(" OVER (");
    const auto open = [&](std::string_view words) {
      WriteAll(name_.back() == '(' ? "" : " ", words);
    };
    if (window.partition_keys > 0) open("PARTITION BY ");
    Write(take(window.partition_keys));
    for (size_t i = 0; i < window.order.size(); ++i) {
      i == 0 ? open("ORDER BY ") : Write(", ");
      WriteAll(take(1), window.order[i].spelling);
    }
    const auto write_end = [&](WindowSyntax::End end, std::string_view unbounded) {
      if (!WindowSyntax::HasDistance(end))
        return Write(end == kCurrent ? "CURRENT ROW" : unbounded);
      WriteAll(take(1), end == kPreceding ? " PRECEDING" : " FOLLOWING");
    };
    if (window.counts_rows || window.first != kUnbounded || window.last != kCurrent) {
      const bool is_all = window.first == kUnbounded && window.last == kUnbounded;
      open(window.counts_rows || is_all ? "ROWS BETWEEN " : "RANGE BETWEEN ");
      write_end(window.first, "UNBOUNDED PRECEDING");
      Write(" AND ");
      write_end(window.last, "UNBOUNDED FOLLOWING");
    }
    Write(")");
  }

  void WriteOperator(const Syntax& node) {
    const std::string& op = node.text;
    const Nodes children = node.children;
    const Syntax& first = *children.front();
    const Syntax& last = *children.back();
    if (op == "case") {
      Write("CASE ");
      for (size_t i = 0; i + 1 < children.size(); i += 2) {
        WriteAll(" WHEN (", *children[i], ") THEN (", *children[i + 1], ")");
      }
      return WriteAll(" ELSE ", last, " END");
    }
    if (op == "coalesce") return WriteAll("COALESCE(", children, ")");
    Write("(");
    if (op == "and" || op == "or") {
      Write(children, op == "and" ? " AND " : " OR ");
    } else if (op == "not") {
      WriteAll("NOT ", first);
    } else if (op == "is_null") {
      WriteAll(first, node.negated ? " IS NOT NULL" : " IS NULL");
    } else if (op == "is_not_distinct_from") {
      WriteAll(first, node.negated ? " IS DISTINCT FROM " : " IS NOT DISTINCT FROM ", last);
    } else if (op == "in") {
      WriteAll(first, " IN (", children.subspan(1), ")");
    } else if (op == "between") {
      WriteAll(first, " BETWEEN ", *children[1], " AND ", last);
    } else if (children.size() == 1) {
      WriteAll(op, "(", first, ")");
    } else {
      WriteAll(first, " ", op, " ", last);
    }
    Write(")");
  }

  const Source& source_;
  std::string name_;
  int64_t terms_ = 0;
};

}  // namespace

std::string DefaultColumnName(const Source& source, const Syntax& expression) {
  return NameWriter(source).NameOf(expression);
}

std::string SpellSelect(const Source& source, const SelectSyntax& select) {
  return NameWriter(source).NameOf(select);
}

}  // namespace circa
