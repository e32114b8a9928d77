#pragma once

#include <functional>
#include <optional>

#include "circa/embedding.h"
#include "runtime/embed/stepper.h"
#include "runtime/workers.h"

namespace circa {

class SteppedQuery::State {
 public:
  // `open` starts the query on those workers, in the first step.
  State(std::function<ResultStream(Workers&)> open, std::function<bool(const Result&)> on_progress);

  std::optional<Result> Step(double seconds);

 private:
  Workers workers_{1};
  std::function<bool(const Result&)> on_progress_;
  std::optional<Result> latest_;    // that the caller has not seen
  std::optional<Stepper> stepper_;  // none once the query is over
};

}  // namespace circa
