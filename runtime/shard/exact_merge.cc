#include "runtime/shard/exact_merge.h"

#include "expression/build.h"
#include "runtime/report/report_rows.h"
#include "runtime/shard/pool.h"

namespace circa::shards {
namespace {

Answer MergeSelection(const BoundQuery& query, std::vector<Vector> columns, size_t rows) {
  Shape shape(query, false);
  int place = 0;
  for (ExpressionPtr& output : shape.outputs) output = MakeInput(place++, output->type);
  for (OrderKey& key : shape.order) key.expression = MakeInput(place++, key.expression->type);
  return ShapeAnswer(shape, std::move(columns), rows);
}

}  // namespace

Answer MergeExactly(const Division& division, std::span<const Rows> parts) {
  const BoundQuery& query = division.whole;
  if (!query.is_aggregation) return MergeSelection(query, parts[0].columns, parts[0].count);
  std::vector<reports::Groups> scanned;
  for (const Scan& scan : division.scans) {
    const Pool pool(scan, parts[scan.part]);
    scanned.push_back({pool.Values(parts), pool.size()});
  }
  if (division.report)
    return reports::ExactReport(*division.report, std::move(scanned), query.has_budget);
  return ShapeAnswer(Shape(query, query.has_budget), std::move(scanned[0].columns),
                     scanned[0].rows);
}

}  // namespace circa::shards
