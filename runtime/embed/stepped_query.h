#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "circa/embedding.h"
#include "runtime/workers.h"

namespace circa {

class SteppedQuery::State {
 public:
  // `open` starts the query on those workers, in the first step.
  State(std::function<ResultStream(Workers&)> open, std::function<bool(const Result&)> on_progress);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  std::optional<Result> Step(double seconds);

 private:
  struct Job;
  class Home;

  void End();

  std::function<bool(const Result&)> on_progress_;
  std::shared_ptr<Job> job_;    // none once the query is over
  std::shared_ptr<Home> home_;  // none before the first step
};

}  // namespace circa
