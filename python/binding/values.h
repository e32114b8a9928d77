// Values cross the boundary as None, int, float or str. circa/values.py gives them their meaning.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "circa/value.h"

namespace circa::python {

// Bytes that are not UTF-8 become U+FFFD.
nanobind::str ToText(std::string_view text);

// A decimal, date, time or interval becomes the integer that TypeId describes.
nanobind::object ToStored(const Value& value);

// The inverse of ToStored. An integer must fit in 128 bits.
Value FromStored(Type type, nanobind::handle stored);

}  // namespace circa::python
