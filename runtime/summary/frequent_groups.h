// GROUP BY a column with counts alone, from its frequent items.
#pragma once

#include "runtime/summary/estimate_plan.h"

namespace circa {

bool CanListGroups(const BoundQuery& query, const SummarySource& source);

// It meets the budget if the bounds prove which groups HAVING and LIMIT leave. Otherwise the answer
// goes by the estimates.
SummaryEstimate FrequentGroups(const BoundQuery& query, std::span<const SummarySource> sources,
                               const std::vector<bool>& allowed);

}  // namespace circa
