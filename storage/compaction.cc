#include "storage/compaction.h"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "storage/decode_column.h"
#include "storage/segment_image.h"

namespace circa {
namespace {

// A body and its head, if it has one.
using RunSegments = std::span<const std::shared_ptr<const Segment>>;

// Decodes the row at each position of a segment to row places[position] of `out`.
void Scatter(const Table& run, size_t segment, int column, std::span<const uint32_t> places,
             Vector& out) {
  TextArena& arena = out.NewArena();
  Vector decoded(out.type, kTileRows + kDecodeSlack);
  Tile tile(run);
  tile.ForEach({segment, 0, run.segments[segment]->blocks()}, [&] {
    decoded.Reset(out.type, tile.rows());
    DecodeColumn(tile, column, {.count = tile.rows()}, decoded);
    VisitPhysical(out.type, [&]<typename T>(T) {
      for (size_t i = 0; i < decoded.size; ++i) {
        const uint32_t row = places[tile.first_row() + i];
        T& value = out.values<T>()[row] = decoded.values<T>()[i];
        if constexpr (std::is_same_v<T, std::string_view>) {
          char* padded = arena.Allocate(std::max(value.size(), StringPool::kPadding));
          value = {padded, value.copy(padded, value.size())};
        }
        if (decoded.IsNull(i)) out.SetNull(row);
      }
    });
  });
}

void Restage(RunSegments run, StagedRun& staged) {
  std::vector<std::vector<uint32_t>> places;
  size_t rows = 0;
  for (const auto& segment : run) {
    std::vector<uint32_t>& positions = places.emplace_back(segment->rows);
    std::iota(positions.begin(), positions.end(), 0);
    segment->ToInputOrder(positions);
    rows += segment->rows;
  }
  const Table table{.segments = {run.begin(), run.end()}};
  tbb::parallel_for(0, static_cast<int>(staged.columns.size()), [&](int column) {
    Vector values(staged.columns[column].field.type, rows);
    for (size_t i = 0; i < run.size(); ++i) Scatter(table, i, column, places[i], values);
    staged.columns[column].Append(values);
  });
  staged.text_bytes += run.front()->image->run_text_bytes;
}

}  // namespace

void CompactLastRuns(Segments& segments, RunTarget& target, size_t settled) {
  const size_t most_rows = MostRunRows(target.fields);
  // The share of a full run, by whichever limit is nearer. It is exact at 1.
  const auto fullness = [&](uint64_t rows, uint64_t text_bytes) {
    return std::max(static_cast<double>(rows) / static_cast<double>(most_rows),
                    static_cast<double>(text_bytes) / kRunTextBytes);
  };
  std::vector<RunSegments> runs;  // last first
  uint64_t rows = 0;
  uint64_t text_bytes = 0;
  size_t kept = segments.size();
  while (kept > settled) {
    const RunSegments run =
        std::span(segments).first(kept).last(segments[kept - 1]->is_head ? 2 : 1);
    const Segment& body = *run.front();
    const uint64_t run_rows = body.rows + body.image->head_rows;
    const uint64_t run_text_bytes = body.image->run_text_bytes;
    if (!runs.empty() && (fullness(run_rows, run_text_bytes) >= 2 * fullness(rows, text_bytes) ||
                          fullness(rows + run_rows, text_bytes + run_text_bytes) > 1)) {
      break;
    }
    runs.push_back(run);
    rows += run_rows;
    text_bytes += run_text_bytes;
    kept -= run.size();
  }
  if (runs.size() < 2) return;
  RunPipeline pipeline(target);
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) Restage(*run, pipeline.run());
  const Segments merged = pipeline.Finish();
  segments.resize(kept);
  segments.insert(segments.end(), merged.begin(), merged.end());
}

}  // namespace circa
