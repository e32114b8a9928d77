#include "runtime/seek/rare_values.h"

#include <algorithm>
#include <set>

#include "base/paced.h"
#include "expression/evaluate.h"
#include "expression/node.h"
#include "expression/rewrite.h"
#include "planner/source.h"
#include "runtime/find_rows.h"
#include "runtime/seek/seek_index.h"
#include "runtime/workers.h"
#include "storage/segment_image.h"
#include "storage/table_builder.h"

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

// Those that hold enough rows to be common, the most frequent first.
std::vector<Frequency> FrequentValues(const SeekIndex& index) {
  const Table& table = index.table();
  // A value that has its share of the table has that share of some layer.
  std::vector<RowId> examples;
  uint64_t nulls = table.rows;
  for (const auto& layer : index.layers()) {
    const KeyIndex& keys = layer->keys();
    nulls -= keys.places();
    PacedFor(keys.entries(), [&](uint32_t entry) {
      if (keys.RowsOf(entry) * kCommonDivisor >= layer->rows())
        examples.push_back(layer->RowAt(keys.FirstPlace(entry)));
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

ExpressionPtr IsAmong(const ExpressionPtr& input, std::span<const Frequency> frequencies) {
  std::vector<ExpressionPtr> items = {input};
  for (const Frequency& frequency : frequencies) {
    if (!frequency.value.is_null()) items.push_back(MakeConstant(frequency.value));
  }
  ExpressionPtr is_null = MakeCall("is_null", {input}, {});
  if (items.size() == 1) return is_null;
  const bool has_null = items.size() == frequencies.size();
  const ExpressionPtr is_listed = MakeCall("in", std::move(items), {});
  return has_null ? MakeCall("or", {is_null, is_listed}, {})
                  : AllOf({MakeCall("not", {is_null}, {}), is_listed});
}

}  // namespace

struct RareValues::Copy {
  // A few runs at a time, so that their decoded values are no more than those of one.
  Copy(const Table& whole, const ExpressionPtr& is_common, DerivedCache& cache) {
    BoundQuery query{.filter = MakeCall("not", {is_common}, {})};
    for (ExpressionPtr& input : ColumnInputs(whole, RowReader::AllColumns(whole)))
      query.outputs.push_back({"", std::move(input)});
    SelectionPlan plan(query, whole);
    const std::vector<Piece> pieces = std::exchange(plan.scanned, {});
    table.fields = whole.fields;
    uint64_t rows = 0;
    for (size_t i = 0; i < pieces.size(); ++i) {
      plan.scanned.push_back(pieces[i]);
      rows += RowsIn(whole, pieces[i]);
      if (i + 1 < pieces.size() && (rows < (kRareDivisor - 1) * kSegmentRows ||
                                    whole.segments[pieces[i + 1].segment]->is_head))
        continue;
      RowFinder finder(plan);
      Add(SelectRows(plan, finder, kInfinity), whole.segments[pieces[i].segment]->id);
      lease = {};
      lease =
          cache.Reserve(static_cast<double>(bytes), "the rare values of table " + Cite(whole.name));
      plan.scanned.clear();
      rows = 0;
    }
  }

  void Add(const Answer& found, uint64_t seed) {
    std::vector<const Vector*> columns;
    for (const Vector& column : found.columns) columns.push_back(&column);
    const std::shared_ptr<Table> part = TableOf(table.fields, columns, found.rows, seed);
    for (const auto& segment : part->segments) {
      bytes += segment->image->size;
      table.segments.push_back(segment);
    }
    table.rows += found.rows;
  }

  Table table;
  uint64_t bytes = 0;
  Lease lease;
};

RareValues::RareValues(const SeekIndex& index) : index_(index) {
  const Table& table = index.table();
  if (index.columns().size() > 1 || table.rows < kFewestRows) return;
  const std::vector<Frequency> frequent = FrequentValues(index);
  // The split that reads least: all rare rows, and a sample that serves the smallest common value.
  double least_cost = kInfinity;
  uint64_t rest = table.rows;
  for (size_t i = 0; i < frequent.size(); ++i) {
    rest -= frequent[i].rows;
    const bool is_tied = i + 1 < frequent.size() && frequent[i + 1].rows == frequent[i].rows;
    const double cost = static_cast<double>(rest) + kSampledRows * static_cast<double>(table.rows) /
                                                        static_cast<double>(frequent[i].rows);
    if (i >= kMostCommon || is_tied || rest * kRareDivisor > table.rows || cost >= least_cost)
      continue;
    least_cost = cost;
    rows_ = rest;
    common_values_ = i + 1;
  }
  if (rows_ == 0) return;
  least_common_ = frequent[common_values_ - 1].rows;
  if (rest == 0) least_rare_ = frequent.back().rows;
  is_common_ =
      IsAmong(ColumnInputs(table, index.columns())[0], std::span(frequent).first(common_values_));
}

bool RareValues::AreRare(const Vector& values) const {
  const std::vector<const Vector*> inputs(index_.columns()[0] + 1, &values);
  const Vector flags = Evaluate(*is_common_, inputs, values.size);
  return std::ranges::count(flags.integers, 0) == std::ssize(flags.integers);
}

std::shared_ptr<const Table> RareValues::Rows(DerivedCache& cache, Workers& workers) const {
  std::unique_lock lock(mutex_);
  if (copy_ == nullptr) {
    lock.unlock();  // nobody waits where it cannot be interrupted
    std::shared_ptr<const Copy> copy;
    workers.Run(workers.count(),
                [&] { copy = std::make_shared<const Copy>(index_.table(), is_common_, cache); });
    lock.lock();
    copy_ = std::move(copy);
  }
  return {copy_, &copy_->table};
}

uint64_t RareValues::bytes() const {
  const std::scoped_lock lock(mutex_);
  return copy_ != nullptr ? copy_->bytes : 0;
}

}  // namespace circa
