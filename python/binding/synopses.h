// What the bindings of all kinds of synopsis share. A kind adds plain functions to the module:
//
//   module.def("new_kmv", &MakeSynopsis<MinimumValues, uint32_t, uint64_t>);
//   module.def("kmv_distinct", Ask(&MinimumValues::EstimateDistinct));
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "circa/synopses.h"

namespace circa::python {

// A synopsis of any kind. Its mutex is taken only without the interpreter lock, which a stream
// needs back during an update; and that stream may itself ask the synopsis.
struct HeldSynopsis {
  explicit HeldSynopsis(std::unique_ptr<synopses::Synopsis> made) : synopsis(std::move(made)) {}

  // Returns use(synopsis), which must touch no Python object.
  template <typename Class = synopses::Synopsis, typename Use>
  auto With(const Use& use) {
    const nanobind::gil_scoped_release unlocked;
    const std::scoped_lock lock(mutex);
    return use(dynamic_cast<Class&>(*synopsis));
  }
  template <typename Class = synopses::Synopsis, typename Use>
  auto With(HeldSynopsis& other, const Use& use) {
    const nanobind::gil_scoped_release unlocked;
    const std::scoped_lock lock(mutex, other.mutex);
    return use(dynamic_cast<Class&>(*synopsis), dynamic_cast<const Class&>(*other.synopsis));
  }

  const std::unique_ptr<synopses::Synopsis> synopsis;
  std::recursive_mutex mutex;
};

// Python takes the result over.
template <typename Class, typename... Arguments>
HeldSynopsis* MakeSynopsis(Arguments... arguments) {
  return new HeldSynopsis(std::make_unique<Class>(std::move(arguments)...));
}

// Turns a const method into a function of a HeldSynopsis and the method's arguments.
template <typename Class, typename Returned, typename... Arguments>
auto Ask(Returned (Class::*method)(Arguments...) const) {
  return [method](HeldSynopsis& held, Arguments... arguments) {
    return held.With<Class>(
        [&](const Class& synopsis) { return (synopsis.*method)(arguments...); });
  };
}

// Adds what circa/synopses/base.py needs of circa/synopses.h.
void BindSynopses(nanobind::module_& module);

}  // namespace circa::python

// An estimate arrives as the tuple of its fields.
// NOLINTBEGIN(readability-identifier-naming): nanobind fixes a caster's names
template <>
struct nanobind::detail::type_caster<circa::synopses::Estimate> {
  NB_TYPE_CASTER(circa::synopses::Estimate, const_name("tuple"))

  static handle from_cpp(const Value& estimate, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    const std::string guarantee(circa::GuaranteeName(estimate.guarantee));
    return Py_BuildValue("dddsd", estimate.value, estimate.lower, estimate.upper, guarantee.c_str(),
                         estimate.confidence);
  }
};
// NOLINTEND(readability-identifier-naming)
