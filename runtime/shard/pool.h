#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/shard/division.h"

namespace circa::shards {

// The groups that the shards' answers to a scan's part form. It refers to both.
class Pool {
 public:
  using Members = std::span<const uint32_t>;  // places among the rows

  Pool(const Scan& scan, const Rows& rows);

  size_t size() const { return groups_.size(); }
  Members members(size_t group) const { return groups_[group]; }
  // Of one of the part's aggregates.
  const Vector& Column(int part) const { return rows_.columns[scan_.query.keys.size() + part]; }

  // The keys and then the aggregates. Frequencies are taken from `parts`.
  std::vector<Vector> Values(std::span<const Rows> parts) const;
  std::vector<uint32_t> WithValue(Members rows, int part) const;
  // Of a variance's argument, in rows that have a value.
  Moments MomentsOf(Members rows, Source source) const;

 private:
  Int128 IntegerSum(Members rows, int part) const;
  double RealSum(Members rows, int part) const;
  Vector Extremes(bool is_max, int part) const;
  Vector ValuesOf(const Aggregate& aggregate, Source source) const;
  std::vector<size_t> GroupsOf(const Rows& frequencies) const;
  Vector DistinctCounts(const Aggregate& aggregate, const Rows& frequencies) const;
  Vector Quantiles(const Aggregate& aggregate, const Rows& frequencies) const;

  const Scan& scan_;
  const Rows& rows_;
  std::unordered_map<std::string, size_t> places_;  // by the bytes of the keys
  std::vector<std::vector<uint32_t>> groups_;
};

}  // namespace circa::shards
