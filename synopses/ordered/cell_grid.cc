#include "synopses/ordered/cell_grid.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "circa/error.h"

namespace circa::synopses {
namespace {

constexpr size_t kMostPlaces = size_t{1} << 22;
constexpr uint32_t kNoCell = UINT32_MAX;

}  // namespace

CellGrid::CellGrid(std::vector<Axis> axes) : axes_(std::move(axes)), types_(axes_.size()) {
  if (axes_.empty()) throw Error("cannot make a grid of no columns: give it an axis for each");
  for (const Axis& axis : axes_) {
    CheckAxis(axis);
    places_ *= Ruler::SlotsOf(axis);
    if (places_ > kMostPlaces) {
      throw Error(
          "cannot make the grid: with the buckets for outliers and NaN, it would have more than 4 "
          "million cells. Use fewer buckets or columns");
    }
  }
}

size_t CellGrid::bytes() const {
  return bins_.capacity() * sizeof(Bin) + index_.capacity() * sizeof(uint32_t);
}

void CellGrid::Open(std::vector<KeyType> types) {
  if (!rulers_.empty() || types[0].type().id == TypeId::kNull) {
    types_ = std::move(types);  // a decimal's precision may have grown
    return;
  }
  std::vector<Ruler> rulers;
  for (size_t i = 0; i < axes_.size(); ++i) rulers.emplace_back(axes_[i], types[i]);
  types_ = std::move(types);
  rulers_ = std::move(rulers);
  index_.assign(places_, kNoCell);
  AddCells(std::exchange(bins_, {}));
}

void CellGrid::Cover(std::span<const int64_t> keys) {
  const size_t columns = axes_.size();
  const size_t rows = keys.size() / columns;
  bool has_moved = false;
  for (size_t i = 0; i < columns; ++i) has_moved |= rulers_[i].Cover(keys.subspan(i * rows, rows));
  if (has_moved && !bins_.empty()) {
    std::ranges::fill(index_, kNoCell);
    AddCells(std::exchange(bins_, {}));
  }
}

std::vector<uint32_t> CellGrid::CellsOf(std::span<const int64_t> keys) {
  Cover(keys);
  const size_t columns = axes_.size();
  const size_t rows = keys.size() / columns;
  std::vector<uint32_t> cells(rows);
  for (size_t i = 0; i < columns; ++i)
    rulers_[i].Locate(keys.subspan(i * rows, rows), cells.data());
  for (uint32_t& place : cells) {
    if (index_[place] == kNoCell) {
      index_[place] = bins_.size();
      bins_.resize(bins_.size() + columns);
    }
    place = index_[place];
  }
  return cells;
}

// Widths are powers of two, so a cell of a finer grid lies inside one of this grid.
void CellGrid::AddCells(std::span<const Bin> bins) {
  const size_t columns = axes_.size();
  const size_t rows = bins.size() / columns;
  const auto ends = [&](int64_t KeyRange::* end) {
    std::vector<int64_t> keys(bins.size());
    for (size_t i = 0; i < bins.size(); ++i)
      keys[i % columns * rows + i / columns] = bins[i].keys.*end;
    return keys;
  };
  Cover(ends(&KeyRange::max));
  const std::vector<uint32_t> cells = CellsOf(ends(&KeyRange::min));
  for (size_t i = 0; i < bins.size(); ++i) bins_[cells[i / columns] + i % columns].Add(bins[i]);
}

void CellGrid::Add(std::span<const Vector* const> columns) {
  const size_t rows = columns[0]->size;
  Buffer<int64_t> keys(rows * columns.size());
  std::vector<KeyType> types = types_;
  for (size_t i = 0; i < columns.size(); ++i) types[i].Encode(*columns[i], &keys[i * rows]);
  Open(std::move(types));
  const std::vector<uint32_t> cells = CellsOf(keys);
  for (size_t i = 0; i < columns.size(); ++i) {
    const KeyType type = types_[i];
    Bin* bins = &bins_[i];
    for (size_t row = 0; row < rows; ++row) {
      const int64_t key = keys[i * rows + row];
      bins[cells[row]].Add({{key, key}, 1, type.NumberOf(key)});
    }
  }
}

void CellGrid::Merge(const CellGrid& other) {
  std::vector<KeyType> types = types_;
  for (size_t i = 0; i < types.size(); ++i) types[i] = types[i].With(other.types_[i]);
  Open(std::move(types));
  if (!other.bins_.empty()) AddCells(other.bins_);
}

std::vector<Bin> CellGrid::Bins() const {
  const size_t columns = axes_.size();
  std::vector<std::span<const Bin>> cells;
  for (size_t i = 0; i < bins_.size(); i += columns) cells.emplace_back(&bins_[i], columns);
  std::ranges::sort(cells, [](std::span<const Bin> a, std::span<const Bin> b) {
    const auto least = [](const Bin& bin) { return bin.keys.min; };
    return std::ranges::lexicographical_compare(a, b, {}, least, least);
  });
  std::vector<Bin> sorted;
  sorted.reserve(bins_.size());
  for (const auto cell : cells) sorted.insert(sorted.end(), cell.begin(), cell.end());
  return sorted;
}

void CellGrid::Restore(std::vector<KeyType> types, std::vector<Bin> bins) {
  types_ = std::move(types);
  bins_ = std::move(bins);
}

}  // namespace circa::synopses
