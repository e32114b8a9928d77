// What the names of a SELECT refer to, given those that its FROM offers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "planner/bind_context.h"
#include "planner/syntax.h"
#include "planner/visible_names.h"

namespace circa {

// A name is a column of FROM if there is one, else an alias, else a column of an outer query.
class Scope {
 public:
  // Each counts what an alias stands for, in its place.
  struct Facts {
    VisibleNames::Match match;  // for a column that is no alias
    bool is_outer = false;
    bool has_column = false;
    bool has_aggregate = false;  // or GROUPING
    bool has_window = false;
    int depth = 1;
    int64_t terms = 1;
  };

  // Throws Error for an unknown name, or if the aliases make the statement too large.
  Scope(BindContext& context, const SelectSyntax& select, const VisibleNames& names);

  const SelectSyntax& select() const { return select_; }
  const VisibleNames& names() const { return names_; }
  const Facts& FactsOf(const Syntax& node) const { return facts_[node.id]; }
  bool IsConstant(const Syntax& node) const;
  // Null unless the node is a column that is no alias. Throws Error if it is ambiguous.
  const VisibleColumn* ColumnOf(const Syntax& node) const;

  // A node for a column that * stands for. It lives as long as the scope.
  const Syntax& AddColumn(const VisibleColumn& column, size_t offset);

  // The node itself, or what it stands for if it is an alias.
  const Syntax& Resolve(const Syntax& node) const;

  // Whether the two are written alike, apart from aliases and the spelling of names.
  bool Same(const Syntax& a, const Syntax& b) const;

 private:
  Facts ColumnFacts(const Syntax& column) const;
  Facts OperationFacts(const Syntax& node) const;
  [[noreturn]] void FailUnknown(const Syntax& column) const;

  BindContext& context_;
  const Source& source_;
  const SelectSyntax& select_;
  const VisibleNames& names_;
  std::vector<Facts> facts_;  // by Syntax::id
  std::deque<Syntax> added_;
};

}  // namespace circa
