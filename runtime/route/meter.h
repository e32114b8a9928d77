#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "base/memory_cap.h"
#include "base/stopwatch.h"
#include "planner/cost/cost_model.h"
#include "runtime/scan/tally.h"

namespace circa {

enum class Halt : uint8_t { kNone, kCancelled, kTime, kEnergy, kBehind };

// Keeps one query within its time and its energy, step by step.
// Only the ledger's methods may be called from several threads.
class Meter final : public Ledger, public MemoryCap {
 public:
  explicit Meter(const std::atomic<bool>* cancel, Stopwatch started = {})
      : cancel_(cancel), stopwatch_(started) {}

  const std::atomic<bool>* cancel() const { return cancel_; }
  double Elapsed() const { return stopwatch_.Seconds(); }
  // They bind only during a step.
  void SetLimits(double seconds, double joules);
  double SecondsLeft() const;
  double JoulesLeft() const;

  // The joules of each unit of a ScanCost.
  struct Prices {
    double row = 0;
    double passed = 0;
    double byte = 0;
  };
  // A scan that is of no use unless it ends. It is halted early if it falls behind.
  struct Race {
    double rows = 0;
    Cost finishing;  // of what follows the last row
  };
  void Begin(const Prices& prices, const std::optional<Race>& race);
  // For work other than a scan's, before it is done. Throws Interrupted if there is no room.
  void Spend(double joules);
  // What the step's scans did.
  ScanCost End();

  // When a scan last reported.
  double charged_at() const { return charged_at_; }
  // Why the last step was interrupted.
  Halt halt() const { return halt_.load(std::memory_order_relaxed); }
  double joules() const { return joules_.load(std::memory_order_relaxed); }

  void Check() override;
  bool IsHurried() const override { return deadline_ < 0.04; }
  void Charge(const ScanCost& done, const ScanCost& reserved) noexcept override;
  void Reserve(const ScanCost& most) override;

 private:
  // How often a race has been looked at, and where it stood the last time.
  struct Reviews {
    std::atomic<int> count = 0;
    std::atomic<double> spent = 0;
    std::atomic<double> progress = 0;
  };

  [[noreturn]] void Stop(Halt halt);
  double JoulesOf(const ScanCost& cost) const;
  // `spent` and `finishing` are shares of what was left when the step began.
  void Review(Reviews& reviews, double spent, double finishing, bool is_noisy);

  const std::atomic<bool>* cancel_;
  Stopwatch stopwatch_;
  double deadline_ = kInfinity;
  double most_joules_ = kInfinity;

  bool is_timed_ = false;
  Prices prices_;
  std::optional<Race> race_;
  double began_ = 0;
  double joules_before_ = 0;
  std::atomic<Halt> halt_ = Halt::kNone;
  Reviews time_reviews_;
  Reviews energy_reviews_;

  // These change often, and the others are read at every checkpoint.
  alignas(kCacheLine) std::atomic<uint64_t> rows_ = 0;
  std::atomic<uint64_t> passed_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
  std::atomic<double> charged_at_ = 0;
  std::atomic<double> joules_ = 0;
  std::atomic<double> committed_ = 0;  // those, and what is reserved
};

}  // namespace circa
