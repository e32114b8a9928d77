// A SELECT as it was written, before its names and types are known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "circa/budget.h"
#include "circa/types.h"
#include "planner/report/window_syntax.h"

namespace circa {

enum class SyntaxKind : uint8_t {
  kColumn,     // `text`, after the table's name in `qualifier` if that is given
  kNumber,     // `text`, with its sign
  kString,     // `text`
  kBoolean,    // "true" or "false"
  kNull,       // "NULL"
  kParameter,  // its number, from "1"
  kOperator,   // a symbol or a special form of MakeCall
  kFunction,   // a call by name, in lower case
  kAggregate,  // likewise; the children are its argument, parameter and filter, each if any
  kGrouping,   // GROUPING of the children
  kWindow,     // a call of `text` with OVER; `window` says what the children are
  kCast,       // to `type`, which `text` spells
  kTryCast,
  kSubquery,    // the value of `select`, which `text` spells
  kExists,      // likewise, whether it has a row
  kInSubquery,  // likewise, whether it holds the one child
};

struct SelectSyntax;

struct Syntax {
  SyntaxKind kind = SyntaxKind::kNull;
  std::string text;
  std::vector<const Syntax*> children;
  size_t offset = 0;  // in the statement's text
  size_t id = 0;      // its place in SelectSyntax::nodes

  std::string qualifier;
  // What a column's name stands for if it is read as an alias: the last one so far of that name.
  const Syntax* alias = nullptr;
  Type type;
  // IS NOT NULL for "is_null", IS DISTINCT FROM for "is_not_distinct_from", DESC for a percentile.
  bool negated = false;
  bool has_filter = false;
  bool is_distinct = false;  // an aggregate of DISTINCT values
  std::string ordering;      // what follows the key of WITHIN GROUP, such as " DESC"
  std::shared_ptr<const WindowSyntax> window;
  std::shared_ptr<const SelectSyntax> select;
};

struct SelectItem {
  const Syntax* expression = nullptr;  // null for *
  std::string name;                    // empty if it takes the name of a table's column
  bool is_alias = false;
  size_t offset = 0;
  std::string qualifier;  // the table of table.*
};

// A table that WITH defines.
struct CommonTable {
  std::string name;
  std::vector<std::string> columns;  // new names for the first ones
  std::shared_ptr<const SelectSyntax> select;
};

enum class JoinType : uint8_t { kInner, kCross, kLeft, kRight, kSemi, kAnti };

// A stored table, a table of WITH, a SELECT in brackets or a join.
struct FromSyntax {
  size_t offset = 0;
  std::string table;                    // empty for the last two
  const CommonTable* common = nullptr;  // if WITH defines `table`
  std::shared_ptr<const SelectSyntax> select;
  std::string alias;
  std::vector<std::string> columns;  // new names for the first ones

  std::vector<FromSyntax> sides;  // the two of a join
  JoinType join = JoinType::kInner;
  bool is_natural = false;
  std::vector<std::string> shared;  // USING
  // Has only a `where`. It stands apart since it sees other names than the clauses around it.
  std::shared_ptr<const SelectSyntax> on;

  bool is_stored() const { return !table.empty() && common == nullptr; }
};

struct OrderItem {
  const Syntax* expression = nullptr;  // null for ORDER BY ALL
  bool descending = false;
  bool nulls_first = false;
};

// A clause that is absent is null or empty.
struct SelectSyntax {
  std::string sql;   // only the outermost has this, and a budget
  size_t start = 0;  // the offset of its first word
  // A node comes after its children and its alias. Several nodes may share a child.
  std::deque<Syntax> nodes;

  std::vector<std::unique_ptr<const CommonTable>> with;
  bool distinct = false;
  std::vector<SelectItem> items;
  std::vector<FromSyntax> from;
  const Syntax* where = nullptr;
  std::vector<const Syntax*> group_by;
  // Each lists places in `group_by`. Empty for a plain list of keys.
  std::vector<std::vector<size_t>> grouping_sets;
  bool group_by_all = false;
  const Syntax* having = nullptr;
  std::vector<OrderItem> order_by;
  const Syntax* limit = nullptr;
  const Syntax* offset = nullptr;
  std::optional<Budget> budget;
};

}  // namespace circa
