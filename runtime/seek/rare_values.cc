#include "runtime/seek/rare_values.h"

#include <algorithm>
#include <set>

#include "base/bounds.h"
#include "base/paced.h"
#include "expression/evaluate.h"
#include "expression/node.h"
#include "expression/rewrite.h"
#include "runtime/seek/seek_index.h"

namespace circa {
namespace {

// A smaller table is scanned in about the time that a second query takes to start.
constexpr uint64_t kFewestRows = 1 << 19;
// The rare values hold at most one row in this many, so reading them never costs much.
constexpr uint64_t kRareDivisor = 8;
constexpr size_t kMostCommon = 256;
// A common value holds at least one row in this many.
constexpr uint64_t kCommonDivisor = 4096;
// What a sample is taken to need of each group, in rows of an exact scan.
constexpr double kSampledRows = 1 << 17;

struct Frequency {
  Value value;
  uint64_t rows = 0;
};

// Those that hold enough rows to be common, the most frequent first. None if no few hold most rows.
std::vector<Frequency> FrequentValues(const SeekIndex& index) {
  const Table& table = index.table();
  // A value that has its share of the table has that share of some layer.
  std::vector<RowId> examples;
  uint64_t nulls = table.rows;
  for (const auto& layer : index.layers()) nulls -= layer.places();
  if (index.fan_out() * kMostCommon + nulls < table.rows / 2) return {};
  for (const auto& layer : index.layers()) {
    PacedFor(layer.keys().size(), [&](uint32_t entry) {
      const auto [place, rows] = layer.PlacesOf(entry);
      if (rows * kCommonDivisor >= layer.rows()) examples.push_back(layer.RowAt(place));
    });
  }
  const std::vector<Vector> values = index.reader().Fetch(index.columns(), examples).columns;
  std::vector<Frequency> frequencies(examples.size());
  std::set<std::pair<uint32_t, uint32_t>> counted;
  for (const SeekIndex::Match& match : index.Find(values)) {
    // All rows of a value go to the first of its examples.
    if (!counted.emplace(match.layer, match.first_place).second) continue;
    frequencies[match.key] = {values[0].At(match.key), frequencies[match.key].rows + match.rows};
  }
  frequencies.push_back({Value::Null(values[0].type), nulls});
  std::erase_if(frequencies,
                [&](const Frequency& one) { return one.rows * kCommonDivisor < table.rows; });
  std::ranges::sort(frequencies, std::greater<>(), &Frequency::rows);
  return frequencies;
}

}  // namespace

ExpressionPtr IsAmong(const Table& table, int column, std::span<const Value> values) {
  const ExpressionPtr input = MakeInput(column, table.fields[column].type);
  std::vector<ExpressionPtr> items = {input};
  for (const Value& value : values) {
    if (!value.is_null()) items.push_back(MakeConstant(value));
  }
  ExpressionPtr is_null = MakeCall("is_null", {input}, {});
  if (items.size() == 1) return is_null;
  const bool has_null = items.size() == values.size();
  const ExpressionPtr is_listed = MakeCall("in", std::move(items), {});
  return has_null ? MakeCall("or", {is_null, is_listed}, {})
                  : AllOf({MakeCall("not", {is_null}, {}), is_listed});
}

RareSplit ChooseSplit(const SeekIndex& index) {
  const Table& table = index.table();
  if (index.columns().size() > 1 || table.rows < kFewestRows) return {};
  const std::vector<Frequency> frequent = FrequentValues(index);
  // The split that reads least: all rare rows, and a sample that serves the smallest common value.
  double least_cost = kInfinity;
  RareSplit split;
  size_t count = 0;
  uint64_t rest = table.rows;
  for (size_t i = 0; i < frequent.size(); ++i) {
    rest -= frequent[i].rows;
    const bool is_tied = i + 1 < frequent.size() && frequent[i + 1].rows == frequent[i].rows;
    const double cost = static_cast<double>(rest) + kSampledRows * static_cast<double>(table.rows) /
                                                        static_cast<double>(frequent[i].rows);
    if (i >= kMostCommon || is_tied || rest * kRareDivisor > table.rows || cost >= least_cost)
      continue;
    least_cost = cost;
    split.rows = rest;
    count = i + 1;
  }
  if (split.rows == 0) return {};
  split.least_common = frequent[count - 1].rows;
  if (rest == 0) split.least_rare = frequent.back().rows;
  for (size_t i = 0; i < count; ++i) split.common.push_back(frequent[i].value);
  return split;
}

RareValues::RareValues(const Table& table, const StoredIndex& index)
    : column_(index.columns[0]), split_(index.split) {
  if (split_.rows == 0) return;
  is_common_ = IsAmong(table, column_, split_.common);
  table_ = std::make_shared<Table>("", table.fields);
  for (const RareSplit::Part& part : split_.parts)
    std::ranges::copy(part.segments, std::back_inserter(table_->segments));
  table_->rows = split_.rows;
}

bool RareValues::AreRare(const Vector& values) const {
  const std::vector<const Vector*> inputs(column_ + 1, &values);
  const Vector flags = Evaluate(*is_common_, inputs, values.size);
  return std::ranges::count(flags.integers, 0) == std::ssize(flags.integers);
}

}  // namespace circa
