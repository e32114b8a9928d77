// The plain aggregations that a report is made from, and their answers.
#pragma once

#include <cstddef>

#include "runtime/answer.h"
#include "runtime/report/level_bounds.h"

namespace circa::reports {

// It gives the groups of one of the plan's scans, with an even share of the query's limits and of
// its chance of failure.
BoundQuery ScanQuery(const ReportPlan& plan, size_t scan);

// Both take an answer to that query. The first needs one with intervals.
LevelBounds BoundsIn(const ReportPlan& plan, size_t scan, const Answer& answer);
Groups GroupsIn(const ReportPlan& plan, size_t scan, Answer answer);

}  // namespace circa::reports
