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

// `kept` lists the input rows to take, in order, or is empty to take all.
void Restage(RunSegments run, StagedRun& staged, std::span<const uint32_t> kept = {}) {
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
    staged.columns[column].Append(kept.empty() ? values : values.Take(kept));
  });
  staged.text_bytes += run.front()->image->run_text_bytes;
}

// The input rows of the run, which starts at segment `first`, that stay. Nothing if all do.
std::optional<std::vector<uint32_t>> KeptRows(RunSegments run, size_t first,
                                              const RowPicker& pick) {
  const uint32_t rows = run[0]->rows + run[0]->image->head_rows;
  std::vector<std::vector<uint32_t>> picked;
  size_t count = 0;
  for (size_t i = 0; i < run.size(); ++i) count += picked.emplace_back(pick(first + i)).size();
  if (count == 0) return std::nullopt;
  std::vector<uint32_t> kept;
  if (count == rows) return kept;
  std::vector<bool> goes(rows);
  for (size_t i = 0; i < run.size(); ++i) {
    run[i]->ToInputOrder(picked[i]);
    for (const uint32_t row : picked[i]) goes[row] = true;
  }
  for (uint32_t row = 0; row < rows; ++row) {
    if (!goes[row]) kept.push_back(row);
  }
  return kept;
}

}  // namespace

std::optional<uint64_t> RemoveRows(Segments& segments, const RowPicker& pick, RunTarget& target) {
  std::optional<uint64_t> untouched;
  uint64_t rows_before = 0;
  std::optional<RunPipeline> pipeline;
  Segments left;  // with a null in the place of each new run
  for (size_t first = 0; first < segments.size();) {
    const SegmentImage& body = *segments[first]->image;
    const RunSegments run = std::span(segments).subspan(first, body.head_rows > 0 ? 2 : 1);
    const auto kept = KeptRows(run, first, pick);
    first += run.size();
    if (kept && !untouched) untouched = rows_before;
    rows_before += run[0]->rows + body.head_rows;
    if (!kept) left.insert(left.end(), run.begin(), run.end());
    if (!kept || kept->empty()) continue;
    if (!pipeline) pipeline.emplace(target);
    if (left.empty() || left.back() != nullptr ||
        pipeline->run().rows() + kept->size() > MostRunRows(target.fields) ||
        pipeline->run().text_bytes + body.run_text_bytes > kRunTextBytes) {
      pipeline->Cut();
      left.emplace_back();
    }
    Restage(run, pipeline->run(), *kept);
  }
  const Segments made = pipeline ? pipeline->Finish() : Segments();
  segments.clear();
  auto next = made.begin();
  for (const auto& segment : left) {
    segments.push_back(segment != nullptr ? segment : *next++);
    if (segment == nullptr && segments.back()->image->head_rows > 0) segments.push_back(*next++);
  }
  return untouched;
}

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
