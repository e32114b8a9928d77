#include "python/binding/queries.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "python/binding/values.h"

namespace circa::python {
namespace {

namespace nb = nanobind;

struct Prepared {
  Statement statement;
  std::shared_ptr<Brakes> brakes;
};

// Runs `work` without the interpreter lock. If it is cancelled, what a signal's handler raises
// comes before Cancelled.
template <typename Work>
auto RunUnlocked(Brake& brake, bool heeds_ctrl_c, const Work& work) try {
  std::optional<CtrlCScope> scope;
  if (heeds_ctrl_c) scope.emplace(brake);
  HandleSignals();  // that came before the scope
  const nb::gil_scoped_release unlocked;
  return work();
} catch (const Cancelled&) {
  HandleSignals();
  throw;
}

// Starts again after a Ctrl-C whose handler does not raise.
template <typename Work>
auto RunToTheEnd(Brake& brake, const Work& work) {
  while (true) {
    try {
      return RunUnlocked(brake, true, work);
    } catch (const Cancelled&) {
      if (brake.is_pulled()) throw;
      brake.Release();
    }
  }
}

// `text` is the SQL for a database, and nothing for a statement.
template <typename Source, typename... Text>
Result Query(const Source& source, std::shared_ptr<Brakes> brakes, QueryOptions options,
             Text... text) {
  Brake brake(std::move(brakes));
  options.cancel = brake.flag();
  return RunToTheEnd(brake, [&] { return source.Query(text..., options); });
}

class Stream {
 public:
  template <typename Source, typename... Text>
  Stream(const Source& source, std::shared_ptr<Brakes> brakes, QueryOptions options, Text... text)
      : brake_(std::move(brakes)), results_(RunToTheEnd(brake_, [&] {
          options.cancel = brake_.flag();
          return source.Stream(text..., options);
        })) {}

  std::optional<Result> Next() {
    brake_.Release();
    // A stream cannot start again, so a handler that may not raise waits for the next result.
    return RunUnlocked(brake_, CtrlCRaises(), [&] { return results_.Next(); });
  }

 private:
  Brake brake_;
  ResultStream results_;
};

QueryOptions OptionsOf(uint64_t seed, std::vector<Value>& parameters, std::string_view plan) {
  return {.seed = seed, .parameters = std::move(parameters), .plan = std::string(plan)};
}

void BindChecks(nb::module_& module, nb::class_<Connection>& database) {
  nb::class_<DamagedFile>(module, "DamagedFile")
      .def_ro("path", &DamagedFile::path)
      .def_ro("owner", &DamagedFile::owner)
      .def_prop_ro("message", [](const DamagedFile& file) { return ToText(file.message); });
  nb::class_<CheckReport>(module, "CheckReport")
      .def_ro("files", &CheckReport::files)
      .def_ro("bytes", &CheckReport::bytes)
      .def_ro("damaged", &CheckReport::damaged);
  database.def("check", [](const Connection& connection) {
    Brake brake(connection.brakes);
    return RunToTheEnd(brake, [&] { return connection.Check(brake.flag()); });
  });
  module.def("check", [](const std::filesystem::path& folder, int threads) {
    Brake brake(std::make_shared<Brakes>());
    return RunToTheEnd(brake, [&] { return CheckDatabase(folder, threads, brake.flag()); });
  });
}

}  // namespace

void BindQueries(nb::module_& module, nb::class_<Connection>& database) {
  BindChecks(module, database);
  using Values = std::vector<Value>;
  using Text = std::string_view;
  nb::class_<Stream>(module, "ResultStream").def("next", &Stream::Next);
  nb::class_<Prepared>(module, "Statement")
      .def("parameter_count", [](const Prepared& self) { return self.statement.parameter_count(); })
      .def("query",
           [](const Prepared& self, uint64_t seed, Values parameters, Text plan) {
             return Query(self.statement, self.brakes, OptionsOf(seed, parameters, plan));
           })
      .def("stream", [](const Prepared& self, uint64_t seed, Values parameters, Text plan) {
        return std::make_unique<Stream>(self.statement, self.brakes,
                                        OptionsOf(seed, parameters, plan));
      });
  database
      .def(
          "prepare",
          [](const Connection& self, Text sql) { return Prepared{self.Prepare(sql), self.brakes}; },
          nb::call_guard<nb::gil_scoped_release>())
      .def("query",
           [](const Connection& self, Text sql, uint64_t seed, Values parameters, Text plan) {
             return Query(self, self.brakes, OptionsOf(seed, parameters, plan), sql);
           })
      .def("stream",
           [](const Connection& self, Text sql, uint64_t seed, Values parameters, Text plan) {
             return std::make_unique<Stream>(self, self.brakes, OptionsOf(seed, parameters, plan),
                                             sql);
           })
      // The function does not keep the database alive.
      .def("interrupter", [](const Connection& self) {
        return nb::cpp_function([brakes = self.brakes] {
          for (Brake* brake : *brakes) brake->Pull();
        });
      });
}

}  // namespace circa::python
