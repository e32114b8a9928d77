#include "runtime/workers.h"

#include <fmt/core.h>
#include <tbb/global_control.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "circa/error.h"
#include "runtime/embed/stepper.h"

namespace circa {
namespace {

int ThreadsFor(int wanted, const Topology& topology) {
  if (wanted < 0)
    throw Error(fmt::format("threads is {}. Use a count, or 0 for every core", wanted));
  const auto granted = static_cast<int>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  const int cores = std::min(topology.cpu_count(), granted);
  return wanted == 0 ? cores : std::min(wanted, cores);
}

// Takes a team from `idle` while it lives, if there is one, and then gives back what it holds.
class Lease {
 public:
  Lease(std::mutex& mutex, std::list<Team>& idle) : mutex_(mutex), idle_(idle) {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) held.splice(held.begin(), idle_, idle_.begin());
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::scoped_lock lock(mutex_);
    idle_.splice(idle_.begin(), held);
  }

  std::list<Team> held;

 private:
  std::mutex& mutex_;
  std::list<Team>& idle_;
};

}  // namespace

Workers::Workers(int threads) : Workers(threads, Topology::OfMachine()) {}

Workers::Workers(int threads, Topology topology)
    : topology_(std::move(topology)),
      count_(ThreadsFor(threads, topology_)),
      idle_(count_ * topology_.nodes.size()) {}

void Workers::Run(int threads, const std::function<void()>& work) {
  if (threads < 1 || threads > count_)
    throw std::logic_error(fmt::format("a plan wants {} of {} threads", threads, count_));
  if (Stepper::IsStepping()) return work();
  const size_t node = topology_.NodeOfThisThread();
  Lease lease(mutex_, idle_[(threads - 1) * topology_.nodes.size() + node]);
  if (lease.held.empty()) lease.held.emplace_back(topology_, threads, node);
  lease.held.front().Run(work);
}

}  // namespace circa
