// Turns an Arrow batch into the spans that a round state takes.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "circa/estimator.h"
#include "runtime/samplers/numbers.h"
#include "storage/arrow_checks.h"

namespace circa::estimator {
namespace {

using samplers::ColumnReader;

// Calls visit(row, number) for each row that is not NULL.
template <typename Visit>
void ReadColumn(ColumnReader reader, const ArrowArray& batch, const Visit& visit) {
  if (batch.length > 0 && !MatchesColumn(reader.column(), batch, *batch.children[reader.index()])) {
    throw Error(fmt::format(
        "cannot add column \"{}\": its array does not match the schema. Pass the batch's own",
        reader.column().field.name));
  }
  for (size_t first = 0, rows = batch.length; first < rows; first += kImportRows) {
    samplers::ForEachNumber(reader.Read(batch, first, std::min(kImportRows, rows - first)),
                            [&](size_t row, double number) { visit(first + row, number); });
  }
}

}  // namespace

void RoundState::Add(Place place, const ArrowSchema& schema, const ArrowArray& batch,
                     const Columns& columns) {
  const auto table = samplers::Schema::OfBatch(schema);
  if (batch.release == nullptr || batch.length < 0 || batch.n_children != schema.n_children)
    throw Error(
        "cannot add the batch: it is released, or does not match the schema. Pass a live batch "
        "with its own schema");
  Rows rows{static_cast<size_t>(batch.length)};
  std::vector<int32_t> groups;
  if (!columns.group.empty()) {
    groups.assign(rows.count, kNoGroup);
    ReadColumn(samplers::NumberReader(table, columns.group), batch, [&](size_t row, double group) {
      if (!(group >= kNoGroup && group < groups_) || group != std::floor(group)) {
        throw Error(fmt::format(
            "cannot group by column \"{}\": it holds {}. Number the groups from 0 to {}",
            columns.group, group, groups_ - 1));
      }
      groups[row] = static_cast<int32_t>(group);
    });
  }
  rows.groups = groups;
  std::vector<std::vector<double>> values(columns.values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string& name = columns.values[i];
    const bool counts = i < measures_.size() && measures_[i] == Measure::kCount;
    if (!counts || !name.empty()) {
      values[i].assign(rows.count, std::numeric_limits<double>::quiet_NaN());
      ReadColumn(counts ? ColumnReader(table, name) : samplers::NumberReader(table, name), batch,
                 [&](size_t row, double value) {
                   if (!counts && std::isnan(value))
                     throw Error(fmt::format(
                         "cannot add up column \"{}\": it holds NaN. Make that NULL", name));
                   values[i][row] = counts ? 1 : value;
                 });
    }
    rows.values.emplace_back(values[i]);
  }
  Add(place, rows);
}

}  // namespace circa::estimator
