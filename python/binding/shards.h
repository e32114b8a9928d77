#pragma once

#include <nanobind/nanobind.h>

namespace circa::python {

// Adds both sides of a query on shards.
void BindShards(nanobind::module_& module);

}  // namespace circa::python
