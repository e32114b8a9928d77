#include "runtime/shard/pool.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "expression/quantile.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/aggregate/key_bytes.h"
#include "runtime/answer.h"
#include "runtime/estimate/stored_bounds.h"

namespace circa::shards {
namespace {

using enum AggregateFunction;

// For each row, bytes that are equal just if its leading columns are.
std::vector<std::string> KeysOf(const Rows& rows, size_t leading) {
  if (leading == 0) return std::vector<std::string>(rows.count);
  std::vector<const Vector*> columns;
  for (size_t i = 0; i < leading; ++i) columns.push_back(&rows.columns[i]);
  KeyWriter writer;
  const std::string_view* bytes = writer.Write(columns, rows.count);
  return {bytes, bytes + rows.count};
}

}  // namespace

Pool::Pool(const Scan& scan, const Rows& rows) : scan_(scan), rows_(rows) {
  uint32_t row = 0;
  for (std::string& key : KeysOf(rows, scan.query.keys.size())) {
    const auto [place, is_new] = places_.try_emplace(std::move(key), size());
    if (is_new) groups_.emplace_back();
    groups_[place->second].push_back(row++);
  }
}

std::vector<Vector> Pool::Values(std::span<const Rows> parts) const {
  const BoundQuery& query = scan_.query;
  std::vector<uint32_t> firsts;
  for (const Members rows : groups_) firsts.push_back(rows[0]);
  std::vector<Vector> inputs;
  for (size_t i = 0; i < query.keys.size(); ++i) inputs.push_back(rows_.columns[i].Take(firsts));
  for (size_t i = 0; i < query.aggregates.size(); ++i) {
    const Aggregate& aggregate = query.aggregates[i];
    const Source source = scan_.sources[i];
    if (!NeedsFrequencies(aggregate.function)) {
      inputs.push_back(ValuesOf(aggregate, source));
    } else if (IsQuantile(aggregate.function)) {
      inputs.push_back(Quantiles(aggregate, parts[source.value]));
    } else {
      inputs.push_back(DistinctCounts(aggregate, parts[source.value]));
    }
  }
  return inputs;
}

std::vector<size_t> Pool::GroupsOf(const Rows& frequencies) const {
  std::vector<size_t> groups;
  for (const std::string& key : KeysOf(frequencies, scan_.query.keys.size()))
    groups.push_back(places_.at(key));
  return groups;
}

Vector Pool::DistinctCounts(const Aggregate& aggregate, const Rows& frequencies) const {
  const size_t keys = scan_.query.keys.size();
  const std::vector<size_t> groups = GroupsOf(frequencies);
  const std::vector<std::string> pairs = KeysOf(frequencies, keys + 1);
  std::unordered_set<std::string_view> seen(pairs.size());
  Vector counts(aggregate.type, size());
  std::ranges::fill(counts.integers, 0);
  for (size_t row = 0; row < pairs.size(); ++row) {
    if (!frequencies.columns[keys].IsNull(row) && seen.insert(pairs[row]).second)
      ++counts.integers[groups[row]];
  }
  return counts;
}

Vector Pool::Quantiles(const Aggregate& aggregate, const Rows& frequencies) const {
  const size_t keys = scan_.query.keys.size();
  const Vector& values = frequencies.columns[keys];
  const Vector& counts = frequencies.columns[keys + 1];
  const std::vector<size_t> groups = GroupsOf(frequencies);
  const OrderKey ascending{aggregate.argument};
  std::vector<std::vector<uint32_t>> sorted(size());
  std::vector<uint64_t> totals(size());
  for (const uint32_t row : RowsInOrder({&ascending, 1}, {&values, 1}, values.size, values.size)) {
    if (values.IsNull(row)) continue;
    sorted[groups[row]].push_back(row);
    totals[groups[row]] += counts.integers[row];
  }
  // A group without values takes the NULL that follows the others.
  Vector choices = values;
  choices.Append(Vector::Repeat(Value::Null(values.type), 1));
  std::vector<uint32_t> lower(size(), static_cast<uint32_t>(values.size));
  std::vector<uint32_t> upper = lower;
  std::vector<double> weights(size());
  for (size_t group = 0; group < size(); ++group) {
    if (totals[group] == 0) continue;
    const QuantileRanks ranks = RanksOf(aggregate.function, aggregate.fraction, totals[group]);
    weights[group] = ranks.weight;
    uint64_t below = 0;
    for (const uint32_t row : sorted[group]) {
      if (below <= ranks.lower) lower[group] = row;
      if (below <= ranks.upper) upper[group] = row;
      below += counts.integers[row];
    }
  }
  return InterpolateQuantiles(choices.Take(lower), choices.Take(upper), weights, aggregate.type);
}

std::vector<uint32_t> Pool::WithValue(Members rows, int part) const {
  std::vector<uint32_t> kept(rows.begin(), rows.end());
  std::erase_if(kept, [&](uint32_t row) { return Column(part).IsNull(row); });
  return kept;
}

Int128 Pool::IntegerSum(Members rows, int part) const {
  const Vector& column = Column(part);
  const IntegerRange limits = RangeOfType(column.type);
  Int128 sum = 0;
  for (const uint32_t row : rows) {
    if (__builtin_add_overflow(sum, column.IntegerAt(row), &sum)) RefuseSum(column.type);
  }
  if (sum < limits.lo || sum > limits.hi) RefuseSum(column.type);
  return sum;
}

double Pool::RealSum(Members rows, int part) const {
  double sum = 0;
  for (const uint32_t row : rows) sum += Column(part).reals[row];
  return sum;
}

Moments Pool::MomentsOf(Members rows, Source source) const {
  Moments all;
  for (const uint32_t row : rows) {
    const double count = StoredAt(Column(source.count), row);
    all.Merge(
        {count, Column(source.mean).reals[row], {0, count * Column(source.value).reals[row]}});
  }
  return all;
}

Vector Pool::Extremes(bool is_max, int part) const {
  const Vector& column = Column(part);
  std::vector<uint32_t> best;
  VisitPhysical(column.type, [&]<typename T>(T) {
    const Buffer<T>& values = column.values<T>();
    for (const Members rows : groups_) {
      best.push_back(std::ranges::min(rows, [&](uint32_t a, uint32_t b) {
        if (column.IsNull(a) || column.IsNull(b)) return !column.IsNull(a);
        return is_max ? SqlLess(values[b], values[a]) : SqlLess(values[a], values[b]);
      }));
    }
  });
  return column.Take(best);
}

Vector Pool::ValuesOf(const Aggregate& aggregate, Source source) const {
  const AggregateFunction function = aggregate.function;
  if (function == kMin || function == kMax) return Extremes(function == kMax, source.value);
  Vector values = Vector::Repeat(Value::Null(aggregate.type), size());
  const bool is_real = IsReal(Column(source.value).type);
  for (size_t group = 0; group < size(); ++group) {
    const std::vector<uint32_t> rows = WithValue(groups_[group], source.value);
    if (rows.empty()) continue;
    if (function == kCount || function == kSum) {
      if (is_real) {
        values.reals[group] = RealSum(rows, source.value);
      } else {
        values.SetInteger(group, IntegerSum(rows, source.value));
      }
    } else if (function == kAvg) {
      const auto count = static_cast<uint64_t>(IntegerSum(rows, source.count));
      values.reals[group] = is_real ? RealSum(rows, source.value) / static_cast<double>(count)
                                    : IntegerAverage(IntegerSum(rows, source.value), count,
                                                     UnitsPerOne(aggregate.argument->type));
    } else {
      const Moments moments = MomentsOf(rows, source);
      const double divisor = moments.count - (IsSampleForm(function) ? 1 : 0);
      if (divisor <= 0) continue;
      const double variance = moments.Scatter() / divisor;
      values.reals[group] = IsDeviation(function) ? std::sqrt(variance) : variance;
    }
    values.valid[group] = 1;
  }
  return values;
}

}  // namespace circa::shards
