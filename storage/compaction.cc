#include "storage/compaction.h"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/decode.h"
#include "storage/segment_image.h"

namespace circa {
namespace {

using TileWords = std::array<int64_t, kTileRows + kDecodeSlack>;

// A body and its head, if it has one.
using RunSegments = std::span<const std::shared_ptr<const Segment>>;

double RealOf(const ColumnChunk& chunk, Type type, Int128 integer) {
  const bool single = type.id == TypeId::kFloat;
  if (chunk.encoding == Encoding::kFloatBits) {
    return single ? FromOrderedBits(static_cast<uint32_t>(integer))
                  : FromOrderedBits(static_cast<uint64_t>(integer));
  }
  const double real = static_cast<double>(static_cast<int64_t>(integer)) /
                      static_cast<double>(PowerOfTen(chunk.digits));
  return single ? static_cast<float>(real) : real;
}

// Decodes the row at each position of a segment to row places[position] of `out`. Its texts are
// padded as StringPool needs, by the slack that ends an image or a tile.
void Scatter(const Segment& segment, size_t column, std::span<const uint32_t> places, Vector& out) {
  const ColumnChunk& chunk = segment.columns[column];
  segment.Touch(column, 0, segment.blocks());
  segment.TouchDictionary(column);
  for (size_t first = 0; first < segment.rows; first += kTileRows) {
    const size_t rows = std::min(kTileRows, segment.rows - first);
    const auto decode = [&](const PlaneView& planes, int first_band) {
      TileWords words{};
      if (planes.bands() <= first_band) return words;
      DecodeIntegers({planes, first / kBlockRows, BlocksFor(rows)}, {.count = rows}, {},
                     words.data(), first_band);
      return words;
    };
    const TileWords valid = decode(chunk.validity, 0);
    const TileWords low = decode(chunk.codes, 0);
    const TileWords high = decode(chunk.codes, 64 / kBandPlanes);
    const auto tile = std::make_shared<TextTile>();
    if (chunk.encoding == Encoding::kText) {
      segment.ReadText(column, first / kTileRows, *tile);
      out.owners.push_back(tile);
    }
    for (size_t i = 0; i < rows; ++i) {
      const uint32_t row = places[first + i];
      const UInt128 code = static_cast<UInt128>(high[i]) << 64 | static_cast<uint64_t>(low[i]);
      const auto integer = static_cast<Int128>(chunk.base + code * chunk.step);
      if (chunk.null_count > 0 && valid[i] == 0) {
        out.SetNull(row);
      } else if (IsText(out.type)) {
        out.texts[row] = chunk.encoding == Encoding::kText ? (*tile)[i] : chunk.dictionary[low[i]];
      } else if (IsReal(out.type)) {
        out.reals[row] = RealOf(chunk, out.type, integer);
      } else {
        out.SetInteger(row, integer);
      }
    }
  }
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
  tbb::parallel_for(size_t{0}, staged.columns.size(), [&](size_t column) {
    Vector values(staged.columns[column].field.type, rows);
    for (size_t i = 0; i < run.size(); ++i) Scatter(*run[i], column, places[i], values);
    staged.columns[column].Append(values);
  });
  staged.text_bytes += run.front()->image->run_text_bytes;
}

}  // namespace

void CompactLastRuns(Segments& segments, RunTarget& target) {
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
  while (kept > 0) {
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
