#include "python/binding/quantize.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <cstdint>
#include <span>

#include "circa/narrow_float.h"

namespace circa::python {
namespace {

namespace nb = nanobind;

template <typename... Traits>
using FlatArray = nb::ndarray<nb::ndim<1>, nb::c_contig, nb::device::cpu, Traits...>;

// `Element` is float, double, or uint16_t for the patterns of half-precision numbers.
template <typename Element>
void Quantize(const FlatArray<const Element>& values, const FlatArray<Element>& rounded,
              narrow::Format format, narrow::Rounding rounding, bool saturate, uint64_t seed,
              int threads) {
  const std::span from(values.data(), values.size());
  const std::span to(rounded.data(), rounded.size());
  const narrow::Options options{
      .rounding = rounding, .saturate = saturate, .seed = seed, .threads = threads};
  const nb::gil_scoped_release unlocked;
  if constexpr (std::is_floating_point_v<Element>) {
    narrow::Round(from, to, format, options);
  } else {
    narrow::Round({from, narrow::kF16}, {to, narrow::kF16}, format, options);
  }
}

template <typename Element>
void BindElement(nb::module_& module) {
  // A converted array would be a copy, and results written to it would be lost.
  module.def("quantize", &Quantize<Element>, nb::arg("values").noconvert(),
             nb::arg("rounded").noconvert(), nb::arg("format"), nb::arg("rounding"),
             nb::arg("saturate"), nb::arg("seed"), nb::arg("threads"));
}

}  // namespace

void BindQuantize(nb::module_& module) {
  nb::enum_<narrow::Rounding>(module, "Rounding")
      .value("NEAREST", narrow::Rounding::kNearest)
      .value("TOWARD_ZERO", narrow::Rounding::kTowardZero)
      .value("STOCHASTIC", narrow::Rounding::kStochastic);
  nb::class_<narrow::Format>(module, "Format")
      .def(nb::init<int, int>())
      .def_static("named", &narrow::FormatNamed);
  BindElement<float>(module);
  BindElement<double>(module);
  BindElement<uint16_t>(module);
}

}  // namespace circa::python
