#include "runtime/summary/synopsis_maker.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/interrupt.h"
#include "circa/distributions.h"
#include "circa/error.h"
#include "circa/sketches.h"
#include "planner/source.h"
#include "runtime/scan/stripes.h"
#include "runtime/summary/cube.h"
#include "runtime/summary/summary.h"
#include "storage/decode_column.h"
#include "storage/table_slice.h"

namespace circa {
namespace {

using SynopsisPtr = std::unique_ptr<synopses::Synopsis>;

// For the rows that follow `earlier` ones.
SynopsisPtr NewSynopsis(const SynopsisDeclaration& declared, uint64_t earlier) {
  using synopses::Axis;
  using synopses::Histogram;
  using synopses::Kind;
  using synopses::Wavelet;
  constexpr uint64_t kCountMinDepth = 5;
  constexpr uint64_t kCountSketchDepth = 9;
  const size_t size = declared.size;
  const uint64_t seed = declared.seed;
  switch (declared.kind) {
    case SummaryKind::kHyperLogLog:
      if (!std::has_single_bit(size))
        throw Error(fmt::format("the SIZE of hyperloglog is a power of two, such as {}",
                                std::bit_ceil(size)));
      return std::make_unique<synopses::HyperLogLog>(std::countr_zero(size), seed);
    case SummaryKind::kKmv:
      return std::make_unique<synopses::MinimumValues>(size, seed);
    case SummaryKind::kCountMin:
      return std::make_unique<synopses::CountMin>(size, kCountMinDepth, seed);
    case SummaryKind::kCountSketch:
      return std::make_unique<synopses::CountSketch>(size, kCountSketchDepth, seed);
    case SummaryKind::kFrequentItems:
      return std::make_unique<synopses::FrequentItems>(size);
    case SummaryKind::kKll:  // each part has coins of its own
      return std::make_unique<synopses::Kll>(size, (seed << 32) + earlier / kTileRows);
    case SummaryKind::kEquiWidth:
      return std::make_unique<Histogram>(Kind::kEquiWidth, Axis{size});
    case SummaryKind::kEquiDepth:
      return std::make_unique<Histogram>(Kind::kEquiDepth, Axis{size});
    case SummaryKind::kVOptimal:
      return std::make_unique<Histogram>(Kind::kVOptimal, Axis{size});
    case SummaryKind::kGrid: {
      const size_t columns = declared.columns.size();
      const double side =
          std::pow(static_cast<double>(size) + 0.5, 1 / static_cast<double>(columns));
      return std::make_unique<synopses::GridHistogram>(
          std::vector(columns, Axis{static_cast<size_t>(side)}));
    }
    default:
      return std::make_unique<Wavelet>(size, Wavelet::Of::kFrequencies);
  }
}

// A table without rows would not show it.
void CheckTypes(const SynopsisDeclaration& declared, std::span<const Field> fields) {
  for (const int column : declared.columns) {
    const auto& [name, type] = fields[column];
    const bool is_unordered = IsText(type) || type.id == TypeId::kBoolean;
    const bool is_wavelet = declared.kind == SummaryKind::kWavelet;
    if (type.id != TypeId::kInterval && !(declared.kind >= SummaryKind::kKll && is_unordered) &&
        !(is_wavelet && IsReal(type)))
      continue;
    throw Error(fmt::format("{} cannot summarise {}, which is {}. {}", RulesOf(declared.kind).name,
                            Cite(name), type.Name(),
                            IsReal(type)   ? "Use equi_depth"
                            : is_unordered ? "Use frequent_items or a cube"
                                           : "Store it as a number"));
  }
}

void Feed(synopses::Synopsis& synopsis, const Table& table, std::span<const int> columns,
          std::span<const Piece> pieces) {
  std::vector<Vector> values;
  for (const int column : columns)
    values.emplace_back(table.fields[column].type, kTileRows + kDecodeSlack);
  std::vector<const Vector*> pointers;
  for (const Vector& column : values) pointers.push_back(&column);
  Tile tile(table);
  for (const Piece& piece : pieces) {
    tile.ForEach(piece, [&] {
      Checkpoint();
      for (size_t i = 0; i < columns.size(); ++i) {
        values[i].Reset(values[i].type, tile.rows());
        DecodeColumn(tile, columns[i], {.count = tile.rows()}, values[i]);
      }
      synopsis.Update(pointers);
    });
  }
}

// Adds all rows of the table. How they are shared out depends on them alone.
void AddRows(SynopsisPtr& synopsis, const SynopsisDeclaration& declared, const Table& rows,
             uint64_t earlier) {
  constexpr uint64_t kStripeRows = 2 * kSegmentRows;
  constexpr uint64_t kMostStripes = 32;
  std::vector<Piece> pieces;
  for (size_t i = 0; i < rows.segments.size(); ++i)
    pieces.push_back({i, 0, rows.segments[i]->blocks()});
  const size_t count = std::clamp<uint64_t>(rows.rows / kStripeRows, 1, kMostStripes);
  if (count == 1) return Feed(*synopsis, rows, declared.columns, pieces);
  const auto stripes = CutIntoStripes(pieces, count);
  std::vector<SynopsisPtr> parts(count);
  ForEachStripe(rows, stripes, [&](size_t i) {
    parts[i] = i == 0 ? std::move(synopsis) : NewSynopsis(declared, earlier + i * kStripeRows);
    Feed(*parts[i], rows, declared.columns, stripes[i]);
  });
  synopsis = std::move(parts[0]);
  for (const SynopsisPtr& part : std::span(parts).subspan(1)) synopsis->Merge(*part);
}

void AddLayer(SynopsisRecord& record, const synopses::Synopsis& synopsis, size_t end) {
  const std::vector<uint8_t> bytes = synopsis.Serialize();
  auto arrays = std::make_shared<Arrays>(std::vector<uint64_t>{bytes.size()});
  std::ranges::copy(bytes, arrays->Fill<uint8_t>(0).begin());
  record.layers.push_back({end, std::move(arrays)});
}

// A stored wavelet would lose accuracy with each update, so new rows get a layer of their own.
// Layers shrink geometrically: they are few, and a row is read again only a few times.
void StackLayers(SynopsisRecord& record, const Table& table, size_t kept) {
  auto& layers = record.layers;
  const auto begin_of = [&](size_t layer) { return layer > 0 ? layers[layer - 1].end : 0; };
  const auto rest = [&] { return SliceOf(table, begin_of(layers.size()), table.segments.size()); };
  while (!layers.empty() &&
         (layers.back().end > kept ||
          SliceOf(table, begin_of(layers.size() - 1), layers.back().end)->rows < 2 * rest()->rows))
    layers.pop_back();
  // The last run may be merged with the next rows, and should not take a large layer along.
  for (const size_t end : {FirstUnsettled(table), table.segments.size()}) {
    const size_t begin = begin_of(layers.size());
    if (end <= begin && !(table.segments.empty() && layers.empty())) continue;
    SynopsisPtr layer = NewSynopsis(record, 0);
    AddRows(layer, record, *SliceOf(table, begin, end), 0);
    AddLayer(record, *layer, end);
  }
}

void Extend(SynopsisRecord& record, const Table& table, const Growth* growth) {
  const Table& rows = growth != nullptr ? growth->added : table;
  if (record.kind == SummaryKind::kCube) return AddToCube(record, rows);
  CheckTypes(record, table.fields);
  if (record.kind == SummaryKind::kWavelet)
    return StackLayers(record, table, growth != nullptr ? growth->kept : 0);
  SynopsisPtr synopsis = growth != nullptr ? SummaryOf(growth->before, table).layers[0]->Clone()
                                           : NewSynopsis(record, 0);
  AddRows(synopsis, record, rows, table.rows - rows.rows);
  record.layers.clear();
  AddLayer(record, *synopsis, table.segments.size());
}

}  // namespace

void MakeSynopsis(SynopsisRecord& synopsis, const Table& table, const Growth* growth) {
  if (growth != nullptr && !synopsis.lapse.empty()) return;
  // One whose files are damaged is made again.
  if (growth != nullptr && !SummaryOf(growth->before, table).fault.empty()) growth = nullptr;
  if (growth == nullptr) synopsis.Clear();
  try {
    Extend(synopsis, table, growth);
  } catch (const Error& error) {
    synopsis.Clear();
    synopsis.lapse = error.what();
  }
}

}  // namespace circa
