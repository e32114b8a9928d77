#pragma once

#include <vector>

#include "runtime/report/bracket.h"
#include "runtime/report/report_rows.h"

namespace circa::reports {

// What is proven of a level's groups, beside their keys.
struct LevelBounds {
  std::vector<std::vector<Bracket>> aggregates;  // by aggregate of the plan, and then by group
  size_t groups = 0;
  // It may have this many other groups. Each aggregate has one more bracket, which holds for them.
  double unlisted = 0;
  // Whether those are likely to matter, so that the listed groups give no estimate of a total.
  bool lacks_groups = false;
};

LevelBounds MergeBounds(const ReportPlan& plan, const LevelPlan& level, const Merger& merger,
                        const LevelBounds& source);

}  // namespace circa::reports
