#include "kernels/dispatch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <mutex>

#include "base/types.h"
#include "circa/error.h"
#include "kernels/texts.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dispatch.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
int64_t RunningTarget() { return HWY_TARGET; }
}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {
namespace {

HWY_EXPORT(RunningTarget);

// Taken before any target is forced, since forcing one hides the others.
const std::vector<int64_t>& MachineTargets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> SupportedTargets() {
  std::vector<std::string> names;
  for (const int64_t target : MachineTargets()) names.push_back(FoldCase(hwy::TargetName(target)));
  return names;
}

std::string CurrentTarget() {
  return FoldCase(hwy::TargetName(HWY_DYNAMIC_DISPATCH(RunningTarget)()));
}

void ForceTarget(std::string_view name) {
  for (const int64_t target : MachineTargets()) {
    if (SameName(name, hwy::TargetName(target))) {
      hwy::SetSupportedTargetsForTest(target);
      ForTexts() = RoutinesOfCurrentTarget();
      return;
    }
  }
  throw Error(fmt::format("CIRCA_SIMD is \"{}\", which this machine cannot run. Use one of: {}",
                          name, fmt::join(SupportedTargets(), ", ")));
}

void ApplyTargetFromEnvironment() {
  static std::once_flag once;
  std::call_once(once, [] {
    const char* name = std::getenv("CIRCA_SIMD");
    if (name != nullptr && *name != '\0') ForceTarget(name);
  });
}

}  // namespace circa
#endif
