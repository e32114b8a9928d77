// Groups a weighted sample, and turns each group's units into estimates.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/random.h"
#include "circa/error.h"
#include "circa/samplers.h"
#include "runtime/aggregate/group_index.h"
#include "runtime/samplers/numbers.h"
#include "runtime/samplers/row_keys.h"
#include "runtime/samplers/streams.h"
#include "stats/critical_value.h"
#include "stats/horvitz_thompson.h"

namespace circa {
namespace samplers {
namespace {

using Function = SampleAggregate::Function;
using TileIds = std::array<int64_t, kImportRows>;

Schema Project(const Schema& schema, std::span<const std::string> names) {
  Schema projected{"+s"};
  for (const std::string& name : names)
    projected.children.push_back(schema.children[schema.Find(name)]);
  return projected;
}

class Estimator {
 public:
  Estimator(const Schema& schema, const SampleQuery& query)
      : query_(query),
        output_(Project(schema, query.group_by)),
        first_rows_(output_),
        group_keys_(schema, query.group_by),
        universe_keys_(schema, query.universe) {
    for (const std::string& name : query.group_by) key_columns_.push_back(schema.Find(name));
    for (const std::string& name : query.weights) weights_.push_back(NumberReader(schema, name));
    for (const auto& [name, function, column] : query.aggregates) {
      std::optional<ColumnReader>& reader = measures_.emplace_back().reader;
      if (function != Function::kCount) {
        reader = NumberReader(schema, column);
      } else if (!column.empty()) {
        reader.emplace(schema, column);
      }
      for (const char* suffix : {"", "_se", "_lo", "_hi"}) output_.AddDoubles(name + suffix, true);
    }
    are_complete_ = !query.universe.empty() && std::ranges::all_of(query.universe, [&](auto& key) {
      return std::ranges::count(query.group_by, key) > 0;
    });
  }

  void Add(const SharedBatch& batch) {
    new_groups_.clear();
    for (size_t first = 0; std::cmp_less(first, batch->length); first += kImportRows) {
      AddTile(*batch, first, std::min<size_t>(kImportRows, batch->length - first));
    }
    first_rows_.Add(ProjectBatch(batch, key_columns_), new_groups_);
  }

  void Export(ArrowArrayStream& out) {
    Pieces pieces = first_rows_.Take();
    // Without keys there is one group, even of no rows.
    if (key_columns_.empty()) pieces = {std::make_shared<Array>(Array{1, 0, {{}}})};
    for (size_t i = 0; i < measures_.size(); ++i) {
      Measure& measure = measures_[i];
      measure.groups.resize(key_columns_.empty() ? 1 : groups_.size());
      for (size_t unit = 0; unit < units_.size(); ++unit) {
        const auto [count, sum] = measure.units[unit];
        if (count > 0) measure.groups[units_[unit].group].Add(units_[unit].weight, count, sum);
      }
      AttachEstimates(query_.aggregates[i].function, measure.groups, pieces);
    }
    output_.SetMetadata(
        {{{"guarantee", "asymptotic"}, {"confidence", fmt::format("{}", query_.confidence)}}});
    ExportPieces(std::move(output_), std::move(pieces), out);
  }

 private:
  // The rows of one key of a universe sample in one group.
  struct Unit {
    int64_t group;
    double weight;
  };
  struct Measure {
    std::optional<ColumnReader> reader;
    std::vector<std::pair<double, double>> units;  // count and sum
    std::vector<HorvitzThompson> groups;
  };

  void ReadWeights(const ArrowArray& batch, size_t first, size_t count) {
    weight_.assign(count, 0);
    for (ColumnReader& reader : weights_) {
      ForEachNumber(reader.Read(batch, first, count), [&](size_t i, double weight) {
        if (!(weight <= weight_[i]) && !std::isnan(weight_[i])) weight_[i] = weight;
      });
    }
    for (double& weight : weight_) {
      if (!(weight >= 1 && std::isfinite(weight))) {
        throw Error(
            fmt::format("cannot estimate from the weights \"{}\": one is NULL, infinite or "
                        "below 1. Name the column that the sampler added",
                        query_.weights[0]));
      }
      if (are_complete_) weight = 1;
    }
    if (query_.reservoir_rows == 0) return;
    if (rows_ == 0) only_weight_ = weight_[0];
    rows_ += count;
    if (rows_ > query_.reservoir_rows ||
        std::cmp_less(std::ranges::count(weight_, only_weight_), count)) {
      throw Error(
          fmt::format("cannot estimate from one reservoir of {} rows: the sample has more, or "
                      "several weights. Merge its parts, or leave its size out",
                      query_.reservoir_rows));
    }
  }

