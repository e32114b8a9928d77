// Upper bounds on the number of a join's groups. Walks that have met that many have met them all.
#pragma once

#include "runtime/walk/walk_plan.h"

namespace circa {

// From the ranges and dictionaries of the keys' columns alone. Infinite if they say nothing.
double MostGroupsByDomains(const BoundQuery& query);

// From semi-joins along the hops, which leave the rows that can be part of the join. The bound is
// tight if the keys read one relation, and no condition reads two apart from the join's keys.
double MostGroupsBySemiJoins(const WalkPlan& plan);
Work SemiJoinWork(const WalkPlan& plan);

}  // namespace circa
