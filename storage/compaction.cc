#include "storage/compaction.h"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

#include "storage/segment_image.h"
#include "storage/unshuffled_column.h"

namespace circa {
namespace {

// A body and its head, if it has one.
using RunSegments = std::span<const std::shared_ptr<const Segment>>;

uint32_t RowsOf(RunSegments run) { return run[0]->rows + run[0]->image->head_rows; }

std::vector<uint32_t> FirstRows(size_t count) {
  std::vector<uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// `kept` lists the input rows to take, in order.
void Restage(RunSegments run, StagedRun& staged, std::span<const uint32_t> kept) {
  std::vector<std::vector<uint32_t>> places;
  for (const auto& segment : run)
    segment->ToInputOrder(places.emplace_back(FirstRows(segment->rows)));
  const Table table{.segments = {run.begin(), run.end()}};
  tbb::parallel_for(0, static_cast<int>(staged.columns.size()), [&](int column) {
    StagedColumn& out = staged.columns[column];
    UnshuffledColumn values(table, column, out.field.type, RowsOf(run));
    for (size_t i = 0; i < run.size(); ++i) values.Decode(i, places[i]);
    for (size_t first = 0; first < kept.size(); first += kTileRows)
      out.Append(values.Take(kept.subspan(first, std::min(kTileRows, kept.size() - first))));
  });
  staged.text_bytes += run.front()->image->run_text_bytes;
}

// The input rows of the run, which starts at segment `first`, that stay. Nothing if all do.
std::optional<std::vector<uint32_t>> KeptRows(RunSegments run, size_t first,
                                              const RowPicker& pick) {
  const uint32_t rows = RowsOf(run);
  std::vector<std::vector<uint32_t>> picked;
  size_t count = 0;
  for (size_t i = 0; i < run.size(); ++i) count += picked.emplace_back(pick(first + i)).size();
  if (count == 0) return std::nullopt;
  std::vector<uint32_t> kept;
  if (count == rows) return kept;
  std::vector<uint8_t> goes(rows);
  for (size_t i = 0; i < run.size(); ++i) {
    run[i]->ToInputOrder(picked[i]);
    for (const uint32_t row : picked[i]) goes[row] = 1;
  }
  kept = FirstRows(rows);
  std::erase_if(kept, [&](uint32_t row) { return goes[row] != 0; });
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
    rows_before += RowsOf(run);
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
    const uint64_t run_rows = RowsOf(run);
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
  for (auto run = runs.rbegin(); run != runs.rend(); ++run)
    Restage(*run, pipeline.run(), FirstRows(RowsOf(*run)));
  const Segments merged = pipeline.Finish();
  segments.resize(kept);
  segments.insert(segments.end(), merged.begin(), merged.end());
}

}  // namespace circa
