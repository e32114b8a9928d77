#include "runtime/embed/stepped_query.h"

#include <fmt/core.h>

#include <utility>

namespace circa {

SteppedQuery::State::State(std::function<ResultStream(Workers&)> open,
                           std::function<bool(const Result&)> on_progress)
    : on_progress_(std::move(on_progress)) {
  stepper_.emplace([this, open = std::move(open)] {
    ResultStream stream = open(workers_);
    while (!(latest_ = stream.Next())->info().is_final) Stepper::Pause();
  });
}

std::optional<Result> SteppedQuery::State::Step(double seconds) {
  if (!stepper_) throw Error("cannot step the query: it has ended. Start it again");
  if (!stepper_->coroutine().IsOnItsThread())
    throw Error("cannot step the query on this thread. Use the one that took its first step");
  if (!(seconds >= 0))
    throw Error(fmt::format("cannot step for {} seconds. Give a time from 0 up", seconds));
  try {
    stepper_->Step(seconds);
    std::optional<Result> result = std::exchange(latest_, std::nullopt);
    if (!result || (!result->info().is_final && on_progress_(*result))) return std::nullopt;
    stepper_.reset();
    return result;
  } catch (...) {
    stepper_.reset();
    throw;
  }
}

SteppedQuery::SteppedQuery(std::unique_ptr<State> state) : state_(std::move(state)) {}
SteppedQuery::SteppedQuery(SteppedQuery&&) noexcept = default;
SteppedQuery& SteppedQuery::operator=(SteppedQuery&&) noexcept = default;
SteppedQuery::~SteppedQuery() = default;

std::optional<Result> SteppedQuery::Step(double seconds) { return state_->Step(seconds); }

}  // namespace circa
