#include "runtime/seek/rare_rows.h"

#include <algorithm>

#include "expression/build.h"
#include "planner/source.h"
#include "runtime/find_rows.h"
#include "runtime/seek/row_reader.h"
#include "runtime/workers.h"
#include "storage/segment_image.h"
#include "storage/table_builder.h"

namespace circa {
namespace {

using SegmentList = std::vector<std::shared_ptr<const Segment>>;

// A part ends with the run that takes it past this many of the table's rows.
constexpr uint64_t kPartRows = 3 * kSegmentRows / 2;

struct RarePart {
  // Of the rows that the plan selects, which scans just the `from` segments.
  RarePart(const SelectionPlan& plan, SegmentList from, DerivedCache& cache)
      : sources(std::move(from)) {
    const Table& whole = plan.program.table();
    RowFinder finder(plan);
    const Answer found = SelectRows(plan, finder, kInfinity);
    std::vector<const Vector*> columns;
    for (const Vector& column : found.columns) columns.push_back(&column);
    table = TableOf(whole.fields, columns, found.rows, sources[0]->id);
    double bytes = 0;
    for (const auto& segment : table->segments) bytes += static_cast<double>(segment->image->size);
    lease = cache.Reserve(bytes, "the rare values of an index of table " + Cite(whole.name));
  }

  SegmentList sources;
  std::shared_ptr<const Table> table;
  Lease lease;
};

}  // namespace

struct RareRows::Copy {
  Copy(const Table& whole, std::vector<Value> common_values, const ExpressionPtr& is_common,
       const Copy* earlier, DerivedCache& cache)
      : sources(whole.segments), common(std::move(common_values)) {
    if (earlier != nullptr && !std::ranges::is_permutation(common, earlier->common))
      earlier = nullptr;
    BoundQuery query{.filter = MakeCall("not", {is_common}, {})};
    for (ExpressionPtr& input : ColumnInputs(whole, RowReader::AllColumns(whole)))
      query.outputs.push_back({"", std::move(input)});
    SelectionPlan plan(query, whole);
    const std::vector<Piece> pieces = std::exchange(plan.scanned, {});
    table.fields = whole.fields;
    for (auto next = pieces.begin(); next != pieces.end(); plan.scanned.clear()) {
      SegmentList from;
      for (uint64_t rows = 0;
           next != pieces.end() && (rows < kPartRows || sources[next->segment]->is_head); ++next) {
        plan.scanned.push_back(*next);
        rows += from.emplace_back(sources[next->segment])->rows;
      }
      const bool is_known = earlier != nullptr && parts.size() < earlier->parts.size() &&
                            earlier->parts[parts.size()]->sources == from;
      parts.push_back(is_known ? earlier->parts[parts.size()]
                               : std::make_shared<const RarePart>(plan, from, cache));
      std::ranges::copy(parts.back()->table->segments, std::back_inserter(table.segments));
      table.rows += parts.back()->table->rows;
    }
  }

  SegmentList sources;
  std::vector<Value> common;
  std::vector<std::shared_ptr<const RarePart>> parts;
  Table table;
};

std::shared_ptr<const Table> RareRows::Of(const Table& table, const std::vector<Value>& common,
                                          const ExpressionPtr& is_common, DerivedCache& cache,
                                          Workers& workers) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Copy> copy = latest_;
  if (copy == nullptr || copy->sources != table.segments) {
    lock.unlock();  // nobody waits where it cannot be interrupted
    workers.Run(workers.count(), [&] {
      copy = std::make_shared<const Copy>(table, common, is_common, copy.get(), cache);
    });
    lock.lock();
    latest_ = copy;
  }
  return {copy, &copy->table};
}

uint64_t RareRows::bytes() const {
  const std::scoped_lock lock(mutex_);
  uint64_t bytes = 0;
  for (size_t i = 0; latest_ != nullptr && i < latest_->parts.size(); ++i)
    bytes += latest_->parts[i]->lease.bytes();
  return bytes;
}

}  // namespace circa
