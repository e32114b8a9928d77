#include "storage/stored_sample.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/parallel.h"
#include "circa/error.h"
#include "storage/declared.h"

namespace circa {
namespace {

// A bin counts its rows in 32 bits.
constexpr uint64_t kMostLayerRows = UINT32_MAX;

uint64_t RowsOf(std::span<const std::shared_ptr<const Segment>> segments) {
  uint64_t rows = 0;
  for (const auto& segment : segments) rows += segment->rows;
  return rows;
}

// How many segments belong to the runs that lie within the first `rows` input rows.
size_t SegmentsWithin(const Segments& segments, uint64_t rows) {
  size_t count = 0;
  while (count < segments.size()) {
    const uint32_t head_rows = segments[count]->image->head_rows;
    const uint64_t run_rows = segments[count]->rows + head_rows;
    if (run_rows > rows) break;
    rows -= run_rows;
    count += head_rows > 0 ? 2 : 1;
  }
  return count;
}

}  // namespace

uint64_t SampleRecord::Kept() const {
  uint64_t kept = 0;
  for (const SampleLayer& layer : layers) {
    for (const auto& bin : layer.bins) kept += bin->rows - bin->omitted;
  }
  return kept;
}

uint64_t SampleRecord::Covered() const {
  uint64_t rows = 0;
  for (const SampleLayer& layer : layers) rows += layer.rows;
  return rows;
}

StoredSample::StoredSample(SampleRecord sample, const Table& whole) : record(std::move(sample)) {
  auto copy = std::make_shared<Table>(whole.name, whole.fields, Segments(), whole.rows);
  for (const SampleLayer& layer : record.layers) {
    copy->segments.insert(copy->segments.end(), layer.bins.begin(), layer.bins.end());
    biases.insert(biases.end(), layer.biases.begin(), layer.biases.end());
  }
  const auto rest =
      std::span(whole.segments).subspan(SegmentsWithin(whole.segments, record.Covered()));
  copy->segments.insert(copy->segments.end(), rest.begin(), rest.end());
  biases.resize(copy->segments.size());
  table = std::move(copy);
}

bool StoredSample::HasColumn(int column) const {
  return std::ranges::none_of(record.layers, [&](const SampleLayer& layer) {
    return std::ranges::binary_search(layer.absent, column);
  });
}

std::vector<SampleRecord> CarriedOver(std::span<const SampleRecord> samples,
                                      std::span<const Field> from, const std::vector<Field>& to,
                                      const LayerMaker* maker) {
  std::vector<SampleRecord> carried;
  for (const SampleDeclaration& old : samples) {
    SampleDeclaration sample = old;
    if (!CarryOver(sample.columns, from, to)) continue;
    try {
      maker->Check(sample, to);
    } catch (const Error&) {
      continue;
    }
    carried.push_back({std::move(sample)});
  }
  return carried;
}

size_t SettledSegments(std::span<const SampleRecord> samples, const Segments& segments) {
  constexpr uint64_t kAlwaysAllowed = 1 << 15;
  constexpr uint64_t kAllowedDivisor = 64;
  uint64_t covered = 0;
  for (const SampleRecord& sample : samples) covered = std::max(covered, sample.Covered());
  if (RowsOf(segments) - covered >= std::max(kAlwaysAllowed, covered / kAllowedDivisor)) return 0;
  return SegmentsWithin(segments, covered);
}

void CatchUp(SampleRecord& sample, const Segments& segments, const RunTarget& target,
             const LayerMaker& maker, bool is_strict) {
  const uint64_t rows = RowsOf(segments);
  const auto room = [&] { return sample.size.MostRows(rows) - sample.Kept(); };
  // As with runs, merging keeps the layers logarithmically few, and so the times that a row is
  // read. A limit that does not grow with the table has to be shared out anew.
  while (!sample.layers.empty()) {
    const uint64_t last = sample.layers.back().rows;
    const uint64_t fresh = rows - sample.Covered();
    const bool merges = last < 2 * fresh && last + fresh <= kMostLayerRows;
    if (!merges && sample.size.share > 0 && room() >= LayerMaker::kFewestRows) break;
    sample.layers.pop_back();
  }
  if (room() < LayerMaker::kFewestRows || rows == sample.Covered()) return;
  if (rows - sample.Covered() > kMostLayerRows) {
    throw Error(fmt::format(
        "sample \"{}\" cannot take in more than {} rows at once. Create it on fewer rows, with "
        "its size as a percentage, and append the others",
        sample.name, kMostLayerRows));
  }
  const auto rest = std::span(segments).subspan(SegmentsWithin(segments, sample.Covered()));
  const auto table = std::make_shared<const Table>(
      "", target.fields, Segments(rest.begin(), rest.end()), RowsOf(rest));
  SampleLayer layer =
      maker.Make(sample, table, table->rows - (rows - sample.Covered()), room(), is_strict);
  if (target.store) {
    ParallelFor(layer.bins.size(), [&](size_t i) { layer.bins[i] = target.store(*layer.bins[i]); });
  }
  for (const auto& bin : layer.bins) layer.files.push_back(bin->image->file);
  sample.layers.push_back(std::move(layer));
}

}  // namespace circa
