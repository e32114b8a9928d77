#include "python/binding/distributions.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <functional>

#include "circa/distributions.h"
#include "python/binding/synopses.h"
#include "python/binding/values.h"

namespace circa::python {
namespace {

namespace nb = nanobind;
using synopses::Axis;
using synopses::GridHistogram;
using synopses::Histogram;
using synopses::Kind;
using synopses::Kll;
using synopses::ValueRange;
using synopses::Wavelet;

nb::tuple Typed(const Value& value) { return nb::make_tuple(value.type(), ToStored(value)); }

nb::tuple Quantile(HeldSynopsis& held, double fraction, double confidence) {
  const auto ask = Ask(&Kll::Quantile);
  const synopses::ValueEstimate found = ask(held, fraction, confidence);
  return nb::make_tuple(Typed(found.value), Typed(found.lower), Typed(found.upper),
                        GuaranteeName(found.guarantee), found.confidence);
}

nb::list Buckets(HeldSynopsis& held) {
  nb::list buckets;
  for (const auto& [least, greatest, count, sum] :
       held.With<Histogram>(std::mem_fn(&Histogram::Buckets))) {
    buckets.append(nb::make_tuple(Typed(least), Typed(greatest), count, sum));
  }
  return buckets;
}

nb::dict Coefficients(HeldSynopsis& held) {
  nb::dict coefficients;
  for (const auto& [index, value] : held.With<Wavelet>(std::mem_fn(&Wavelet::Coefficients))) {
    coefficients[nb::int_(index)] = value;
  }
  return coefficients;
}

template <Kind kKind>
HeldSynopsis* MakeHistogram(const Axis& axis) {
  return MakeSynopsis<Histogram>(kKind, axis);
}

template <auto kTransform>
auto Transform(const nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>& given) {
  const std::vector<double> made = kTransform({given.data(), given.size()});
  return nb::bytearray(made.data(), made.size() * sizeof(double));
}

}  // namespace

void BindDistributions(nb::module_& module) {
  nb::class_<ValueRange>(module, "ValueRange").def(nb::init<Value, Value, bool, bool>());
  nb::class_<Axis>(module, "Axis").def(nb::init<size_t, std::vector<Value>>());

  module.def("new_kll", &MakeSynopsis<Kll, size_t, uint64_t>);
  module.def("kll_k", Ask(&Kll::k));
  module.def("kll_quantile", &Quantile);
  module.def("kll_rank", Ask(&Kll::Rank));
  module.def("kll_count", Ask(&Kll::Count));
  module.def("kll_rank_error", Ask(&Kll::RankError));

  module.def("new_equi_width", &MakeHistogram<Kind::kEquiWidth>);
  module.def("new_equi_depth", &MakeHistogram<Kind::kEquiDepth>);
  module.def("new_v_optimal", &MakeHistogram<Kind::kVOptimal>);
  module.def("histogram_count", Ask(&Histogram::Count));
  module.def("histogram_sum", Ask(&Histogram::Sum));
  module.def("histogram_buckets", &Buckets);
  module.def("histogram_compact",
             [](HeldSynopsis& held) { held.With<Histogram>(std::mem_fn(&Histogram::Compact)); });

  module.def("new_grid", &MakeSynopsis<GridHistogram, std::vector<Axis>>);
  module.def("grid_count", [](HeldSynopsis& held, const std::vector<ValueRange>& box) {
    return held.With<GridHistogram>([&](const auto& grid) { return grid.Count(box); });
  });
  module.def("grid_sum", [](HeldSynopsis& held, size_t column, const std::vector<ValueRange>& box) {
    return held.With<GridHistogram>([&](const auto& grid) { return grid.Sum(column, box); });
  });

  module.def("new_wavelet", [](size_t size, bool of_frequencies) {
    return MakeSynopsis<Wavelet>(size,
                                 of_frequencies ? Wavelet::Of::kFrequencies : Wavelet::Of::kSeries);
  });
  module.def("wavelet_size", Ask(&Wavelet::size));
  module.def("wavelet_point", Ask(&Wavelet::Point));
  module.def("wavelet_sum", Ask(&Wavelet::Sum));
  module.def("wavelet_coefficients", &Coefficients);
  module.def("haar_transform", &Transform<synopses::HaarTransform>);
  module.def("inverse_haar_transform", &Transform<synopses::InverseHaarTransform>);
}

}  // namespace circa::python
