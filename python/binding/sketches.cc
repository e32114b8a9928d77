#include "python/binding/sketches.h"

#include "circa/sketches.h"
#include "python/binding/synopses.h"
#include "python/binding/values.h"

namespace circa::python {
namespace {

namespace nb = nanobind;
using synopses::CounterSketch;
using synopses::CountMin;
using synopses::CountSketch;
using synopses::FrequentItems;
using synopses::HyperLogLog;
using synopses::MinimumValues;

template <auto kOperation>
HeldSynopsis* Combine(HeldSynopsis& held, HeldSynopsis& other) {
  return MakeSynopsis<MinimumValues>(held.With<MinimumValues>(other, std::mem_fn(kOperation)));
}

template <typename Class>
synopses::Estimate JoinSize(HeldSynopsis& held, HeldSynopsis& other, double confidence) {
  return held.With<Class>(
      other, [&](const Class& a, const Class& b) { return a.EstimateJoinSize(b, confidence); });
}

nb::list ListItems(HeldSynopsis& held, size_t limit) {
  nb::list items;
  for (const auto& [value, count] : Ask (&FrequentItems::Items)(held, limit)) {
    items.append(nb::make_tuple(value.type(), ToStored(value), count));
  }
  return items;
}

}  // namespace

void BindSketches(nb::module_& module) {
  module.def("sketch_seed", Ask(&synopses::Sketch::seed));

  module.def("new_hyperloglog", &MakeSynopsis<HyperLogLog, uint64_t, uint64_t>);
  module.def("hyperloglog_precision", Ask(&HyperLogLog::precision));
  module.def("hyperloglog_distinct", Ask(&HyperLogLog::EstimateDistinct));

  module.def("new_kmv", &MakeSynopsis<MinimumValues, uint64_t, uint64_t>);
  module.def("kmv_k", Ask(&MinimumValues::k));
  module.def("kmv_retained", Ask(&MinimumValues::retained));
  module.def("kmv_distinct", Ask(&MinimumValues::EstimateDistinct));
  module.def("kmv_union", &Combine<&MinimumValues::Union>);
  module.def("kmv_intersection", &Combine<&MinimumValues::Intersection>);
  module.def("kmv_difference", &Combine<&MinimumValues::Difference>);

  module.def("counters_width", Ask(&CounterSketch::width));
  module.def("counters_depth", Ask(&CounterSketch::depth));
  module.def("counters_total", Ask(&CounterSketch::total));
  module.def("new_count_min", &MakeSynopsis<CountMin, uint64_t, uint64_t, uint64_t>);
  module.def("count_min_count", Ask(&CountMin::EstimateCount));
  module.def("count_min_join_size", &JoinSize<CountMin>);
  module.def("new_count_sketch", &MakeSynopsis<CountSketch, uint64_t, uint64_t, uint64_t>);
  module.def("count_sketch_count", Ask(&CountSketch::EstimateCount));
  module.def("count_sketch_join_size", &JoinSize<CountSketch>);

  module.def("new_frequent_items", &MakeSynopsis<FrequentItems, uint64_t>);
  module.def("frequent_capacity", Ask(&FrequentItems::capacity));
  module.def("frequent_total", Ask(&FrequentItems::total));
  module.def("frequent_error", Ask(&FrequentItems::error));
  module.def("frequent_count", Ask(&FrequentItems::EstimateCount));
  module.def("frequent_items", &ListItems);
}

}  // namespace circa::python
