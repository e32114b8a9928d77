// The choice of instruction set, which all kernels share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace circa {

// The names of the targets that were compiled and that this machine runs, best first.
std::vector<std::string> SupportedTargets();
std::string CurrentTarget();

// Makes all kernels use that target. No kernel may be running. Throws Error if it is unsupported.
void ForceTarget(std::string_view name);
// Applies CIRCA_SIMD, if it is set, on the first call.
void ApplyTargetFromEnvironment();

}  // namespace circa
