#include "runtime/embed/stepped_query.h"

#include <fmt/core.h>

#include <atomic>
#include <unordered_set>
#include <utility>

#include "runtime/embed/stepper.h"

namespace circa {

struct SteppedQuery::State::Job {
  Workers workers{1};
  std::optional<Result> latest;  // that the caller has not seen
  std::optional<Stepper> stepper;
  std::atomic<bool> is_dropped = false;
};

// The paused queries of one thread, which alone can unwind their stacks. Other threads may only
// call IsHere and Drop.
class SteppedQuery::State::Home {
 public:
  static const std::shared_ptr<Home>& OfThisThread() {
    static thread_local const struct Tenancy {
      Tenancy() { here_ = home.get(); }
      // No other thread can step what is left.
      ~Tenancy() {
        here_ = nullptr;
        for (const auto& job : std::exchange(home->jobs_, {})) job->stepper.reset();
      }
      std::shared_ptr<Home> home = std::make_shared<Home>();
    } tenancy;
    return tenancy.home;
  }

  bool IsHere() const { return this == here_; }
  void Add(const std::shared_ptr<Job>& job) { jobs_.insert(job); }

  void Drop(const std::shared_ptr<Job>& job) {
    if (IsHere()) {
      job->stepper.reset();
      jobs_.erase(job);
    } else {
      job->is_dropped = true;
      has_dropped_ = true;
    }
  }

  // Frees what other threads have dropped.
  void Sweep() {
    if (!has_dropped_ || !has_dropped_.exchange(false)) return;
    std::erase_if(jobs_, [](const std::shared_ptr<Job>& job) {
      if (!job->is_dropped) return false;
      job->stepper.reset();
      return true;
    });
  }

 private:
  static inline constinit thread_local const Home* here_ = nullptr;

  std::unordered_set<std::shared_ptr<Job>> jobs_;
  std::atomic<bool> has_dropped_ = false;
};

SteppedQuery::State::State(std::function<ResultStream(Workers&)> open,
                           std::function<bool(const Result&)> on_progress)
    : on_progress_(std::move(on_progress)), job_(std::make_shared<Job>()) {
  job_->stepper.emplace([&job = *job_, open = std::move(open)] {
    ResultStream stream = open(job.workers);
    while (!(job.latest = stream.Next())->info().is_final) Stepper::Pause();
  });
}

SteppedQuery::State::~State() { End(); }

void SteppedQuery::State::End() {
  if (job_ && home_) home_->Drop(job_);
  job_.reset();
}

std::optional<Result> SteppedQuery::State::Step(double seconds) {
  if (!job_) throw Error("cannot step the query: it has ended. Start it again");
  if (home_ && !home_->IsHere())
    throw Error("cannot step the query on this thread. Use the one that took its first step");
  if (!(seconds >= 0))
    throw Error(fmt::format("cannot step for {} seconds. Give a time from 0 up", seconds));
  if (!home_) {
    Home::OfThisThread()->Add(job_);
    home_ = Home::OfThisThread();
  }
  home_->Sweep();
  try {
    job_->stepper->Step(seconds);
    std::optional<Result> result = std::exchange(job_->latest, std::nullopt);
    if (!result || (!result->info().is_final && on_progress_(*result))) return std::nullopt;
    End();
    return result;
  } catch (...) {
    End();
    throw;
  }
}

SteppedQuery::SteppedQuery(std::unique_ptr<State> state) : state_(std::move(state)) {}
SteppedQuery::SteppedQuery(SteppedQuery&&) noexcept = default;
SteppedQuery& SteppedQuery::operator=(SteppedQuery&&) noexcept = default;
SteppedQuery::~SteppedQuery() = default;

std::optional<Result> SteppedQuery::Step(double seconds) { return state_->Step(seconds); }

}  // namespace circa
