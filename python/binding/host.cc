#include "python/binding/host.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "python/binding/capsules.h"
#include "python/binding/queries.h"
#include "runtime/host/host_answer.h"
#include "runtime/host/host_view.h"
#include "runtime/host/read_ahead.h"
#include "storage/arrow_stream.h"

namespace circa::python {
namespace {

namespace nb = nanobind;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

std::vector<int> AllColumns(const HostTable& table) {
  std::vector<int> columns(table.table().fields.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

void BindQuery(nb::module_& module) {
  nb::enum_<Obstacle>(module, "Obstacle")
      .value("MISSING_FEATURE", Obstacle::kMissingFeature)
      .value("SYNTAX", Obstacle::kSyntax)
      .value("UNKNOWN_NAME", Obstacle::kUnknownName)
      .value("BINDING", Obstacle::kBinding);
  nb::enum_<Refusal::Kind>(module, "Refusal")
      .value("MISSING_FEATURE", Refusal::Kind::kMissingFeature)
      .value("UNKNOWN_NAME", Refusal::Kind::kUnknownName)
      .value("OVER_LIMIT", Refusal::Kind::kOverLimit);
  using Query = const HostQuery&;
  nb::class_<HostQuery>(module, "HostQuery")
      .def_ro("sql", &HostQuery::sql)
      .def_ro("obstacle", &HostQuery::obstacle)
      .def_ro("words", &HostQuery::words)
      .def_ro("draws_sample", &HostQuery::draws_sample)
      .def_ro("estimates", &HostQuery::estimates)
      .def_prop_ro("explains", [](Query self) { return self.explain != Explain::kNo; })
      .def_prop_ro("runs", [](Query self) { return self.explain != Explain::kPlans; })
      .def_prop_ro("has_budget", [](Query self) { return self.budget.has_value(); })
      .def_prop_ro("seconds", [](Query self) { return self.budget.value_or(Budget{}).seconds; })
      .def_prop_ro("leaves_budget_unused", &HostQuery::leaves_budget_unused)
      .def_prop_ro("meets_budget", &HostQuery::meets_budget);
}

void BindTable(nb::module_& module) {
  nb::class_<HostTable>(module, "HostTable")
      .def_prop_ro("name", [](const HostTable& self) { return self.table().name; })
      .def_prop_ro("rows", [](const HostTable& self) { return self.table().rows; })
      .def_prop_ro("rows_read", &HostTable::rows_read)
      .def_prop_ro("bytes_read", &HostTable::bytes_read)
      .def("raise_failure", &HostTable::RethrowFailure)
      .def("schema",
           [](const HostTable& self) {
             auto schema = std::make_unique<Released<ArrowSchema>>();
             self.ExportSchema(AllColumns(self), *schema);
             return nb::capsule(schema.release(), "arrow_schema", [](void* pointer) noexcept {
               delete static_cast<Released<ArrowSchema>*>(pointer);
             });
           })
      .def(
          "export",
          [](HostTable& self, const std::optional<std::vector<int>>& columns) {
            return StreamCapsule([&](ArrowArrayStream* out) {
              self.Export(columns.value_or(AllColumns(self)), *out);
            });
          },
          nb::arg("columns").none());
}

}  // namespace

void BindHost(nb::module_& module) {
  BindQuery(module);
  BindTable(module);
  nb::class_<HostColumn>(module, "HostColumn").def(nb::init<std::string, bool, bool>());
  nb::class_<ReadAhead>(module, "ReadAhead")
      .def(nb::init<std::vector<std::shared_ptr<HostTable>>, const HostQuery&, int>())
      .def("close", &ReadAhead::Stop, Unlocked());
  nb::class_<HostView>(module, "HostView")
      .def(nb::init<const Connection&>(), Unlocked())
      .def(
          "plan",
          [](const HostView& self, std::string_view sql, std::optional<Refusal::Kind> refusal,
             const std::vector<Value>& parameters) { return self.Plan(sql, refusal, parameters); },
          nb::arg("sql"), nb::arg("refusal").none(), nb::arg("parameters"), Unlocked())
      .def("pin", &HostView::Pin, Unlocked())
      .def_prop_ro("time_zone", [](const HostView& self) { return self.zone().name(); })
      .def_prop_ro("threads", &HostView::threads)
      .def_prop_ro("memory_limit", &HostView::memory_limit)
      .def("import_answer", [](const HostView& self, const nb::capsule& rows,
                               const std::vector<HostColumn>& columns) {
        ArrowArrayStream stream = std::exchange(StreamIn(rows), {});
        const nb::gil_scoped_release unlocked;
        return ImportHostAnswer(&stream, columns, self.zone());
      });
  module.def("explain_hand_over", &ExplainHandOver);
}

}  // namespace circa::python
