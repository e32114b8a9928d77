// The ways to answer a query. To add one, implement Path and list it in path.cc.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "runtime/answer.h"
#include "runtime/route/run.h"

namespace circa {

inline constexpr std::string_view kFailsOnDamage =
    "an expression fails on the values that it reads";

inline constexpr std::string_view kNeedsAllPlanes = "a distinct count needs all planes";

inline constexpr std::string_view kSpentElsewhere = "the budget has gone to another sample";

// One way to answer one running query. The router asks every path for its forecast, lets the best
// take a step, and asks again.
class Path {
 public:
  virtual ~Path() = default;

  // Reads no rows.
  virtual Forecast Predict() = 0;
  // Follows a Predict. It does its work through Run::Perform. Its answer may be an interim one; if
  // that is marked final but does not meet the budget, no path can do better.
  virtual std::optional<Answer> Advance() = 0;
};

struct PathKind {
  std::string_view name;
  Guarantee weakest;  // under any METHOD and confidence
  std::unique_ptr<Path> (*make)(Run& run);
};

// The first reads nothing, and so has an answer when no other fits. The second is exact.
std::span<const PathKind> PathKinds();
inline constexpr size_t kLastResort = 0;
inline constexpr size_t kExactPath = 1;

// After those comes a path for each of the table's stored samples.
std::string PathName(const QueryPlan& plan, size_t path);

// Why no approximate plan can serve the query, from that copy, if none can.
std::string_view ObstacleToBounds(const Run& run, const TableCopy& source);

std::unique_ptr<Path> MakeStatisticsPath(Run& run);
std::unique_ptr<Path> MakeExactPath(Run& run);
std::unique_ptr<Path> MakeExactAggregation(Run& run, TableCopy& source);
std::unique_ptr<Path> MakeStoredPath(Run& run, size_t sample);
std::unique_ptr<Path> MakeSamplePath(Run& run, TableCopy& source, bool is_coarse);
std::unique_ptr<Path> MakePlanesPath(Run& run, TableCopy& source, bool is_narrow);
std::unique_ptr<Path> MakeSketchPath(Run& run);
std::unique_ptr<Path> MakeExactSelection(Run& run);
std::unique_ptr<Path> MakeLeadingRowsPath(Run& run);

}  // namespace circa
