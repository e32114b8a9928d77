// Reads the values that a user passes to a function or to COPY.
#pragma once

#include <string>
#include <vector>

#include "circa/value.h"
#include "extension/duck.h"

namespace circa::duck {

// False for an argument that was left out, or is NULL.
bool IsGiven(duckdb_value value);

// A value that is not NULL, cast to text. It may hold zero bytes.
std::string TextOf(duckdb_value value);

// The same for a name, a path or SQL, which `what` calls it in an Error if it has a zero byte.
std::string NameOf(duckdb_value value, const char* what);

// The elements of a list, or the fields of a row. Throws Error for a type that Circa lacks.
std::vector<Value> ParametersOf(duckdb_value values);

}  // namespace circa::duck
