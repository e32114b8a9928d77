#include "runtime/route/meter.h"

#include <algorithm>
#include <array>

#include "runtime/embed/stepper.h"

namespace circa {
namespace {

// Once a race has used a share of its room, its speed since the last look must end it within
// another. The first look is lenient, since threads and memory take a while to come.
struct Look {
  double after;
  double within;
};
constexpr std::array kLooks = {Look{0.07, 2}, Look{0.14, 0.95}};

}  // namespace

void Meter::SetLimits(double seconds, double joules) {
  deadline_ = seconds;
  most_joules_ = joules * (1 - 1e-9);  // covers the rounding of sums
}

double Meter::SecondsLeft() const {
  return deadline_ < kInfinity ? std::max(deadline_ - Elapsed(), 0.0) : kInfinity;
}

double Meter::JoulesLeft() const { return std::max(most_joules_ - joules(), 0.0); }

void Meter::Begin(const Prices& prices, const std::optional<Race>& race) {
  prices_ = prices;
  race_ = race;
  is_timed_ = deadline_ < kInfinity;
  charged_at_ = began_ = Elapsed();
  committed_ = joules_before_ = joules();
  halt_ = Halt::kNone;
  for (Reviews* reviews : {&time_reviews_, &energy_reviews_}) {
    reviews->count = 0;
    reviews->spent = reviews->progress = 0;
  }
  reserves = most_joules_ < kInfinity;
  cadence = SIZE_MAX;
  if (race) cadence = std::clamp<size_t>(static_cast<size_t>(race->rows) / kTileRows / 512, 1, 16);
  if (reserves) cadence = 1;
}

ScanCost Meter::End() {
  is_timed_ = reserves = false;
  cadence = SIZE_MAX;
  return {rows_.exchange(0), passed_.exchange(0), bytes_.exchange(0)};
}

void Meter::Stop(Halt halt) {
  Halt none = Halt::kNone;
  halt_.compare_exchange_strong(none, halt);
  if (halt == Halt::kCancelled) halt_ = halt;
  throw Interrupted();
}

void Meter::Review(Reviews& reviews, double spent, double finishing, bool is_noisy) {
  int done = reviews.count.load(std::memory_order_relaxed);
  if (done == std::ssize(kLooks) || spent < kLooks[done].after) return;
  const double within = is_noisy ? kLooks[done].within : 1;
  if (!reviews.count.compare_exchange_strong(done, done + 1)) return;
  const double progress = static_cast<double>(rows_.load(std::memory_order_relaxed)) / race_->rows;
  const double gained = progress - reviews.progress.exchange(progress);
  const double paid = spent - reviews.spent.exchange(spent);
  if (progress < 1 && (1 - progress) * paid > gained * (within - spent - finishing))
    Stop(Halt::kBehind);
}

void Meter::Check() {
  Stepper::PauseIfDue();
  if (cancel_ != nullptr && cancel_->load(std::memory_order_relaxed)) Stop(Halt::kCancelled);
  if (!is_timed_ && !reserves) return;
  if (halt() != Halt::kNone) throw Interrupted();
  if (!is_timed_) return;
  const double now = Elapsed();
  // Rounds aim to end before the deadline. One that is a little late is worth more than that time.
  if (now >= deadline_ + std::min(0.15 * deadline_, 0.02 * deadline_ + 100e-6)) Stop(Halt::kTime);
  const double room = deadline_ - began_;
  if (race_) Review(time_reviews_, (now - began_) / room, race_->finishing.seconds / room, true);
}

double Meter::JoulesOf(const ScanCost& cost) const {
  return static_cast<double>(cost.rows) * prices_.row +
         static_cast<double>(cost.passed) * prices_.passed +
         static_cast<double>(cost.bytes) * prices_.byte;
}

void Meter::Charge(const ScanCost& done, const ScanCost& reserved) noexcept {
  charged_at_.store(Elapsed(), std::memory_order_relaxed);
  rows_ += done.rows;
  passed_ += done.passed;
  bytes_ += done.bytes;
  joules_ += JoulesOf(done);
  if (reserves) committed_ += JoulesOf(done) - JoulesOf(reserved);
}

void Meter::Reserve(const ScanCost& most) {
  const double room = most_joules_ - joules_before_;
  if (race_ && rows_ > 0)
    Review(energy_reviews_, (joules() - joules_before_) / room, race_->finishing.joules / room,
           false);
  if ((committed_ += JoulesOf(most)) > most_joules_) Stop(Halt::kEnergy);
}

void Meter::Spend(double joules) {
  if ((committed_ += joules) > most_joules_) Stop(Halt::kEnergy);
  joules_ += joules;
}

}  // namespace circa
