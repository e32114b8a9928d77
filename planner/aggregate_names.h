// The SQL names of aggregate functions, in lower case.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "circa/query.h"

namespace circa {

// Nothing if Circa runs no aggregate of that name.
std::optional<AggregateFunction> FindAggregate(std::string_view name);
std::string_view AggregateName(AggregateFunction function);
std::vector<std::string_view> AggregateNames();

// Whether it is count_if, which is the sum of a condition.
bool IsCountIf(std::string_view name);

// Whether the name allows an estimate without a budget.
bool IsApproximate(std::string_view name);

bool IsMedian(std::string_view name);
// Whether the aggregate of that name is a quantile other than the median.
bool TakesFraction(std::string_view name);
// Whether it is one of those that take their values from WITHIN GROUP.
bool IsPercentile(std::string_view name);

// Whether it names an aggregate of DuckDB that Circa does not run.
bool IsUnsupportedAggregate(std::string_view name);

}  // namespace circa
