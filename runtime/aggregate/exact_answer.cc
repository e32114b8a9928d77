#include "runtime/aggregate/exact_answer.h"

#include "runtime/aggregate/group_values.h"
#include "runtime/aggregate/table_scan.h"

namespace circa {

Answer ExactAnswer(const AggregatePlan& plan, const Partial& partial, bool with_intervals) {
  // Without keys there is one group, even of no rows.
  const auto slots = plan.query.keys.empty() ? std::vector<uint32_t>{0} : partial.Groups();
  Answer answer = ShapeAnswer(Shape(plan.query, with_intervals), GroupValues(plan, partial, slots),
                              slots.size());
  answer.info.plan = plan.scanned.empty() ? "statistics" : "exact scan";
  return answer;
}

Answer AnswerExactly(const AggregatePlan& plan, bool with_intervals) {
  ScanCost cost;
  Answer answer = ExactAnswer(plan, AggregateTable(plan, nullptr, cost).passed, with_intervals);
  answer.info.rounds = plan.scanned.empty() ? 0 : 1;
  answer.info.rows_read = cost.rows;
  answer.info.bytes_read = cost.bytes;
  return answer;
}

}  // namespace circa
