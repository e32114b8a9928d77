#include "runtime/seek/seek_work.h"

#include <algorithm>

namespace circa {
namespace {

// The first segment stands for the table.
double BytesPerTile(const Table& table, int column) {
  const Segment& segment = *table.segments[0];
  const ColumnChunk& chunk = segment.columns[column];
  return static_cast<double>(chunk.encoding == Encoding::kText
                                 ? segment.TextBytes(column, 0)
                                 : chunk.codes.width * kTileBlocks * kBlockBytes);
}

bool IsPlainText(const Table& table, int column) {
  return table.segments[0]->columns[column].encoding == Encoding::kText;
}

bool MayHold(const Segment& segment, int column, const Vector& values, size_t i) {
  const ColumnChunk& chunk = segment.columns[column];
  if (chunk.encoding == Encoding::kText) return true;
  if (chunk.min.is_null() || values.IsNull(i)) return false;
  if (IsReal(values.type))
    return !SqlLess(values.reals[i], chunk.min.real()) &&
           !SqlLess(chunk.max.real(), values.reals[i]);
  if (!IsText(values.type))
    return chunk.min.integer() <= values.IntegerAt(i) && values.IntegerAt(i) <= chunk.max.integer();
  segment.TouchDictionary(column);
  // Its offsets stand for its strings.
  const Dictionary& dictionary = chunk.dictionary;
  return std::ranges::binary_search(
      std::span(dictionary.offsets, dictionary.size), values.texts[i], {},
      [&](const uint32_t& offset) { return dictionary[&offset - dictionary.offsets]; });
}

}  // namespace

double RowsInReach(const Table& table, const RelationAccess& access) {
  constexpr size_t kMostTried = 16;
  const int column = access.probes[0].declaration->columns[0];
  const Vector& values = *access.probes[0].parts[0].constants;
  if (access.probes.size() > 1 || values.size > kMostTried ||
      values.type != table.fields[column].type)
    return static_cast<double>(table.rows);
  double rows = 0;
  for (const auto& segment : table.segments) {
    bool is_reached = false;
    for (size_t i = 0; i < values.size && !is_reached; ++i)
      is_reached = MayHold(*segment, column, values, i);
    rows += is_reached ? segment->rows : 0;
  }
  return rows;
}

Work ProbeWork(double keys) {
  Work work;
  work[Step::kHash] = 40 * keys;  // each misses the caches, and its matches are sorted
  return work;
}

Work FetchWork(const Table& table, std::span<const int> columns, double rows) {
  Work work;
  if (rows == 0) return work;
  const double all_tiles = static_cast<double>(table.rows) / kTileRows + 1;
  const double tiles = std::min(rows, all_tiles);
  for (const int column : columns) {
    const double bytes = BytesPerTile(table, column);
    work[Step::kTile] += 4 * tiles;
    if (IsPlainText(table, column)) {
      work[Step::kTextByte] += tiles * bytes;
    } else {
      work[Step::kMainByte] += std::min(rows / kTileBlocks, all_tiles) * bytes;
    }
  }
  return work;
}

Work RebuildWork(size_t columns, double rows) {
  Work work;
  work[Step::kRound] = 3 + static_cast<double>(columns);
  work[Step::kEvaluation] = rows * (24 + 4 * static_cast<double>(columns));
  return work;
}

Work SearchWork(const BoundQuery& query, const BoundedPlan& plan, double rows) {
  constexpr size_t kMostCompared = 16;  // a longer list is looked up for each decoded value
  Work work;
  for (const RelationAccess& access : plan.accesses) {
    const Table& table = *query.relations[access.relation].table;
    // Compiling visits every segment.
    work[Step::kPiece] += static_cast<double>(table.segments.size()) / 2;
    if (query.relations.size() > 1) {
      work[Step::kGather] += 2 * static_cast<double>(table.rows);
      work[Step::kRound] += 8;
    }
    if (access.probes.empty() || access.probes[0].parts[0].constants == nullptr || table.rows == 0)
      continue;
    const int column = access.probes[0].declaration->columns[0];
    const size_t values = access.probes[0].parts[0].constants->size;
    const double tiles = std::min(rows, RowsInReach(table, access)) / kTileRows;
    const double bytes = tiles * BytesPerTile(table, column);
    work[Step::kTile] += tiles;
    work[IsPlainText(table, column) ? Step::kTextByte : Step::kMainByte] += bytes;
    if (values > kMostCompared) {
      work[Step::kHash] += tiles * kTileRows;
    } else {
      work[Step::kPlane] += bytes / kBlockBytes * static_cast<double>(values);
    }
  }
  return work;
}

}  // namespace circa
