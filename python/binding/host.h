#pragma once

#include <nanobind/nanobind.h>

namespace circa::python {

// Adds what circa.host needs to hand a query to DuckDB.
void BindHost(nanobind::module_& module);

}  // namespace circa::python
