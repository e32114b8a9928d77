#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace circa {

// The manifest holds these numbers.
enum class SummaryKind : uint8_t {
  kCube,
  kHyperLogLog,
  kKmv,
  kCountMin,
  kCountSketch,
  kFrequentItems,
  kKll,
  kEquiWidth,
  kEquiDepth,
  kVOptimal,
  kGrid,
  kWavelet,
};

// What CREATE SYNOPSIS takes for one kind.
struct SummaryRules {
  std::string_view name;  // after USING
  std::string_view unit;  // that its size counts
  uint64_t least_size = 0;
  uint64_t usual_size = 0;
  uint64_t most_size = 0;
  size_t most_columns = 1;
};

// In the order of the kinds.
std::span<const SummaryRules> AllSummaryRules();
inline const SummaryRules& RulesOf(SummaryKind kind) {
  return AllSummaryRules()[static_cast<size_t>(kind)];
}

// What CREATE SYNOPSIS has asked for.
struct SynopsisDeclaration {
  std::string name;
  SummaryKind kind = SummaryKind::kCube;
  uint64_t size = 0;
  uint64_t seed = 0;
  std::vector<int> columns;
  std::vector<int> summed;  // by a cube

  bool operator==(const SynopsisDeclaration&) const = default;
};

}  // namespace circa
