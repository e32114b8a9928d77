#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "planner/cost/work.h"
#include "runtime/seek/bounded_plan.h"

namespace circa {

// For each relation, the columns of its table that the query reads, ascending.
std::vector<std::vector<int>> ColumnsRead(BoundQuery query);

// One run of a bounded plan: finds each relation's rows, and puts them in the place of its table.
class Seeker {
 public:
  // All must outlive it. `columns` are as ColumnsRead gives them.
  Seeker(const BoundQuery& query, const BoundedPlan& plan,
         const std::vector<std::vector<int>>& columns, Workers& workers);

  // Counts the rows, and fetches only those that lead to others. It asks `may_go_on()` whenever the
  // figures below have grown, before it does that work, and gives up if it may not.
  bool Locate(const std::function<bool()>& may_go_on);
  // After Locate has succeeded: a query with the same answer, on small tables.
  BoundQuery Shrink();

  // Of the whole seek, as far as it is known.
  double rows() const { return rows_; }
  const Work& work() const { return work_; }
  // The part of that which decodes the rows, as a scan would have to.
  const Work& fetching() const { return fetching_; }
  // What it has done.
  const Work& spent() const { return spent_; }
  uint64_t bytes_read() const { return bytes_read_; }
  int threads() const { return threads_; }

 private:
  struct Found {
    bool is_whole = false;
    std::vector<std::vector<SeekIndex::Match>> matches;  // by probe
    size_t rows = 0;
    std::vector<Vector> columns;  // once they are fetched
  };

  size_t CountKeys(const IndexProbe& probe, size_t limit) const;
  std::vector<Vector> KeysFor(const IndexProbe& probe, size_t count) const;
  std::vector<RowId> RowsOf(const RelationAccess& access) const;
  void Fetch(const RelationAccess& access);
  void Screen(const RelationAccess& access);
  void OnThreads(size_t rows, const std::function<void()>& work);

  const BoundQuery& query_;
  const BoundedPlan& plan_;
  const std::vector<std::vector<int>>& columns_;
  Workers& workers_;
  std::vector<Found> found_;  // by relation
  double rows_ = 0;
  Work work_;
  Work fetching_;
  Work spent_;
  uint64_t bytes_read_ = 0;
  int threads_ = 1;
};

}  // namespace circa
