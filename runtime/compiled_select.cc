#include "runtime/compiled_select.h"

#include <fmt/core.h>

#include <algorithm>

#include "circa/error.h"
#include "runtime/procedure/scan_procedure.h"
#include "runtime/seek/indexed_procedure.h"
#include "runtime/summary/summary_procedure.h"

namespace circa {

bool CompiledSelect::Serves(const TableFinder& find, const std::vector<Value>& other_parameters,
                            const Compiler& other) const {
  const auto same = [](const Value& a, const Value& b) {
    const bool reals = a.type() == b.type() && IsReal(a.type()) && !a.is_null() && !b.is_null();
    return reals ? OrderedBits(a.real()) == OrderedBits(b.real()) : a == b;
  };
  return std::ranges::all_of(tables,
                             [&](const auto& table) { return find(table->name) == table; }) &&
         other.replicas == compiler.replicas && other.zone.name() == compiler.zone.name() &&
         std::ranges::equal(other_parameters, parameters, same);
}

const QueryPlan& CompiledSelect::OnlyScan(std::string_view verb) const {
  const auto* scan =
      dynamic_cast<const ScanProcedure*>(&WithoutIndexes(WithoutSynopses(*procedure)));
  if (scan != nullptr && scan->plan().table().base == nullptr) return scan->plan();
  throw Error(
      fmt::format("cannot {} a query with joins, subqueries, grouping sets or windows. "
                  "Load its rows as a table first",
                  verb));
}

}  // namespace circa
