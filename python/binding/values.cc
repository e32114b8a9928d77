#include "python/binding/values.h"

#include <nanobind/stl/string.h>

#include <cstdint>
#include <string>

namespace circa::python {
namespace {

namespace nb = nanobind;

nb::object ToInteger(Int128 value) {
  if (value == static_cast<int64_t>(value)) return nb::int_(static_cast<int64_t>(value));
  const nb::int_ high(static_cast<int64_t>(value >> 64));
  return (high << nb::int_(64)) | nb::int_(static_cast<uint64_t>(value));
}

Int128 FromInteger(nb::handle value) {
  const auto high = static_cast<UInt128>(nb::cast<int64_t>(value >> nb::int_(64)));
  return static_cast<Int128>(high << 64 | PyLong_AsUnsignedLongLongMask(value.ptr()));
}

}  // namespace

nb::str ToText(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object ToStored(const Value& value) {
  if (value.is_null()) return nb::none();
  switch (value.type().id) {
    case TypeId::kFloat:
    case TypeId::kDouble:
      return nb::float_(value.real());
    case TypeId::kVarchar:
      return ToText(value.text());
    default:
      return ToInteger(value.integer());
  }
}

Value FromStored(Type type, nb::handle stored) {
  if (stored.is_none()) return Value::Null(type);
  if (nb::isinstance<nb::float_>(stored)) return Value::Real(nb::cast<double>(stored), type);
  if (nb::isinstance<nb::str>(stored)) return Value::Text(nb::cast<std::string>(stored));
  if (nb::bytes bytes; nb::try_cast(stored, bytes))
    return Value::Text({bytes.c_str(), bytes.size()});
  return Value::Integer(FromInteger(stored), type);
}

}  // namespace circa::python
