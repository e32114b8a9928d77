#pragma once

#include <nanobind/nanobind.h>

namespace circa::python {

// Adds what circa/quantization.py needs of circa/narrow_float.h.
void BindQuantize(nanobind::module_& module);

}  // namespace circa::python
