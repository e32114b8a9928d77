#include "runtime/summary/summary.h"

#include <algorithm>

#include "base/coroutine.h"
#include "circa/error.h"
#include "runtime/summary/cube.h"
#include "storage/table_faults.h"

namespace circa {
namespace {

void Verify(const Table& table) {
  for (const auto& segment : table.segments) {
    for (size_t column = 0; column < segment->columns.size(); ++column) {
      const Encoding encoding = segment->columns[column].encoding;
      segment->Touch(column, 0, segment->blocks());
      if (encoding == Encoding::kDictionary) segment->TouchDictionary(column);
      TextTile texts;
      for (size_t tile = 0; encoding == Encoding::kText && tile * kTileRows < segment->rows; ++tile)
        segment->ReadText(column, tile, texts);
    }
  }
}

Summary Read(const StoredSynopsis& stored, const Table& table) {
  const SynopsisRecord& record = stored.record;
  if (!record.lapse.empty()) return {"it has lapsed: " + record.lapse};
  if (!stored.damage.empty()) return {stored.damage};
  try {
    Summary summary;
    constexpr const char* kUnsuited = "its files are not those that the manifest describes";
    if (record.kind == SummaryKind::kCube) {
      summary.cells = CellTable(record, table.fields);
      if (!AreRunsOf(record.cells, summary.cells->fields)) return {kUnsuited};
      Verify(*summary.cells);
    } else if (record.layers.empty()) {
      return {kUnsuited};
    }
    for (const SynopsisRecord::Layer& layer : record.layers) {
      if (layer.arrays->sizes().size() != 1) return {kUnsuited};
      // The two kinds have the same numbers.
      summary.layers.push_back(synopses::Synopsis::Deserialize(
          layer.arrays->Read<uint8_t>(0), static_cast<synopses::Kind>(record.kind)));
    }
    if (record.kind == SummaryKind::kFrequentItems) {
      summary.items = static_cast<const synopses::FrequentItems&>(*summary.layers[0]).Items();
      std::ranges::stable_sort(summary.items, std::greater<>(),
                               [](const auto& item) { return item.count.upper; });
    }
    return summary;
  } catch (const Error& error) {
    return {error.what()};
  }
}

}  // namespace

const Summary& SummaryOf(const StoredSynopsis& stored, const Table& table) {
  const Unpaused unpaused;
  const std::scoped_lock lock(stored.mutex);
  if (stored.summary == nullptr)
    stored.summary = std::make_shared<const Summary>(Read(stored, table));
  return *stored.summary;
}

}  // namespace circa
