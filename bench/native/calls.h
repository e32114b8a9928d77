// What the C API adds to a call.
#pragma once

#include <string>

#include "circa/database.h"

namespace circa::bench {

// Times `sql`, whose answer is the number `truth`, from C++, from C, and prepared from C. Each call
// includes reading the number and freeing the result.
void RegisterCalls(const std::string& name, const Database& database, const std::string& sql,
                   double truth);

}  // namespace circa::bench
