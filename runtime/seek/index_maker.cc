#include "runtime/seek/index_maker.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "expression/build.h"
#include "planner/source.h"
#include "runtime/find_rows.h"
#include "runtime/join/derived_cache.h"
#include "runtime/seek/seek_index.h"
#include "storage/table_builder.h"
#include "storage/table_slice.h"

namespace circa {
namespace {

// A part of the rare rows ends with the run that takes it past this many of the table's rows.
constexpr uint64_t kPartRows = 3 * kSegmentRows / 2;

void StackLayers(StoredIndex& index, const Table& table, size_t kept, DerivedCache& cache) {
  std::vector<IndexLayer> layers;
  for (const StoredIndex::Layer& layer : index.layers) layers.emplace_back(layer.arrays);
  uint64_t rows = table.rows;
  while (!layers.empty() && layers.back().end() > kept) layers.pop_back();
  for (const IndexLayer& layer : layers) rows -= layer.rows();
  // Layers shrink geometrically, so they are few, and a row is indexed again only a few times.
  for (; !layers.empty() && layers.back().rows() < 2 * rows; layers.pop_back())
    rows += layers.back().rows();
  index.layers.resize(layers.size());
  for (const size_t end : {FirstUnsettled(table), table.segments.size()}) {
    if (end <= (layers.empty() ? 0 : layers.back().end())) continue;
    index.layers.push_back({IndexLayer::Make(table, index.columns, layers, end, cache)});
    layers.emplace_back(index.layers.back().arrays);
  }
}

std::vector<std::shared_ptr<const Segment>> CopyRows(const SelectionPlan& plan,
                                                     const Table& table) {
  RowFinder finder(plan);
  const Answer found = SelectRows(plan, finder, kInfinity);
  std::vector<const Vector*> columns;
  for (const Vector& column : found.columns) columns.push_back(&column);
  return TableOf(table.fields, columns, found.rows, table.segments[plan.scanned[0].segment]->id)
      ->segments;
}

// The `earlier` parts were made for the same common values.
std::vector<RareSplit::Part> CopyRareRows(const Table& table, const ExpressionPtr& is_common,
                                          std::span<const RareSplit::Part> earlier, size_t kept) {
  BoundQuery query{.filter = MakeCall("not", {is_common}, {})};
  for (ExpressionPtr& input : ColumnInputs(table, RowReader::AllColumns(table)))
    query.outputs.push_back({"", std::move(input)});
  SelectionPlan plan(query, table);
  const std::vector<Piece> pieces = std::exchange(plan.scanned, {});
  std::vector<RareSplit::Part> parts;
  bool is_known = true;
  for (auto next = pieces.begin(); next != pieces.end(); plan.scanned.clear()) {
    for (uint64_t rows = 0;
         next != pieces.end() && (rows < kPartRows || table.segments[next->segment]->is_head);
         ++next) {
      plan.scanned.push_back(*next);
      rows += table.segments[next->segment]->rows;
    }
    const size_t end = plan.scanned.back().segment + 1;
    is_known = is_known && end <= kept && parts.size() < earlier.size() &&
               earlier[parts.size()].end == end;
    parts.push_back(is_known ? earlier[parts.size()]
                             : RareSplit::Part{end, {}, CopyRows(plan, table)});
  }
  return parts;
}

}  // namespace

IndexMaker IndexMakerWithin(DerivedCache& cache) {
  return [&cache](StoredIndex& index, const std::shared_ptr<const Table>& table, size_t kept) {
    try {
      StackLayers(index, *table, kept, cache);
    } catch (const OverMemoryLimit&) {
      throw Error(
          fmt::format("cannot build an index of table {}: it does not fit the memory limit of {} "
                      "bytes. Raise memory_limit, or do without the index {}",
                      Cite(table->name), cache.limit(), Cite(index.name)));
    }
    RareSplit earlier = std::exchange(index.split, {});
    RareSplit& split = index.split = ChooseSplit(SeekIndex(table, index));
    if (split.rows == 0) return;
    if (!std::ranges::is_permutation(split.common, earlier.common)) earlier.parts.clear();
    split.parts =
        CopyRareRows(*table, IsAmong(*table, index.columns[0], split.common), earlier.parts, kept);
  };
}

}  // namespace circa
