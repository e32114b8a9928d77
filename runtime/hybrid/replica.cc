#include "runtime/hybrid/replica.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/coroutine.h"
#include "base/types.h"
#include "circa/error.h"
#include "planner/source.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

int FindColumn(const Table& table, const std::string& name) {
  const auto found = std::ranges::find_if(
      table.fields, [&](const Field& field) { return SameName(field.name, name); });
  if (found != table.fields.end()) return static_cast<int>(found - table.fields.begin());
  std::vector<std::string_view> names;
  for (const Field& field : table.fields) names.push_back(field.name);
  throw Error(fmt::format("cannot place {}: the table {} has no such column{}", Cite(name),
                          Cite(table.name), Suggestion(name, names)));
}

const Placement& Checked(const Placement& placement) {
  CheckPlacement(placement);
  return placement;
}

double Ratio(double precise, double hybrid) { return precise == hybrid ? 1 : precise / hybrid; }

}  // namespace

void CheckPlacement(const Placement& placement) {
  if (placement.device == nullptr)
    throw Error("a placement needs a device. Make one with MakeDevice");
  const auto [queries, seconds] = placement.workload;
  if (!(queries >= 1e-6 && queries <= 1e15))
    throw Error(fmt::format("queries_per_write is {}. It must be from 1e-06 to 1e+15", queries));
  if (!(seconds >= 0 && seconds <= 1e9))
    throw Error(fmt::format("seconds_per_query is {}. It must be from 0 to 1e+09", seconds));
}

double PreciseBitsOf(const Table& table, int column) {
  double bits = 0;
  for (const auto& segment : table.segments)
    bits += static_cast<double>(segment->rows) * segment->columns[column].codes.width;
  return bits;
}

Replica::Replica(std::shared_ptr<const Table> table, Placement placement, const Replica* earlier)
    : table_(std::move(table)), placement_(std::move(placement)), prices_(Checked(placement_)) {
  for (const auto& [name, planes] : placement_.precise_planes) {
    const int column = FindColumn(*table_, name);
    const Type type = table_->fields[column].type;
    const auto refuse = [&, &cited = name](std::string_view cause) {
      throw Error(fmt::format("cannot place {}: {}", Cite(cited), cause));
    };
    if (!IsNumber(type))
      refuse(fmt::format("it is {}, and only numbers can be approximate", type.Name()));
    if (placement_.layout == WordLayout::kRaw && PhysicalOf(type) == Physical::kInt128)
      refuse(fmt::format(
          "it is {}, and raw words hold only what fits a BIGINT or a DOUBLE. Use planes",
          type.Name()));
    if (planes < 0 || planes > 128)
      refuse(fmt::format("it is to keep {} planes precise. That must be from 0 to 128", planes));
    if (std::ranges::count(columns_, column, &Column::original) > 0) refuse("it is named twice");
    columns_.push_back({column, static_cast<int>(table_->fields.size() + columns_.size()), planes});
  }
  if (earlier == nullptr) return;
  const std::scoped_lock lock(earlier->mutex_);
  for (const auto& segment : table_->segments) {
    if (const auto found = earlier->simulated_.find(segment.get());
        found != earlier->simulated_.end())
      simulated_.insert(*found);
  }
}

Replica::Shadow::Shadow(const Replica& replica)
    : columns_(replica.columns_.size()), drops_(replica.placement_.drops) {
  const Unpaused unpaused;  // other queries wait for it
  const Table& original = replica.table();
  chunks_.resize(original.segments.size() * columns_);
  // Only this constructor changes what is simulated, so it may read that without the lock.
  ForEachInParallel(chunks_.size(), [&](size_t i) {
    const Column& column = replica.columns_[i % columns_];
    const auto known = replica.simulated_.find(original.segments[i / columns_].get());
    chunks_[i] = known != replica.simulated_.end()
                     ? known->second.chunks[i % columns_]
                     : std::make_shared<const SimulatedChunk>(SimulateChunk(
                           original, i / columns_, column.original, column.precise_planes,
                           replica.placement_, replica.prices_.precise_device()));
  });
  auto table = std::make_shared<Table>();
  table->name = original.name;
  table->fields = original.fields;
  table->rows = original.rows;
  for (const Column& column : replica.columns_)
    table->fields.push_back(original.fields[column.original]);
  const std::scoped_lock lock(replica.mutex_);
  for (size_t i = 0; i < original.segments.size(); ++i) {
    auto segment = std::make_shared<Segment>(*original.segments[i]);
    const auto own = std::span(chunks_).subspan(i * columns_, columns_);
    for (const auto& simulated : own) segment->columns.push_back(simulated->chunk);
    table->segments.push_back(std::move(segment));
    replica.simulated_[original.segments[i].get()] = {original.segments[i],
                                                      {own.begin(), own.end()}};
  }
  table_ = std::move(table);
}

StoredBits Replica::Shadow::BitsOf(size_t column) const {
  StoredBits bits;
  for (size_t i = 0; i < table_->segments.size(); ++i)
    bits += At(i, column).split.Of(table_->segments[i]->rows, drops_);
  return bits;
}

PlacementReport Replica::Report() const {
  const Shadow& simulated = shadow();
  const auto rows = static_cast<double>(std::max<uint64_t>(table_->rows, 1));
  PlacementReport report;
  StoredBits hybrid;
  double low = 0;
  double low_seconds = 0;  // in precise memory

  for (size_t c = 0; c < columns_.size(); ++c) {
    PlacementReport::Column& column =
        report.columns.emplace_back(table_->fields[columns_[c].original].name);
    for (size_t i = 0; i < table_->segments.size(); ++i) {
      const SimulatedChunk& chunk = simulated.At(i, c);
      column.planes += chunk.split.bits * (table_->segments[i]->rows / rows);
      column.low_planes += chunk.split.low_bits * (table_->segments[i]->rows / rows);
      low += static_cast<double>(chunk.split.low_bits) * table_->segments[i]->rows;
      low_seconds += chunk.precise_seconds;
      report.usage += chunk.usage;
    }
    hybrid += simulated.BitsOf(c);
  }
  if (hybrid.approximate > 0) report.lifetime = placement_.device->rates().lifetime;
  // The time of a write depends on the data, so the low planes count with their real contents.
  const double top_seconds = prices_.WriteSeconds({hybrid.precise});
  report.low_speedup = Ratio(low_seconds, report.usage.write_seconds);
  report.column_speedup =
      Ratio(top_seconds + low_seconds, top_seconds + report.usage.write_seconds);
  const StoredBits precise{hybrid.precise + low};

  report.energy_saving = 1 - 1 / Ratio(prices_.Of(precise, rows).Of(rows).joules,
                                       prices_.Of(hybrid, rows).Of(rows).joules);
  return report;
}

}  // namespace circa
