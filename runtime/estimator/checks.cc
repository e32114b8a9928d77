#include "runtime/estimator/checks.h"

#include <fmt/core.h>

#include <cmath>

#include "runtime/estimator/total.h"

namespace circa::estimator {
namespace {

[[noreturn]] void RefuseDesign(std::string_view reason) {
  throw Error(fmt::format("cannot make the estimator: {}", reason));
}

}  // namespace

void CheckDesign(const Design& design) {
  if (!(design.confidence > 0 && design.confidence <= 1))
    RefuseDesign(
        fmt::format("the confidence is {}. Give a share above 0 and up to 1", design.confidence));
  for (const double error : {design.error.relative, design.error.absolute, design.error.of_max}) {
    if (!(error >= 0 && error < kInfinity))
      RefuseDesign(fmt::format("the error budget is {}. Give a finite number from 0 up", error));
  }
  uint64_t rows = 0;
  for (size_t i = 0; i < design.strata.size(); ++i) {
    const Stratum& stratum = design.strata[i];
    if (stratum.rows > kMostRows - rows)
      RefuseDesign("the strata have over 2^53 rows. Check their counts");
    rows += stratum.rows;
    if (stratum.ranges.size() != design.measures.size()) {
      RefuseDesign(fmt::format("stratum {} has {} ranges. Give one for each of the {} measures", i,
                               stratum.ranges.size(), design.measures.size()));
    }
    for (size_t measure = 0; measure < stratum.ranges.size(); ++measure) {
      const auto [lo, hi] = stratum.ranges[measure];
      if (design.measures[measure] == Measure::kCount || lo <= hi) continue;
      RefuseDesign(
          fmt::format("measure {} of stratum {} ranges from {} to {}. Give the least value first",
                      measure, i, lo, hi));
    }
  }
}

void CheckRows(size_t stratum, const std::map<uint64_t, uint64_t>& runs, uint64_t asked) {
  uint64_t rows = 0;
  for (const auto& [first, end] : runs) rows += end - first;
  if (rows != asked) {
    throw Error(
        fmt::format("cannot end the round: stratum {} gave {} rows where {} were asked for. Add "
                    "each drawn row once, also if a filter drops it",
                    stratum, rows, asked));
  }
  if (rows > 0 && runs.rbegin()->second != asked) {
    throw Error(fmt::format(
        "cannot end the round: stratum {} gave row {}. Number the round's rows from 0 to {}",
        stratum, runs.rbegin()->second - 1, asked - 1));
  }
}

void CheckRanges(const Design& design, size_t stratum, std::span<const Cell> cells) {
  const size_t width = design.measures.size();
  for (size_t i = 0; i < cells.size(); ++i) {
    const Cell& cell = cells[i];
    if (cell.count == 0 || design.measures[i % width] == Measure::kCount) continue;
    const auto refuse = [&](std::string_view reason) {
      throw Error(
          fmt::format("cannot estimate measure {}: stratum {} {}", i % width, stratum, reason));
    };
    const auto [lo, hi] = design.strata[stratum].ranges[i % width];
    if (!(cell.least >= lo && cell.greatest <= hi)) {
      refuse(fmt::format(
          "has the value {}, outside its range of {} to {}. Start again with a wider range",
          cell.least < lo ? cell.least : cell.greatest, lo, hi));
    }
    if (!std::isfinite(cell.sum))
      refuse("has a sum that is not finite. Start again without such values, or scale them down");
  }
}

}  // namespace circa::estimator
