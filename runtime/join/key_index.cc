#include "runtime/join/key_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/counting_sort.h"
#include "base/paced.h"
#include "circa/error.h"
#include "expression/node.h"
#include "expression/rewrite.h"
#include "planner/source.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

using Places = std::array<uint32_t, kTileRows>;

std::vector<Piece> AllRows(const Table& table) {
  std::vector<Piece> pieces;
  for (const auto& segment : table.segments)
    pieces.push_back({pieces.size(), 0, segment->blocks()});
  return pieces;
}

void ForEachTile(const Program& program, std::span<const Piece> pieces, size_t stripes,
                 const std::function<void(size_t, Tile&, Batch&)>& visit) {
  const auto cut = CutIntoStripes(pieces, stripes);
  ForEachStripe(program.table(), cut, [&](size_t stripe) {
    Tile tile(program.table());
    Batch batch(program, tile);
    for (const Piece& piece : cut[stripe]) tile.ForEach(piece, [&] { visit(stripe, tile, batch); });
  });
}

ExpressionPtr WithoutNullKeys(const std::vector<ExpressionPtr>& keys, const ExpressionPtr& filter) {
  std::vector<ExpressionPtr> conditions = {filter};
  for (const ExpressionPtr& key : keys) {
    conditions.push_back(scalar::MakeNode(
        Op::kNot, scalar::kBoolean, {scalar::MakeNode(Op::kIsNull, scalar::kBoolean, {key})}));
  }
  return AllOf(std::move(conditions));
}

// Adds the keys of the tile's rows that pass, and lists their numbers. Returns how many there are.
size_t AddKeys(const KeyReader& reader, const Predicate& filter, Tile& tile, Batch& batch,
               KeySet& keys, size_t part, Mask& rows, uint32_t* numbers) {
  rows.Fill(tile.rows());
  const size_t count = filter.Apply(tile, batch, rows, tile.rows());
  if (count == 0) return 0;
  batch.Choose(rows, count, true);
  keys.Add(part, reader.Read(batch), count, numbers);
  return count;
}

Lineage LineageOf(std::string kind, const std::shared_ptr<const Table>& table,
                  const std::vector<ExpressionPtr>& keys) {
  Lineage lineage = Lineage{std::move(kind)} + Lineage::Of(table);
  for (const ExpressionPtr& key : keys)
    lineage += Lineage::Of(*key, [](int column) { return Lineage{std::to_string(column)}; });
  return lineage;
}

bool SampleHasRepeats(const Table& table, const std::vector<ExpressionPtr>& keys) {
  constexpr size_t kSampledBlocks = 64;
  KeyReader reader(table, keys);
  const Predicate filter(WithoutNullKeys(keys, nullptr), reader.program);
  KeySet seen(reader.Ranges(), 0, 0);
  const Piece sample{0, 0, std::min(kSampledBlocks, table.segments[0]->blocks())};
  size_t count = 0;
  ForEachTile(reader.program, {&sample, 1}, 1, [&](size_t part, Tile& tile, Batch& batch) {
    Mask rows;
    Places numbers;
    count += AddKeys(reader, filter, tile, batch, seen, part, rows, numbers.data());
  });
  seen.Seal({});
  return seen.size() < count;
}

}  // namespace

std::shared_ptr<const KeyIndex> KeyIndex::Of(std::shared_ptr<const Table> table,
                                             const std::vector<ExpressionPtr>& keys,
                                             const ExpressionPtr& filter, DerivedCache& cache,
                                             Kind kind) {
  Lineage lineage = LineageOf(kind == Kind::kKeysAlone ? "keys" : "index", table, keys);
  if (filter != nullptr)
    lineage += LineageOf("where", table, {filter}) + Lineage{.is_lasting = false};
  return cache.Get<KeyIndex>(lineage,
                             [&] { return Build(table, lineage, keys, filter, cache, kind); });
}

std::unique_ptr<KeyIndex> KeyIndex::Unshared(const std::shared_ptr<const Table>& table,
                                             const std::vector<ExpressionPtr>& keys,
                                             DerivedCache& cache) {
  return Build(table, {.is_lasting = false}, keys, nullptr, cache, Kind::kRows);
}

std::unique_ptr<KeyIndex> KeyIndex::Build(const std::shared_ptr<const Table>& table,
                                          Lineage lineage, const std::vector<ExpressionPtr>& keys,
                                          const ExpressionPtr& filter, DerivedCache& cache,
                                          Kind kind) {
  KeyReader reader(*table, keys);
  const Predicate predicate(WithoutNullKeys(keys, filter), reader.program);
  return std::unique_ptr<KeyIndex>(
      new KeyIndex(table, std::move(lineage), reader, predicate, cache, kind));
}

std::shared_ptr<const KeyIndex> KeyIndex::IfUnique(const std::shared_ptr<const Table>& table,
                                                   const std::vector<ExpressionPtr>& keys,
                                                   DerivedCache& cache) {
  const auto repeats = cache.Get<bool>(LineageOf("repeats", table, keys), [&] {
    return std::make_shared<const bool>(table->rows > 1 && SampleHasRepeats(*table, keys));
  });
  if (*repeats) return nullptr;
  auto index = Of(table, keys, nullptr, cache, Kind::kSeeminglyUniqueRows);
  return index->is_unique() ? index : nullptr;
}

