// circa._core: the C++ API as it is, without the interpreter lock. The package makes it Pythonic.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/refusal.h"
#include "circa/database.h"
#include "python/binding/approximate.h"
#include "python/binding/capsules.h"
#include "python/binding/devices.h"
#include "python/binding/distributions.h"
#include "python/binding/host.h"
#include "python/binding/placements.h"
#include "python/binding/quantize.h"
#include "python/binding/queries.h"
#include "python/binding/samplers.h"
#include "python/binding/shards.h"
#include "python/binding/sketches.h"
#include "python/binding/statistics.h"
#include "python/binding/sweep.h"
#include "python/binding/synopses.h"
#include "python/binding/values.h"
#include "storage/arrow_stream.h"

namespace circa::python {
namespace {

namespace nb = nanobind;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

// An error that is bound later is tried first.
template <typename Thrown>
PyObject* BindError(nb::module_& module, const std::string& name, const char* doc, PyObject* base) {
  PyObject* error = PyErr_NewExceptionWithDoc(("circa." + name).c_str(), doc, base, nullptr);
  module.attr(name.c_str()) = nb::handle(error);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Thrown& mistake) {
          PyErr_SetObject(static_cast<PyObject*>(type), ToText(mistake.what()).ptr());
        }
      },
      error);
  return error;
}

void BindErrors(nb::module_& module) {
  PyObject* error = BindError<Error>(
      module, "Error", "A mistake that the caller can mend: bad SQL, bad data, an unreadable file.",
      nullptr);
  BindError<Cancelled>(module, "Cancelled", "The query was stopped by Database.interrupt.", error);
  // A plain Error to the caller, which carries its kind for the hand-over to the host.
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Refusal& refusal) {
          const nb::handle kind(static_cast<PyObject*>(type));
          const nb::object raised = kind(ToText(refusal.what()));
          raised.attr("_refusal") = refusal.kind();
          PyErr_SetObject(kind.ptr(), raised.ptr());
        }
      },
      error);
}

void BindValues(nb::module_& module) {
  nb::enum_<TypeId>(module, "TypeId")
      .value("NULL", TypeId::kNull)
      .value("BOOLEAN", TypeId::kBoolean)
      .value("TINYINT", TypeId::kTinyInt)
      .value("SMALLINT", TypeId::kSmallInt)
      .value("INTEGER", TypeId::kInteger)
      .value("BIGINT", TypeId::kBigInt)
      .value("HUGEINT", TypeId::kHugeInt)
      .value("UTINYINT", TypeId::kUTinyInt)
      .value("USMALLINT", TypeId::kUSmallInt)
      .value("UINTEGER", TypeId::kUInteger)
      .value("UBIGINT", TypeId::kUBigInt)
      .value("FLOAT", TypeId::kFloat)
      .value("DOUBLE", TypeId::kDouble)
      .value("DECIMAL", TypeId::kDecimal)
      .value("DATE", TypeId::kDate)
      .value("TIME", TypeId::kTime)
      .value("TIMESTAMP", TypeId::kTimestamp)
      .value("TIMESTAMPTZ", TypeId::kTimestampTz)
      .value("INTERVAL", TypeId::kInterval)
      .value("VARCHAR", TypeId::kVarchar);
  nb::class_<Type>(module, "Type")
      .def_ro("id", &Type::id)
      .def_ro("scale", &Type::scale)
      .def_prop_ro("name", &Type::Name);
  nb::class_<Value>(module, "Value")
      .def(
          "__init__",
          [](Value* self, TypeId id, nb::handle stored, uint8_t precision, uint8_t scale) {
            new (self) Value(FromStored({id, precision, scale}, stored));
          },
          nb::arg("id"), nb::arg("stored").none(), nb::arg("precision") = 0, nb::arg("scale") = 0);
}

