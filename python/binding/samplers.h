#pragma once

#include <nanobind/nanobind.h>

namespace circa::python {

// Adds what circa/samplers.py needs of circa/samplers.h.
void BindSamplers(nanobind::module_& module);

}  // namespace circa::python
