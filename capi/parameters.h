#pragma once

#include <cstddef>
#include <vector>

#include "circa/circa.h"
#include "circa/value.h"

namespace circa::capi {

// Throws Misuse for an unknown kind, and for a NULL that is needed.
std::vector<Value> ValuesOf(const circa_parameter* parameters, size_t count);

}  // namespace circa::capi
