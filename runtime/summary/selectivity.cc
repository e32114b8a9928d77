#include "runtime/summary/selectivity.h"

#include <algorithm>

#include "runtime/summary/probe.h"

namespace circa {

std::optional<double> ExpectedRows(const Table& table, std::span<const ColumnValues> columns) {
  constexpr double kRisk = 0.05;
  const Table& own = table.base != nullptr ? *table.base : table;
  std::vector<Restriction> restrictions;
  std::optional<double> rows;
  double narrowest = kInfinity;
  for (const auto& stored : own.synopses) {
    const SummarySource source{&own, stored.get()};
    const auto is_covered = [&](const ColumnValues& values) {
      return std::ranges::count(source.record().columns, values.column) > 0;
    };
    if (source.is_cube() || !std::ranges::all_of(columns, is_covered)) continue;
    for (const auto& [column, ordinals] : columns.subspan(restrictions.size())) {
      std::optional<Restriction> restriction = RestrictionTo(*ordinals, own, column);
      if (!restriction) return std::nullopt;
      restrictions.push_back(std::move(*restriction));
    }
    const Question count = CountOfRows(source, restrictions);
    if (!count) continue;
    const auto [range, value] = count(kRisk);
    if (range.bounds.hi - range.bounds.lo >= narrowest) continue;
    narrowest = range.bounds.hi - range.bounds.lo;
    rows = value;
  }
  return rows;
}

}  // namespace circa
