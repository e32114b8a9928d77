#include "runtime/summary/cube.h"

#include <fmt/core.h>

#include "circa/error.h"
#include "expression/build.h"
#include "planner/source.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/aggregate/table_scan.h"
#include "storage/table_builder.h"
#include "storage/table_slice.h"

namespace circa {
namespace {

// Rows are grouped about this many at a time, so that too many cells show before they fill memory.
constexpr uint64_t kSliceRows = 4 * kSegmentRows;

void CheckTypes(const SynopsisDeclaration& cube, std::span<const Field> fields) {
  for (const int column : cube.columns) {
    if (fields[column].type.id != TypeId::kInterval) continue;
    throw Error(fmt::format("a cube cannot group by {}, which is an INTERVAL. Leave it out",
                            Cite(fields[column].name)));
  }
  for (const int column : cube.summed) {
    if (IsNumber(fields[column].type)) continue;
    throw Error(fmt::format("a cube sums numbers, but {} is {}. Leave it out of SUM",
                            Cite(fields[column].name), fields[column].type.Name()));
  }
}

// Adds the groups of `rows` to the cells, some of which may then have the same values.
void AddGroups(const BoundQuery& query, const Table& rows, const std::vector<Field>& fields,
               SynopsisRecord& cube) {
  const AggregatePlan plan(query, rows);
  ScanCost cost;
  const Partial all = AggregateTable(plan, nullptr, cost).passed;
  const std::vector<uint32_t> groups = all.Groups();
  if (groups.size() > cube.size) {
    throw Error(fmt::format(
        "it needs more than {} cells. Take fewer columns, or allow more cells with WITH SIZE",
        cube.size));
  }
  const std::vector<Vector> values = GroupValues(plan, all, groups);
  std::vector<const Vector*> columns;
  for (const Vector& column : values) columns.push_back(&column);
  const auto cells = TableOf(fields, columns, groups.size());
  cube.cells.insert(cube.cells.end(), cells->segments.begin(), cells->segments.end());
}

}  // namespace

std::vector<Aggregate> CellAggregates(const SynopsisDeclaration& cube,
                                      std::span<const Field> fields) {
  using enum AggregateFunction;
  std::vector<Aggregate> aggregates = {{.type = {TypeId::kBigInt}}};
  for (const int column : cube.summed) {
    for (const AggregateFunction function : {kCount, kSum, kMin, kMax}) {
      auto [argument, type] = TypeAggregate(function, MakeInput(column, fields[column].type));
      if (function == kSum && !IsReal(type)) type = {TypeId::kHugeInt};
      aggregates.push_back({function, std::move(argument), nullptr, type});
    }
  }
  return aggregates;
}

Aggregate OverCells(AggregateFunction function, ExpressionPtr input) {
  const Type type = input->type;
  return {function == AggregateFunction::kCount ? AggregateFunction::kSum : function,
          std::move(input), nullptr, type};
}

std::shared_ptr<const Table> CellTable(const SynopsisRecord& cube, std::span<const Field> fields) {
  auto table = std::make_shared<Table>();
  for (const int column : cube.columns) table->fields.push_back(fields[column]);
  for (const Aggregate& aggregate : CellAggregates(cube, fields))
    table->fields.push_back({"", aggregate.type});
  table->segments = cube.cells;
  for (const auto& segment : cube.cells) table->rows += segment->rows;
  return table;
}

void AddToCube(SynopsisRecord& cube, const Table& rows) {
  CheckTypes(cube, rows.fields);
  const std::vector<Field> fields = CellTable(cube, rows.fields)->fields;
  BoundQuery of_rows{.is_aggregation = true, .aggregates = CellAggregates(cube, rows.fields)};
  BoundQuery of_cells{.is_aggregation = true};
  int place = 0;
  for (const int column : cube.columns) {
    of_rows.keys.push_back(MakeInput(column, rows.fields[column].type));
    of_cells.keys.push_back(MakeInput(place++, rows.fields[column].type));
  }
  for (const Aggregate& aggregate : of_rows.aggregates)
    of_cells.aggregates.push_back(
        OverCells(aggregate.function, MakeInput(place++, aggregate.type)));

  cube.files.clear();
  for (size_t begin = 0, end = 0; begin < rows.segments.size(); begin = end) {
    for (uint64_t taken = 0; end < rows.segments.size() && taken < kSliceRows; ++end)
      taken += rows.segments[end]->rows;
    const bool had_cells = !cube.cells.empty();
    AddGroups(of_rows, *SliceOf(rows, begin, end), fields, cube);
    if (!had_cells) continue;
    const std::shared_ptr<const Table> cells = CellTable(cube, rows.fields);
    cube.cells.clear();
    AddGroups(of_cells, *cells, fields, cube);
  }
}

}  // namespace circa
