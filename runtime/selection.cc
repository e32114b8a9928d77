#include "runtime/selection.h"

#include "runtime/fetch_rows.h"
#include "runtime/find_rows.h"

namespace circa {
namespace {

// Listed texts sort as their ordinals do, of which NULL's is the greatest.
int AddOrderKey(const OrderKey& key, Program& program) {
  const Expression& value = *key.expression;
  const bool is_text_column = value.op == Op::kInput && IsText(value.type);
  const Domain* domain = is_text_column ? DomainOf(program.table(), value.index) : nullptr;
  if (domain != nullptr && (!domain->has_nulls() || key.nulls_first == key.descending))
    return program.AddOrdinal(value.index);
  return program.Add(key.expression);
}

}  // namespace

SelectionPlan::SelectionPlan(const BoundQuery& bound_query, const Table& table)
    : query(bound_query), program(table), filter(query.filter, program) {
  for (const OrderKey& key : query.order) order_nodes.push_back(AddOrderKey(key, program));
  for (const OutputColumn& output : query.outputs) {
    output_nodes.push_back(program.AddTyped(output.expression));
  }
  for (size_t i = 0; i < table.segments.size(); ++i) {
    if (filter.VerdictOn(i) != Verdict::kNone)
      scanned.push_back({i, 0, table.segments[i]->blocks()});
  }
  std::vector<ExpressionPtr> read = {query.filter};
  for (const OrderKey& key : query.order) read.push_back(key.expression);
  for (const OutputColumn& output : query.outputs) read.push_back(output.expression);
  columns = InputsOfAll(std::move(read));
}

Answer SelectRows(const SelectionPlan& plan, RowFinder& finder, double reach) {
  Answer answer;
  const Buffer<RowId> rows = finder.Find(reach, answer.info);
  answer.rows = rows.size();
  if (!answer.info.all_groups) {
    answer.info.guarantee = Guarantee::kDeterministic;
    answer.info.is_final = answer.info.budget_met = false;
  }
  answer.columns = FetchRows(plan.program, plan.output_nodes, plan.columns, rows).columns;
  for (size_t i = 0; i < answer.columns.size(); ++i) answer.places.push_back(i);
  return answer;
}

}  // namespace circa
