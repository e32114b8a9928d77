// circa_fuzzer --target=NAME [--seeds=FOLDER] [libFuzzer's arguments]
#include <algorithm>
#include <cstdint>
#include <span>

#include "tests/fuzz/tables.h"
#include "tests/fuzz/targets.h"

namespace {

using circa::fuzz::kTargets;
using circa::fuzz::Target;

const Target* target = nullptr;

// libFuzzer ignores arguments that start with two dashes.
std::string_view Option(std::span<char*> arguments, std::string_view start) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(start)) return argument.substr(start.size());
  }
  return {};
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** values) {
  const std::span arguments(*values, *count);
  target = std::ranges::find(kTargets, Option(arguments, "--target="), &Target::name);
  if (target == kTargets.end()) throw std::invalid_argument("name a target with --target=");
  const std::vector<std::string> seeds = target->seeds();
  target->run(seeds[0]);  // builds its tables outside of any input's time limit
  if (const std::filesystem::path folder = Option(arguments, "--seeds="); !folder.empty()) {
    for (size_t i = 0; i < seeds.size(); ++i)
      circa::fuzz::WriteFile(folder / ("seed-" + std::to_string(i)), seeds[i]);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
