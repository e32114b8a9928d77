#pragma once

#include <any>
#include <memory>

#include "base/lazy.h"

namespace circa::synopses {

// What answers are read from: made on first use, and shared by copies until they change.
template <typename View>
class Prepared {
 public:
  template <typename... Arguments>
  const View& Get(const Arguments&... arguments) const {
    return view_->Get(arguments...);
  }
  void Discard() { view_ = std::make_shared<Lazy<View>>(); }

 private:
  std::shared_ptr<Lazy<View>> view_ = std::make_shared<Lazy<View>>();
};

// The public classes keep their state in a std::any, which hides its type and copies it.
template <typename State>
const State& Inspect(const std::any& state) {
  return std::any_cast<const State&>(state);
}

template <typename State>
State& Change(std::any& state) {
  auto& changed = std::any_cast<State&>(state);
  changed.view.Discard();
  return changed;
}

}  // namespace circa::synopses
