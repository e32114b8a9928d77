#include "storage/table_faults.h"

#include <algorithm>

namespace circa {
namespace {

bool AreColumns(std::span<const int> columns, const TableRecord& table) {
  return std::ranges::all_of(
      columns, [&](int column) { return column >= 0 && column < std::ssize(table.fields); });
}

bool IsSound(const StoredIndex& index, const TableRecord& table) {
  if (index.columns.empty() || !AreColumns(index.columns, table)) return false;
  const RareSplit& split = index.split;
  const auto suits = [&](const Value& value) {
    return value.type() == table.fields[index.columns[0]].type;
  };
  return split.rows == 0 || (split.rows <= table.rows && !split.common.empty() &&
                             std::ranges::all_of(split.common, suits));
}

bool IsSound(const SampleRecord& sample, const TableRecord& table) {
  uint64_t rest = table.rows;
  for (const SampleLayer& layer : sample.layers) {
    if (layer.rows > rest || !AreColumns(layer.absent, table) ||
        (!layer.biases.empty() && layer.biases.size() != layer.files.size()))
      return false;
    rest -= layer.rows;
  }
  return AreColumns(sample.columns, table) && sample.size.share >= 0 && sample.size.share <= 1 &&
         sample.size.error >= 0;
}

bool IsSound(const SynopsisRecord& synopsis, const TableRecord& table) {
  if (static_cast<size_t>(synopsis.kind) >= AllSummaryRules().size()) return false;
  const SummaryRules& rules = RulesOf(synopsis.kind);
  const bool is_cube = synopsis.kind == SummaryKind::kCube;
  return AreColumns(synopsis.columns, table) && AreColumns(synopsis.summed, table) &&
         synopsis.columns.size() <= rules.most_columns && synopsis.size >= rules.least_size &&
         synopsis.size <= rules.most_size &&
         std::ranges::is_sorted(synopsis.layers, {}, &SynopsisRecord::Layer::end) &&
         (is_cube ? synopsis.layers.empty() : !synopsis.columns.empty() && synopsis.files.empty());
}

uint64_t RowsOf(const Segments& segments) {
  uint64_t rows = 0;
  for (const auto& segment : segments) rows += segment->rows;
  return rows;
}

bool HasColumns(const Segment& segment, std::span<const Field> fields) {
  return std::ranges::equal(
      segment.columns, fields, {}, [](const ColumnChunk& chunk) { return chunk.min.type(); },
      &Field::type);
}

bool HasItsRows(const SampleLayer& layer, std::span<const Field> fields) {
  return RowsOf(layer.bins) == layer.rows && std::ranges::all_of(layer.bins, [&](const auto& bin) {
           return HasColumns(*bin, fields) && bin->image->head_rows == 0;
         });
}

}  // namespace

std::string_view RecordFault(const TableRecord& table) {
  const auto are_sound = [&](const auto& list) {
    return std::ranges::all_of(list, [&](const auto& one) { return IsSound(one, table); });
  };
  if (table.rows > table.files.size() * kSegmentRows) return "a table has too few files";
  if (!are_sound(table.indexes)) return "an index does not suit its table";
  if (!are_sound(table.samples)) return "a sample does not suit its table";
  if (!are_sound(table.synopses)) return "a synopsis does not suit its table";
  return {};
}

std::string_view OpenedFault(const TableRecord& table, const Segments& segments) {
  if (!AreRunsOf(segments, table.fields) || RowsOf(segments) != table.rows)
    return "a table's files do not have its rows and columns";
  for (const StoredIndex& index : table.indexes) {
    for (const RareSplit::Part& part : index.split.parts) {
      if (!AreRunsOf(part.segments, table.fields)) return "an index's files have other columns";
    }
  }
  for (const SampleRecord& sample : table.samples) {
    for (const SampleLayer& layer : sample.layers) {
      if (!HasItsRows(layer, table.fields))
        return "a sample's files do not have its rows and columns";
    }
  }
  return {};
}

bool AreRunsOf(const Segments& segments, std::span<const Field> fields) {
  uint32_t head_rows = 0;  // that the last segment announced
  for (const auto& segment : segments) {
    const uint32_t announced = segment->is_head ? 0 : segment->image->head_rows;
    if (!HasColumns(*segment, fields) || segment->omitted > 0 ||
        uint64_t{segment->rows} + announced > kSegmentRows ||
        head_rows != (segment->is_head ? segment->rows : 0))
      return false;
    head_rows = announced;
  }
  return head_rows == 0;
}

}  // namespace circa
