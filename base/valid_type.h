#pragma once

#include "circa/types.h"

namespace circa {

// Whether fields that were read from outside make a type.
constexpr bool IsValidType(Type type) {
  if (type.id == TypeId::kDecimal)
    return type.precision >= 1 && type.precision <= 38 && type.scale <= type.precision;
  const bool has_seconds = type.id >= TypeId::kTime && type.id <= TypeId::kTimestampTz;
  return type.id <= TypeId::kVarchar && type.precision == 0 &&
         (has_seconds ? type.scale <= 9 && type.scale % 3 == 0 : type.scale == 0);
}

}  // namespace circa
