#include "planner/visible_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/types.h"

namespace circa {
namespace {

bool IsReachedBy(const VisibleColumn& column, std::string_view table) {
  return table.empty() ? !column.needs_table : SameName(column.table, table);
}

[[noreturn]] void FailRepeated(const Source& source, size_t offset, std::string_view table) {
  source.Fail(offset, fmt::format("FROM has two tables called {}. Give one an alias", Cite(table)));
}

}  // namespace

VisibleNames::Match VisibleNames::Find(std::string_view table, std::string_view name) const {
  Match match;
  for (const VisibleColumn& column : columns) {
    if (!SameName(column.name, name) || !IsReachedBy(column, table)) continue;
    (match.column == nullptr ? match.column : match.rival) = &column;
    if (match.rival != nullptr || tables.size() == 1) break;
  }
  return match;
}

std::vector<const VisibleColumn*> VisibleNames::Star(const Source& source, size_t offset,
                                                     std::string_view table) const {
  if (!table.empty() && !HasTable(table)) FailUnknownTable(source, offset, table);
  if (tables.empty()) source.Fail(offset, "* needs a table. Add FROM");
  for (const std::string& name : tables) {
    if ((table.empty() || SameName(name, table)) &&
        std::ranges::count_if(
            tables, [&](const std::string& other) { return SameName(name, other); }) > 1) {
      FailRepeated(source, offset, name);
    }
  }
  return ColumnsOf(table);
}

std::vector<const VisibleColumn*> VisibleNames::ColumnsOf(std::string_view table) const {
  std::vector<const VisibleColumn*> listed;
  for (const VisibleColumn& column : columns) {
    if (IsReachedBy(column, table)) listed.push_back(&column);
  }
  return listed;
}

bool VisibleNames::HasTable(std::string_view table) const {
  return std::ranges::any_of(tables,
                             [&](const std::string& name) { return SameName(name, table); });
}

void VisibleNames::Append(VisibleNames other) {
  std::ranges::move(other.tables, std::back_inserter(tables));
  std::ranges::move(other.columns, std::back_inserter(columns));
}

void VisibleNames::FailUnknownTable(const Source& source, size_t offset,
                                    std::string_view table) const {
  std::string known = tables.empty()
                          ? "the statement has no FROM"
                          : fmt::format("FROM calls its table{}", tables.size() > 1 ? "s" : "");
  for (size_t i = 0; i < tables.size(); ++i) known += (i == 0 ? " " : ", ") + Cite(tables[i]);
  source.Fail(offset, fmt::format("unknown table {}: {}", Cite(table), known));
}

void VisibleNames::FailAmbiguous(const Source& source, size_t offset, const Match& match) {
  const VisibleColumn& a = *match.column;
  const VisibleColumn& b = *match.rival;
  if (a.table.empty() || b.table.empty()) {
    source.Fail(offset, fmt::format("column {} is ambiguous. Put its table's name before it",
                                    Cite(a.name)));
  }
  if (SameName(a.table, b.table)) FailRepeated(source, offset, a.table);
  source.Fail(offset, fmt::format("column {} is ambiguous. Write {} or {}", Cite(a.name),
                                  Cite(a.table + '.' + a.name), Cite(b.table + '.' + b.name)));
}

}  // namespace circa
