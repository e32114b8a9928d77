#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "planner/report/report.h"
#include "planner/scope.h"

namespace circa {

class ExpressionBinder;

// Whether it is a function only with OVER.
bool IsWindowFunction(std::string_view name);
[[noreturn]] void FailWindowIn(const Source& source, const Syntax& node, std::string_view place);

// Collects the groupings and the windows of an aggregation. Until Finish, their inputs have
// provisional numbers, since more aggregates may turn up.
class ReportBinder {
 public:
  ReportBinder(const BindContext& context, const Scope& scope, ExpressionBinder& expressions)
      : source_(context.source), zone_(context.zone), scope_(scope), expressions_(expressions) {}

  // For a node of kGrouping or kWindow.
  ExpressionPtr Bind(const Syntax& node);
  // Throws Error if what `node` was bound to reads a window. `place` is for its message.
  void RequireNoWindow(const Syntax& node, const ExpressionPtr& bound,
                       std::string_view place) const;
  // Gives the query its report, if it needs one.
  void Finish(BoundQuery& query);

 private:
  ExpressionPtr BindGrouping(const Syntax& node);
  Window BindWindow(const Syntax& node);
  void BindAggregate(const Syntax& node, Window& window);
  void BindNeighbour(const Syntax& node, Window& window);
  ExpressionPtr BindPart(const Syntax& node);
  int64_t BindDistance(const Syntax& node, std::string_view place, bool may_be_negative);
  // The place among the query's keys of what a GROUP BY names.
  int KeyOf(const Syntax& node) const;

  const Source& source_;
  const TimeZone& zone_;
  const Scope& scope_;
  ExpressionBinder& expressions_;
  Report report_;
  std::vector<const Syntax*> window_nodes_;
};

}  // namespace circa
