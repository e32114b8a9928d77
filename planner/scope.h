// What the names of a SELECT refer to, given the columns of its table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "circa/types.h"
#include "planner/source.h"
#include "planner/syntax.h"

namespace circa {

// A name is a column of the table if there is one, and otherwise an alias.
class Scope {
 public:
  // Each counts what an alias stands for, in its place.
  struct Facts {
    int field = -1;  // for a column of the table
    bool has_column = false;
    bool has_aggregate = false;
    int depth = 1;
    int64_t terms = 1;
  };

  // Throws Error for an unknown name, or if the aliases make the statement too large.
  Scope(const Source& source, const SelectSyntax& select, std::span<const Field> fields);

  std::span<const Field> fields() const { return fields_; }
  const Facts& FactsOf(const Syntax& node) const { return facts_[node.id]; }
  bool IsConstant(const Syntax& node) const;
  // Of the deepest expression.
  int depth() const { return depth_; }

  // A node for a column that * stands for. It lives as long as the scope.
  const Syntax& AddColumn(int field, size_t offset);

  // The node itself, or what it stands for if it is an alias.
  const Syntax& Resolve(const Syntax& node) const;

  // Whether the two are written alike, apart from aliases and the spelling of names.
  bool Same(const Syntax& a, const Syntax& b) const;

 private:
  Facts ColumnFacts(const Syntax& column) const;
  Facts OperationFacts(const Syntax& node) const;
  [[noreturn]] void FailUnknown(const Syntax& column) const;

  const Source& source_;
  const SelectSyntax& select_;
  std::span<const Field> fields_;
  std::vector<Facts> facts_;  // by Syntax::id
  std::deque<Syntax> added_;
  int depth_ = 0;
};

}  // namespace circa
