#pragma once

#include <string>
#include <string_view>

#include "circa/error.h"
#include "circa/types.h"

namespace circa {

// Ends a load because of what one column holds.
[[noreturn]] inline void RefuseColumn(std::string_view name, std::string_view reason) {
  throw Error(std::string("cannot load column \"").append(name).append("\": ").append(reason));
}

[[noreturn]] inline void RefuseOutOfRange(std::string_view name, Type type) {
  RefuseColumn(name, "it holds a value outside the range of " + type.Name() +
                         ". Correct the value, or cast the column to another type");
}

}  // namespace circa
