#include "planner/report/report.h"

namespace circa {

std::vector<ExpressionPtr> Window::Expressions() const {
  std::vector<ExpressionPtr> all = {argument, fallback};
  std::erase(all, nullptr);
  for (const OrderKey& key : order) all.push_back(key.expression);
  return all;
}

size_t FirstGrouping(const BoundQuery& query) {
  return query.keys.size() + query.aggregates.size();
}

size_t FirstWindow(const BoundQuery& query) {
  return FirstGrouping(query) + query.report->groupings.size();
}

}  // namespace circa
