#include "runtime/declare/query_log.h"

#include <algorithm>
#include <set>

#include "expression/rewrite.h"
#include "storage/table.h"

namespace circa {
namespace {

constexpr size_t kMostQueries = 4096;

bool PicksValues(const Expression& condition) {
  if (condition.op == Op::kOr) {
    return std::ranges::all_of(condition.children,
                               [](const ExpressionPtr& child) { return PicksValues(*child); });
  }
  const bool is_equality = condition.op == Op::kEqual && condition.children[1]->op == Op::kConstant;
  return (is_equality || condition.op == Op::kIn || condition.op == Op::kIsNull) &&
         condition.children[0]->op == Op::kInput;
}

}  // namespace

std::shared_ptr<const ColumnSet> ColumnSetOf(const BoundQuery& query) {
  const Table* table = query.relations[0].table.get();
  if (!query.is_aggregation || query.relations.size() > 1 || table == nullptr ||
      table->name.empty() || !(query.budget.error || query.budget.is_limited()))
    return nullptr;
  std::vector<ExpressionPtr> wanted = query.keys;
  for (const ExpressionPtr& condition : Conjuncts(query.filter)) {
    if (PicksValues(*condition)) wanted.push_back(condition);
  }
  std::set<int> places;
  for (const ExpressionPtr& expression : wanted) {
    for (const int input : InputsOf(*expression)) places.insert(input);
  }
  auto set = std::make_shared<ColumnSet>(table->name);
  for (const int place : places) {
    if (place >= 0 && place < std::ssize(table->fields))
      set->columns.push_back(table->fields[place].name);
  }
  return set;
}

void QueryLog::Note(const std::shared_ptr<const ColumnSet>& query) {
  if (query == nullptr) return;
  const std::scoped_lock lock(mutex_);
  if (queries_.size() == kMostQueries) queries_.pop_front();
  queries_.push_back(query);
}

std::deque<std::shared_ptr<const ColumnSet>> QueryLog::Queries() const {
  const std::scoped_lock lock(mutex_);
  return queries_;
}

}  // namespace circa
