// The tables and columns that a FROM clause offers by name.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "expression/expression.h"
#include "planner/source.h"

namespace circa {

struct VisibleColumn {
  std::string table;  // empty if no table's name leads to it
  std::string name;
  ExpressionPtr value;       // over the rows of a draft
  int depth = 1;             // of `value`
  bool needs_table = false;  // USING has merged it into another
};

struct VisibleNames {
  struct Match {
    const VisibleColumn* column = nullptr;
    const VisibleColumn* rival = nullptr;  // another that fits too
  };
  // `table` may be empty. Does not look at `outer`.
  Match Find(std::string_view table, std::string_view name) const;
  // Those that a name reaches after that table's, or on its own if `table` is empty.
  std::vector<const VisibleColumn*> ColumnsOf(std::string_view table) const;
  // The same for * or table.*. Throws Error for a table that is unknown or ambiguous.
  std::vector<const VisibleColumn*> Star(const Source& source, size_t offset,
                                         std::string_view table) const;
  bool HasTable(std::string_view table) const;
  void Append(VisibleNames other);

  [[noreturn]] void FailUnknownTable(const Source& source, size_t offset,
                                     std::string_view table) const;
  [[noreturn]] static void FailAmbiguous(const Source& source, size_t offset, const Match& match);

  std::vector<std::string> tables;
  std::vector<VisibleColumn> columns;
  const VisibleNames* outer = nullptr;  // of the query around this one
};

}  // namespace circa
