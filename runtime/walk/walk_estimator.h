// Follows the groups that walks have met, and judges whether they are known well enough.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/answer.h"
#include "runtime/estimate/judge.h"
#include "runtime/walk/walk_total.h"

namespace circa {

class WalkEstimator {
 public:
  // Both must outlive it. The join has at most `most_groups` groups.
  WalkEstimator(const BoundQuery& query, const WalkPlan& plan, double most_groups);

  const WalkTally& total() const { return total_; }
  // Whether it has met every group.
  bool is_complete() const { return static_cast<double>(total_.groups()) >= most_groups_; }
  void LimitGroups(double most) { most_groups_ = std::min(most_groups_, most); }

  // Takes a round. `horizon`, chosen before it, is how many walks were expected from its start on.
  void Add(const WalkTally& round, double horizon);

  // How many more walks the error budget is expected to take. May be infinite.
  struct Need {
    double seen = 0;  // for the groups met so far
    double all = 0;
  };
  Need Predict();
  double ErrorAfter(double more) const;

  // Nothing unless the error budget is met.
  std::optional<Answer> Final();
  // Throws Error if an expression fails on an estimate.
  Answer SoFar();

 private:
  struct Track {
    std::optional<WalkTotal> count;  // unless it is a sum
    std::optional<WalkTotal> sum;    // of an average, once it has a centre
    double centre = 0;
  };
  struct Group {
    std::vector<ValueRange> keys;
    double alpha = 0;           // of each limit
    std::vector<Track> tracks;  // by measure
  };

  AggregateFunction FunctionOf(size_t measure) const;
  void Admit();
  void Learn(size_t number);
  void Refresh();
  ValueRange MeasureAfter(size_t number, size_t measure, double more) const;
  void BoundsAfter(size_t number, double more, GroupBounds& out) const;
  // Holds for each group that has not been met by then.
  GroupBounds OthersAfter(double more) const;
  void Frame(const std::vector<GroupBounds>& bounds);
  // The groups of the result, if they are proven. Sets unlisted_rows_.
  std::optional<std::vector<uint32_t>> List(bool precisely);
  Answer Estimate(std::span<const uint32_t> listed, bool is_settled) const;

  const BoundQuery& query_;
  const WalkPlan& plan_;
  Judge judge_;
  WalkTally total_;
  double most_groups_;
  double unspent_alpha_;
  double others_alpha_ = 0;
  int admissions_ = 0;
  std::vector<Group> groups_;
  std::vector<GroupBounds> bounds_;
  std::vector<GroupBounds> estimates_;
  double unlisted_rows_ = 0;
  std::string limited_by_;
};

}  // namespace circa
