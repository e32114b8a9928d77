#include "python/binding/synopses.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <deque>

#include "python/binding/capsules.h"

namespace circa::python {
namespace {

namespace nb = nanobind;
using synopses::ArrowValues;
using synopses::Synopsis;

// Views a pair of Arrow's capsules, or of an Arrow format and a NumPy array of that type.
class Column {
 public:
  explicit Column(const nb::tuple& pair) {
    if (!nb::isinstance<nb::str>(pair[0])) {
      values_ = {Opened<ArrowSchema>(pair[0], "arrow_schema"),
                 Opened<ArrowArray>(pair[1], "arrow_array")};
      return;
    }
    numbers_ = nb::cast<decltype(numbers_)>(pair[1], false);
    buffers_[1] = numbers_.data();
    schema_.format = nb::borrow<nb::str>(pair[0]).c_str();
    array_ = {.length = static_cast<int64_t>(numbers_.size()),
              .n_buffers = 2,
              .buffers = buffers_.data()};
  }
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;

  ArrowValues values() const { return values_; }

 private:
  template <typename Structure>
  static const Structure* Opened(nb::handle capsule, const char* name) {
    const auto* opened = static_cast<const Structure*>(PyCapsule_GetPointer(capsule.ptr(), name));
    if (opened == nullptr) throw nb::python_error();
    if (opened->release == nullptr) throw Error("cannot use an Arrow array that was already read");
    return opened;
  }

  nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig, nb::device::cpu> numbers_;
  std::array<const void*, 2> buffers_{};
  ArrowSchema schema_{};
  ArrowArray array_{};
  ArrowValues values_{&schema_, &array_};
};

void UpdateFromArrays(HeldSynopsis& held, const std::vector<nb::tuple>& pairs,
                      bool last_is_weights) {
  std::deque<Column> columns;
  std::vector<ArrowValues> values;
  values.reserve(pairs.size());
  for (const nb::tuple& pair : pairs) values.push_back(columns.emplace_back(pair).values());
  std::optional<ArrowValues> weights;
  if (last_is_weights) {
    weights = values.at(values.size() - 1);
    values.pop_back();
  }
  held.With([&](Synopsis& synopsis) { synopsis.Update(values, weights); });
}

void UpdateFromStream(HeldSynopsis& held, const nb::capsule& capsule,
                      const std::vector<std::string>& values, const std::string& weights) {
  ArrowArrayStream stream = std::exchange(StreamIn(capsule), {});
  held.With([&](Synopsis& synopsis) { synopsis.Update(&stream, {values, weights}); });
}

}  // namespace

void BindSynopses(nb::module_& module) {
  nb::class_<HeldSynopsis>(module, "Synopsis")
      .def("kind", [](const HeldSynopsis& held) { return KindName(held.synopsis->kind()); })
      .def("count", Ask(&Synopsis::count))
      .def("nbytes", Ask(&Synopsis::bytes))
      .def("update_arrays", &UpdateFromArrays)
      .def("update_stream", &UpdateFromStream)
      .def("merge",
           [](HeldSynopsis& held, HeldSynopsis& other) {
             held.With(other, [](Synopsis& into, const Synopsis& from) { into.Merge(from); });
           })
      .def("clone",
           [](HeldSynopsis& held) { return new HeldSynopsis(Ask(&Synopsis::Clone)(held)); })
      .def("serialize", [](HeldSynopsis& held) {
        const std::vector<uint8_t> bytes = Ask(&Synopsis::Serialize)(held);
        return nb::bytes(bytes.data(), bytes.size());
      });
  module.def("deserialize_synopsis", [](const nb::bytes& bytes) {
    const std::span view(static_cast<const uint8_t*>(bytes.data()), bytes.size());
    const nb::gil_scoped_release unlocked;
    return new HeldSynopsis(Synopsis::Deserialize(view));
  });
}

}  // namespace circa::python