KeyIndex::KeyIndex(std::shared_ptr<const Table> table, Lineage lineage, const KeyReader& reader,
                   const Predicate& filter, DerivedCache& cache, Kind kind)
    : table_(std::move(table)),
      lineage_(std::move(lineage)),
      starts_{0},
      keys_(reader.Ranges(), table_->rows, cache.limit()) {
  const std::string what =
      table_->name.empty() ? "the index of a join" : "an index of table " + Cite(table_->name);
  if (table_->rows >= KeySet::kNone) {
    throw Error(fmt::format("cannot build {}: it has {} rows, and the limit is 2^32 - 2", what,
                            table_->rows));
  }
  const auto reserve = [&](Lease& lease, size_t bytes) {
    lease = {};
    lease = cache.Reserve(static_cast<double>(bytes), what);
  };
  const size_t placed = kind == Kind::kKeysAlone ? 0 : table_->rows;
  reserve(lease_, placed * sizeof(uint32_t));
  reserve(key_lease_, keys_.bytes());
  if (kind == Kind::kSeeminglyUniqueRows &&
      table_->rows < std::min<uint64_t>(cache.limit() / 64, 1 << 29))
    keys_.Expect(table_->rows);
  for (const auto& segment : table_->segments) starts_.push_back(starts_.back() + segment->rows);
  row_places_.resize(placed);
  std::atomic<uint32_t> places = 0;
  const auto add = [&](size_t part, Tile& tile, Batch& batch) {
    Mask rows;
    Places numbers;
    const size_t count = AddKeys(reader, filter, tile, batch, keys_, part, rows, numbers.data());
    places += static_cast<uint32_t>(count);
    if (!keys_.is_ranked()) reserve(key_lease_, keys_.bytes());
    if (placed == 0) return;
    uint32_t* out = &row_places_[starts_[tile.segment()] + tile.first_row()];
    if (count == tile.rows()) return static_cast<void>(std::copy_n(numbers.begin(), count, out));
    const uint32_t* next = numbers.data();
    std::fill_n(out, tile.rows(), KeySet::kNone);
    ForChosenRows({&rows, count}, [&](size_t row) { out[row] = *next++; });
  };
  ForEachTile(reader.program, AllRows(*table_), keys_.parts(), add);
  const bool is_numbered_in_order = reader.nodes.empty() && placed > 0;
  keys_.Seal(is_numbered_in_order ? std::span<uint32_t>() : row_places_);
  reserve(key_lease_, keys_.bytes());
  places_ = kind == Kind::kKeysAlone ? entries() : places.load();
  fan_out_ = std::min<uint32_t>(places_, 1);
  if (is_numbered_in_order) {
    NumberInOrder();
  } else if (places_ > entries()) {
    reserve(lease_, (placed + entries()) * sizeof(uint32_t));
    SpreadOverPlaces(PartsWithTables(placed, entries() * sizeof(uint32_t), cache.limit()));
  }
}

// Without keys, the rows that pass are one entry.
void KeyIndex::NumberInOrder() {
  fan_out_ = places_;
  firsts_ = {0, places_, places_};
  uint32_t numbered = 0;
  PacedRuns(row_places_.size(), [&, none = places_](size_t begin, size_t end) {
    uint32_t next = numbered;
    for (uint32_t& place : std::span(row_places_).subspan(begin, end - begin)) {
      const uint32_t absent = place == KeySet::kNone ? ~0U : 0;
      place = (next & ~absent) | (none & absent);
      next += absent + 1;
    }
    numbered = next;
  });
}

// The rows of an entry stay in stored order.
void KeyIndex::SpreadOverPlaces(size_t parts) {
  uint32_t* rows = row_places_.data();
  firsts_ = CountingSort<uint32_t>(
      row_places_.size(), size_t{entries()} + 1, parts, [rows](size_t row) { return rows[row]; },
      [rows, none = places_](size_t row, uint32_t place) { rows[row] = std::min(place, none); });
  firsts_.back() = places_;
  PacedRuns(entries(), [&](size_t begin, size_t end) {
    uint32_t most = fan_out_;
    for (size_t i = begin; i < end; ++i) most = std::max(most, firsts_[i + 1] - firsts_[i]);
    fan_out_ = most;
  });
}

std::span<const uint32_t> KeyIndex::PlacesIn(size_t segment) const {
  return std::span(row_places_).subspan(starts_[segment], starts_[segment + 1] - starts_[segment]);
}

void KeyIndex::ForEachBatch(const Program& program,
                            const std::function<void(Batch&, const uint32_t*)>& visit) const {
  ForEachTile(program, AllRows(*table_), StripesForRows(table_->rows),
              [&](size_t /*stripe*/, Tile& tile, Batch& batch) {
                const uint32_t* places = PlacesIn(tile.segment()).data() + tile.first_row();
                Mask rows;
                size_t count = tile.rows();
                Places chosen;
                if (places_ == table_->rows) {
                  rows.Fill(count);
                } else {
                  std::array<uint8_t, kTileRows> flags;
                  for (size_t row = 0; row < tile.rows(); ++row)
                    flags[row] = places[row] != places_ ? 1 : 0;
                  MaskFromFlags(flags.data(), tile.rows(), rows);
                  count = 0;
                  ForChosenRows({&rows, CountRows(rows, tile.blocks())},
                                [&](size_t row) { chosen[count++] = places[row]; });
                  places = chosen.data();
                }
                if (count == 0) return;
                batch.Choose(rows, count, true);
                visit(batch, places);
              });
}

}  // namespace circa