nb::dict InfoOf(const Result& result) {
  const QueryInfo& info = result.info();
  nb::dict entries;
  entries["guarantee"] = GuaranteeName(info.guarantee);
  entries["confidence"] = info.confidence;
  entries["budget_met"] = info.budget_met;
  entries["is_final"] = info.is_final;
  entries["stopped_by"] = info.stopped_by;
  entries["all_groups"] = info.all_groups;
  entries["unlisted_group_rows"] = info.unlisted_group_rows;
  entries["limited_by"] = ToText(info.limited_by);
  entries["plan"] = info.plan;
  entries["engine"] = "circa";
  entries["threads"] = info.threads;
  entries["rounds"] = info.rounds;
  entries["rows_read"] = info.rows_read;
  entries["rows_total"] = info.rows_total;
  entries["bytes_read"] = info.bytes_read;
  entries["synopsis_bytes"] = info.synopsis_bytes;
  entries["seconds"] = info.seconds;
  entries["planning_seconds"] = info.planning_seconds;
  entries["round_seconds"] = info.round_seconds;
  entries["joules"] = info.joules;
  entries["measured_joules"] = info.measured_joules;
  entries["simulated_seconds"] = info.simulated_seconds;
  entries["simulated_joules"] = info.simulated_joules;
  entries["simulated_bytes"] = info.simulated_bytes;
  return entries;
}

nb::capsule ExportResult(const Result& result) {
  return StreamCapsule([&](ArrowArrayStream* out) { result.Export(out); });
}

void BindResults(nb::module_& module) {
  nb::enum_<ColumnRole>(module, "ColumnRole")
      .value("VALUE", ColumnRole::kValue)
      .value("LOWER", ColumnRole::kLower)
      .value("UPPER", ColumnRole::kUpper);
  nb::class_<ResultColumn>(module, "ResultColumn")
      .def_ro("name", &ResultColumn::name)
      .def_ro("type", &ResultColumn::type)
      .def_ro("role", &ResultColumn::role)
      .def_ro("element", &ResultColumn::element);
  nb::class_<Result>(module, "Result")
      .def("columns", &Result::columns, nb::rv_policy::copy)
      .def("row_count", &Result::row_count)
      .def("info", &InfoOf)
      .def("export", &ExportResult)
      .def("list_at", &Result::ListAt)
      .def("stored",
           [](const Result& result, size_t column) {
             nb::list cells;
             for (size_t row = 0; row < result.row_count(); ++row) {
               cells.append(ToStored(result.At(row, column)));
             }
             return cells;
           })
      .def("texts", [](const Result& result, size_t column, size_t first, size_t end) {
        nb::list cells;
        for (size_t row = first; row < end; ++row) {
          if (result.At(row, column).is_null()) {
            cells.append(nb::none());
          } else {
            cells.append(ToText(result.TextAt(row, column)));
          }
        }
        return cells;
      });
}

// The columns that have no SQL type. It takes no rows, and leaves other faults to the load.
nb::list ForeignColumns(const nb::capsule& rows) {
  ArrowArrayStream& stream = StreamIn(rows);
  Released<ArrowSchema> schema;
  nb::list names;
  {
    const nb::gil_scoped_release unlocked;
    if (stream.get_schema(&stream, &schema) != 0) schema.release = nullptr;
  }
  if (schema.release == nullptr || std::string_view(schema.format) != "+s") return names;
  for (int64_t i = 0; i < schema.n_children; ++i) {
    const ArrowSchema& column = *schema.children[i];
    if (!TryParseColumn(column)) names.append(ToText(column.name == nullptr ? "" : column.name));
  }
  return names;
}

