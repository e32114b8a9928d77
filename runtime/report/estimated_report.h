#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/answer.h"
#include "runtime/report/level_bounds.h"
#include "runtime/report/window_bounds.h"
#include "stats/tolerance.h"

namespace circa::reports {

// A report on estimates of its scans' groups. Bounds on those groups then say how far it holds.
class EstimatedReport {
 public:
  // The plan must outlive it. Throws Error if an expression fails on the estimates.
  EstimatedReport(const ReportPlan& plan, std::vector<Groups> scanned);

  // Names what keeps the result from meeting the error budget. Empty if nothing does.
  std::string Obstacle(std::vector<LevelBounds> scanned) const;
  // Its info has only `all_groups`, and `budget_met` with `limited_by`. Throws as the constructor.
  Answer Result(std::vector<LevelBounds> scanned) const;

 private:
  // Of the result's rows.
  struct Findings {
    std::vector<std::vector<Bracket>> outputs;  // empty for those without intervals
    std::vector<Tolerance> tolerances;
    bool all_groups = true;
    std::string obstacle;
  };

  Findings Find(std::vector<LevelBounds> levels) const;
  Attendance Attend(const std::vector<LevelBounds>& levels) const;
  // Whether GROUPS ABOVE lets each row of the result be less precise.
  std::vector<bool> AreSmall(const std::vector<LevelBounds>& levels) const;
  void JudgeOutputs(const BracketTable& shown, const std::vector<bool>& are_small,
                    Findings& findings) const;
  // Sets to NULL the subtotals and windows in the `inputs` of the shown rows that would pass off
  // some groups as all. `lacks_groups` is by scan, and `groups` has the size of each level.
  void Withhold(std::vector<bool> lacks_groups, std::span<const uint32_t> shown,
                std::span<const size_t> groups, std::vector<Vector>& inputs) const;

  const ReportPlan& plan_;
  ReportRows rows_;
  // Of the rows before HAVING, and then of an unlisted group of each set. It has the keys and the
  // groupings.
  BracketTable labels_;
  Vector passes_;
  std::vector<uint32_t> kept_;
  std::vector<Vector> arguments_;  // by window
  std::optional<Ordering> ordering_;
  Stretch shown_;  // of that order
};

}  // namespace circa::reports
