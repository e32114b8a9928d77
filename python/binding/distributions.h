#pragma once

#include <nanobind/nanobind.h>

namespace circa::python {

// Adds what circa/synopses needs of circa/distributions.h.
void BindDistributions(nanobind::module_& module);

}  // namespace circa::python
