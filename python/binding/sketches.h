#pragma once

#include <nanobind/nanobind.h>

namespace circa::python {

// Adds what circa/synopses/sketches.py needs of circa/sketches.h.
void BindSketches(nanobind::module_& module);

}  // namespace circa::python