  void FindUnits(const int64_t* keys, const TileIds& groups, size_t count, TileIds& units) {
    TileIds pairs;
    for (size_t i = 0; i < count; ++i)
      pairs[i] = static_cast<int64_t>(RandomAt(groups[i], keys[i]));
    unit_index_.Find(pairs.data(), count, units.data());
    for (size_t i = 0; i < count; ++i) {
      if (std::cmp_equal(units[i], units_.size())) units_.push_back({groups[i], weight_[i]});
      if (units_[units[i]].weight != weight_[i]) {
        throw Error(
            fmt::format("cannot estimate from a universe sample on \"{}\": rows of one key "
                        "have different weights. Name the keys that it was sampled on",
                        query_.universe[0]));
      }
    }
  }

  void AddTile(const ArrowArray& batch, size_t first, size_t count) {
    ReadWeights(batch, first, count);
    TileIds groups;
    auto known = static_cast<int64_t>(groups_.size());
    groups_.Find(group_keys_.Read(batch, first, count), count, groups.data());
    for (size_t i = 0; i < count; ++i) {
      if (groups[i] < known) continue;
      new_groups_.push_back(static_cast<int64_t>(first + i));
      ++known;
    }
    TileIds units;
    const bool by_key = !query_.universe.empty();
    if (by_key) FindUnits(universe_keys_.Read(batch, first, count), groups, count, units);
    for (Measure& measure : measures_) {
      measure.groups.resize(groups_.size());
      measure.units.resize(units_.size());
      const auto add = [&](size_t i, double value) {
        if (!by_key) return measure.groups[groups[i]].Add(weight_[i], 1, value);
        measure.units[units[i]].first += 1;
        measure.units[units[i]].second += value;
      };
      if (measure.reader) ForEachNumber(measure.reader->Read(batch, first, count), add);
      for (size_t i = 0; !measure.reader && i < count; ++i) add(i, 0);
    }
  }

  void AttachEstimates(Function function, std::span<const HorvitzThompson> groups,
                       const Pieces& pieces) const {
    const double z = NormalCriticalValue(1 - query_.confidence);
    const bool counts = function == Function::kCount;
    const auto estimate = counts                       ? &HorvitzThompson::Count
                          : function == Function::kSum ? &HorvitzThompson::Sum
                                                       : &HorvitzThompson::Mean;
    std::array<std::vector<double>, 4> columns;
    std::vector<uint8_t> valid;
    for (const HorvitzThompson& group : groups) {
      const auto [value, variance] = (group.*estimate)(query_.reservoir_rows);
      const double error = are_complete_ ? 0 : std::sqrt(variance);
      columns[0].push_back(value);
      columns[1].push_back(error);
      columns[2].push_back(std::max(value - z * error, counts ? group.seen() : -HUGE_VAL));
      columns[3].push_back(value + z * error);
      valid.push_back(counts || group.seen() > 0 ? 1 : 0);
    }
    for (const auto& column : columns) AttachDoubles(pieces, column, valid);
  }

  const SampleQuery& query_;
  Schema output_;
  Collector first_rows_;  // the keys of each group
  std::vector<size_t> key_columns_;
  RowKeys group_keys_;
  RowKeys universe_keys_;
  std::vector<ColumnReader> weights_;
  bool are_complete_ = false;

  GroupIndex groups_{0};
  GroupIndex unit_index_{0};
  std::vector<Unit> units_;
  std::vector<Measure> measures_;
  uint64_t rows_ = 0;  // these two only of a reservoir
  double only_weight_ = 0;
  std::vector<double> weight_;       // of each row of the tile
  std::vector<int64_t> new_groups_;  // their first rows in the batch
};

void CheckQuery(const SampleQuery& query) {
  CheckConfidence(query.confidence);
  if (query.aggregates.empty()) throw Error("there is nothing to estimate. Name an aggregate");
  if (query.weights.empty()) throw Error("cannot estimate without weights. Name their column");
  if (query.weights.size() > 1 && query.universe.empty()) {
    throw Error(
        "cannot estimate from several weights: errors are known only for joins of "
        "universe samples. Name their keys, or sample one side alone");
  }
  if (query.reservoir_rows > 0 && !query.universe.empty()) {
    throw Error("a sample is either a reservoir or a universe sample. Describe it as one of them");
  }
}

}  // namespace
}  // namespace samplers

void EstimateFromSample(ArrowArrayStream* sample, const SampleQuery& query, ArrowArrayStream* out) {
  samplers::InputStream stream(sample);
  samplers::CheckQuery(query);
  const samplers::Schema schema = stream.ReadSchema();
  const samplers::Collector checker(schema);
  samplers::Estimator estimator(schema, query);
  while (const samplers::SharedBatch batch = stream.Next()) {
    checker.Check(*batch);
    estimator.Add(batch);
  }
  estimator.Export(*out);
}

}  // namespace circa
