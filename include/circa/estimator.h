// Circa's guarantee for an engine that keeps its own data and scheduler. The host draws the rows;
// the estimator says how many, and what follows from them. It holds no rows and starts no threads.
//
//   Estimator estimator(design);
//   while (!estimator.budget_met()) {
//     RoundState state = estimator.NewState();
//     for (size_t s = 0; s < strata; ++s) state.Add({s}, <sizes()[s] unread rows of s>);
//     estimator.EndRound(state);
//   }
//
// With the design's confidence, all intervals of all rounds hold together, on any data. That needs
// each round's rows to be a uniform sample, without replacement, of their stratum's unread rows,
// which is the one thing that the estimator cannot check. The next rows of a shuffled stratum are.
// Everything here throws Error for a caller's mistake, and is then as it was before the call,
// except that a value outside its range ends the estimator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "circa/arrow.h"
#include "circa/budget.h"
#include "circa/error.h"

namespace circa::estimator {

// Of the rows of a group that have a value. With none, a count and a sum are 0.
enum class Measure : uint8_t { kCount, kSum, kMean };

// Holds every value of a measure in a stratum. The narrower, the fewer rows are read. A stratum
// with an unbounded range is read whole.
struct Range {
  double lo = -std::numeric_limits<double>::infinity();
  double hi = std::numeric_limits<double>::infinity();
};

// A part of the table that the host can sample by itself: a file, a partition, a shard.
struct Stratum {
  uint64_t rows = 0;          // before any filter
  std::vector<Range> ranges;  // one for each measure; that of a count is not used
};

struct Design {
  std::vector<Stratum> strata;
  std::vector<Measure> measures;
  int32_t groups = 1;  // numbered from 0
  ErrorBudget error;   // none asks for the exact answer, and so does a confidence of 1
  double confidence = 0.95;
  uint64_t query = 0;  // any number that tells it from others, whose states it then refuses
};

// The group of a row that the host's filter drops. It still counts as drawn.
inline constexpr int32_t kNoGroup = -1;

// Says which drawn rows a batch holds, so that none can count twice. In each round, the host
// numbers the rows that it draws from a stratum from 0, and a batch has those from `first` on.
struct Place {
  size_t stratum = 0;
  uint64_t first = 0;
};

// Some drawn rows of one stratum.
struct Rows {
  size_t count = 0;
  std::span<const int32_t> groups;  // empty puts all rows in group 0
  // One for each measure, with NaN where a row has no value. That of a count may be empty.
  std::vector<std::span<const double>> values;
};

// The same in the columns of an Arrow record batch. A NULL is no group, or no value.
struct Columns {
  std::string group;                // of integers; empty puts all rows in group 0
  std::vector<std::string> values;  // of numbers, for each measure; that of a count may be empty
};

// Of the values of one measure in one group. A count needs only `count`.
struct Sums {
  uint64_t count = 0;
  double sum = 0;
  double squares = 0;
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();
};

// What has been drawn in one round, by one worker or by many. Its size is that of the strata it has
// seen, times the groups and the measures. Use each from one thread at a time.
class RoundState {
 public:
  // A stratum's rows may come in any number of calls, in any order, to any number of states. A call
  // also takes time for each group, so a batch should have more rows than there are groups.
  void Add(Place place, const Rows& rows);
  // The batch stays the caller's.
  void Add(Place place, const ArrowSchema& schema, const ArrowArray& batch, const Columns& columns);
  // For a host that has aggregated `rows` drawn rows itself: sums[group * measures + measure].
  void Add(Place place, uint64_t rows, std::span<const Sums> sums);

  // Refuses rows that it already has, as from a state that is merged twice or a task that ran
  // twice. The order of merging changes only the rounding, and nothing if no two share a stratum.
  void Merge(const RoundState& other);

  std::vector<uint8_t> Serialize() const;
  static RoundState Deserialize(std::span<const uint8_t> bytes);

  // The values of one measure in one group and stratum.
  struct Cell {
    double count = 0;
    double sum = 0;
    double scatter = 0;  // the sum of squared distances from the mean
    double least = std::numeric_limits<double>::infinity();
    double greatest = -std::numeric_limits<double>::infinity();

    double mean() const { return count > 0 ? sum / count : 0; }
    void Merge(const Cell& other);
  };

 private:
  friend class Estimator;

  struct Part {
    std::map<uint64_t, uint64_t> runs;  // of the rows, from first to end; no two touch
    std::vector<Cell> cells;            // by group, then by measure
  };

  RoundState(uint64_t query, uint32_t round, int32_t groups, std::vector<Measure> measures);

  size_t cell_count() const { return static_cast<size_t>(groups_) * measures_.size(); }
  // Throws Error unless the other is of the same query and round.
  void RequireLike(const RoundState& other) const;
  void RequireNew(size_t stratum, uint64_t first, uint64_t end) const;
  void AddCells(Place place, uint64_t rows, std::vector<Cell> cells);
  void MergePart(size_t stratum, const Part& part);

  uint64_t query_;
  uint32_t round_;
  int32_t groups_;
  std::vector<Measure> measures_;
  std::map<size_t, Part> parts_;  // by stratum
};

// The truth lies from `lower` to `upper`. The value of a mean is NaN until the group has shown a
// value, and the limits are those of the mean if there is one. All three are NaN if there is none.
struct Estimate {
  double value = 0;
  double lower = 0;
  double upper = 0;
  bool budget_met = false;
};

// Follows one query through its rounds. Its const methods may be called from many threads.
class Estimator {
 public:
  explicit Estimator(Design design);
  Estimator(Estimator&&) noexcept;
  Estimator& operator=(Estimator&&) noexcept;
  ~Estimator();

  // The number of the round to be drawn, from 0, and its rows for each stratum.
  uint32_t round() const;
  const std::vector<uint64_t>& sizes() const;
  // Takes other sizes for this round, such as whole pages or what a time slice allows: from 1 to
  // all of each stratum's unread rows. They must be chosen before any of its rows is looked at.
  void Resize(std::vector<uint64_t> sizes);

  // An empty state for this round. Workers start from copies of it, or from its bytes.
  RoundState NewState() const;
  // Takes the merged state of the round, and sizes the next. Rounds may go on until the answer
  // is exact. It refuses other rows than sizes() asks for. A value outside its range shows that no
  // interval so far can be trusted, so from then on At and EndRound throw, and no budget is met.
  void EndRound(const RoundState& state);

  Estimate At(int32_t group, size_t measure) const;
  // Whether all values meet the error budget. At the latest, they do when they are exact.
  bool budget_met() const;
  // Whether all rows have been read. Sums are then exact up to the rounding of doubles.
  bool is_exact() const;
  // By stratum, in the rounds that have ended.
  const std::vector<uint64_t>& rows_read() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace circa::estimator
