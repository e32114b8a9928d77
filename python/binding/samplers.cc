#include "python/binding/samplers.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "circa/samplers.h"
#include "python/binding/capsules.h"

namespace circa::python {
namespace {

namespace nb = nanobind;
using Names = std::vector<std::string>;

// Runs an operator from the capsules' streams to a new one, without the interpreter lock.
template <typename Operator>
nb::capsule Apply(const std::vector<nb::capsule>& inputs, const Operator& run) {
  for (const nb::capsule& input : inputs) StreamIn(input);
  std::vector<ArrowArrayStream> streams;
  for (const nb::capsule& input : inputs) streams.push_back(std::exchange(StreamIn(input), {}));
  return StreamCapsule([&](ArrowArrayStream* out) {
    const nb::gil_scoped_release unlocked;
    run(streams, out);
  });
}

}  // namespace

void BindSamplers(nb::module_& module) {
  nb::class_<UniformSampling>(module, "UniformSampling").def(nb::init<double>());
  nb::class_<DistinctSampling>(module, "DistinctSampling")
      .def(nb::init<Names, double, uint64_t, uint64_t>());
  nb::class_<UniverseSampling>(module, "UniverseSampling").def(nb::init<Names, double>());
  nb::class_<ReservoirSampling>(module, "ReservoirSampling").def(nb::init<uint64_t>());
  using Function = SampleAggregate::Function;
  nb::enum_<Function>(module, "SampleFunction")
      .value("COUNT", Function::kCount)
      .value("SUM", Function::kSum)
      .value("MEAN", Function::kMean);
  nb::class_<SampleAggregate>(module, "SampleAggregate")
      .def(nb::init<std::string, Function, std::string>());
  nb::class_<SampleQuery>(module, "SampleQuery")
      .def(nb::init<std::vector<SampleAggregate>, Names, Names, Names, uint64_t, double>());

  module.def("sample_stream", [](const nb::capsule& input, const SamplingDesign& design,
                                 uint64_t seed, uint64_t partition, const std::string& weight) {
    return Apply({input}, [&](auto& streams, ArrowArrayStream* out) {
      SampleStream(streams.data(), design, {seed, partition, weight}, out);
    });
  });
  module.def("merge_reservoirs",
             [](const std::vector<nb::capsule>& inputs, uint64_t rows, const std::string& weight) {
               return Apply(inputs, [&](auto& streams, ArrowArrayStream* out) {
                 MergeReservoirs(streams, rows, weight, out);
               });
             });
  module.def("estimate_from_sample", [](const nb::capsule& input, const SampleQuery& query) {
    return Apply({input}, [&](auto& streams, ArrowArrayStream* out) {
      EstimateFromSample(streams.data(), query, out);
    });
  });
}

}  // namespace circa::python
