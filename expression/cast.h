// Conversions between types.
#pragma once

#include <string_view>

#include "expression/function.h"

namespace circa::scalar {

constexpr bool IsTimestamp(Type type) {
  return type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampTz;
}
constexpr bool HasDate(Type type) { return type.id == TypeId::kDate || IsTimestamp(type); }

bool CanCast(Type from, Type to);
// Whether the result depends on the time zone.
bool CastReadsZone(Type from, Type to);
// Why a value can fail.
std::string_view CastFailure(Type from, Type to);

// These serve both CAST and TRY_CAST.
void CastKernel(Call& call);
Trend CastTrend(const Expression& cast);
Bounds CastRange(const Expression& cast, Ranges arguments);

}  // namespace circa::scalar
