// The plain aggregations that a report is made from, and their answers.
#pragma once

#include <cstddef>

#include "runtime/answer.h"
#include "runtime/report/level_bounds.h"

namespace circa::reports {

// It gives the groups of one of the plan's scans, with that share of the query's limits and of
// its chance of failure.
BoundQuery ScanQuery(const ReportPlan& plan, size_t scan, double share);

// An answer to that query, with no more than its first `groups`. Nothing bounds the others.
Answer FirstGroups(const Answer& answer, size_t groups);

// Both take an answer to that query. The first needs one with intervals.
LevelBounds BoundsIn(const ReportPlan& plan, size_t scan, const Answer& answer);
Groups GroupsIn(const ReportPlan& plan, size_t scan, Answer answer);

}  // namespace circa::reports