uint64_t Load(Connection& database, std::string_view table, const nb::capsule& rows, LoadMode mode,
              uint64_t seed, const nb::callable& on_progress,
              const std::optional<std::string>& where, const std::vector<Value>& parameters) {
  ArrowArrayStream stream = std::exchange(StreamIn(rows), {});

  const LoadOptions options{.seed = seed, .on_progress = [&](uint64_t taken) {
                              const nb::gil_scoped_acquire locked;
                              HandleSignals();
                              on_progress(taken);
                              return true;
                            }};
  const nb::gil_scoped_release unlocked;
  if (where) return database.ReplaceWhere(table, *where, &stream, options, parameters);
  if (mode == LoadMode::kAppend) return database.Append(table, &stream, options);
  if (mode == LoadMode::kReplace) return database.Replace(table, &stream, options);
  return database.Load(table, &stream, options);
}

void BindDatabase(nb::module_& module) {
  nb::enum_<LoadMode>(module, "LoadMode")
      .value("CREATE", LoadMode::kCreate)
      .value("REPLACE", LoadMode::kReplace)
      .value("APPEND", LoadMode::kAppend);
  nb::class_<Field>(module, "Field").def_ro("name", &Field::name).def_ro("type", &Field::type);
  nb::class_<TableInfo>(module, "TableInfo")
      .def_ro("name", &TableInfo::name)
      .def_ro("fields", &TableInfo::fields)
      .def_ro("rows", &TableInfo::rows)
      .def_ro("bytes", &TableInfo::bytes);
  nb::class_<Connection> database(module, "Database");
  database
      .def(
          "__init__",
          [](Connection* self, const std::optional<std::filesystem::path>& path, int threads,
             const std::filesystem::path& energy_profile, uint64_t memory_limit) {
            new (self) Connection(DatabaseOptions{.path = path.value_or(""),
                                                  .threads = threads,
                                                  .energy_profile = energy_profile,
                                                  .memory_limit = memory_limit});
          },
          nb::arg("path").none(), nb::arg("threads"), nb::arg("energy_profile"),
          nb::arg("memory_limit"))
      .def("load", &Load, nb::arg("table"), nb::arg("rows"), nb::arg("mode"), nb::arg("seed"),
           nb::arg("on_progress"), nb::arg("where").none(), nb::arg("parameters"))
      .def("drop", &Database::Drop, Unlocked())
      .def("find_table", &Database::FindTable, Unlocked())
      .def("tables", &Database::Tables, Unlocked());
  BindQueries(module, database);
  BindPlacements(database);
  nb::class_<StatementNames>(module, "StatementNames")
      .def_ro("tables", &StatementNames::tables)
      .def_ro("columns", &StatementNames::columns)
      .def_ro("all_columns", &StatementNames::all_columns)
      .def_ro("has_budget", &StatementNames::has_budget)
      .def_ro("is_limited", &StatementNames::is_limited)
      .def_ro("has_interval", &StatementNames::has_interval)
      .def_ro("explains", &StatementNames::explains)
      .def_ro("creates", &StatementNames::creates);
  module.def("inspect_statement", &InspectStatement);
  module.def("foreign_columns", &ForeignColumns);
}

}  // namespace
}  // namespace circa::python

NB_MODULE(_core, module) {
  // A database that a daemon thread or a traceback still holds at exit is no leak.
  nanobind::set_leak_warnings(false);
  circa::python::BindErrors(module);
  circa::python::BindValues(module);
  circa::python::BindResults(module);
  circa::python::BindDatabase(module);
  circa::python::BindHost(module);
  circa::python::BindMemory(module);
  circa::python::BindApproximate(module);
  circa::python::BindQuantize(module);
  circa::python::BindSamplers(module);
  circa::python::BindShards(module);
  circa::python::BindStatistics(module);
  circa::python::BindSweep(module);
  circa::python::BindSynopses(module);
  circa::python::BindDistributions(module);
  circa::python::BindSketches(module);
  module.def("simd_target", &circa::SimdTarget, "The instruction set that the kernels use.");
  module.def("simd_targets", &circa::SimdTargets, "Those this machine could use, best first.");
  module.def("energy_profile", &circa::EnergyProfileText, nanobind::arg("name"),
             "A built-in energy profile as the text of a file, to be edited.");
  module.attr("version") = CIRCA_VERSION;
}
