// The cells of an equi-width histogram, in any number of columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "synopses/ordered/bins.h"
#include "synopses/ordered/ruler.h"

namespace circa::synopses {

class CellGrid {
 public:
  // Throws Error for axes that cannot be, or for too many cells.
  explicit CellGrid(std::vector<Axis> axes);

  const std::vector<Axis>& axes() const { return axes_; }
  std::span<const KeyType> types() const { return types_; }
  size_t bytes() const;

  void Add(std::span<const Vector* const> columns);
  void Merge(const CellGrid& other);  // of the same axes
  // The cells that hold a row, in the order of their least keys.
  std::vector<Bin> Bins() const;
  void Restore(std::vector<KeyType> types, std::vector<Bin> bins);

 private:
  // Makes the rulers and the index, unless they exist or there is no type yet.
  void Open(std::vector<KeyType> types);
  // Both take the keys of one column after another. The first widens the cells as need be, and
  // the second also finds the cell of each row, which is empty if new.
  void Cover(std::span<const int64_t> keys);
  std::vector<uint32_t> CellsOf(std::span<const int64_t> keys);
  void AddCells(std::span<const Bin> bins);

  std::vector<Axis> axes_;
  std::vector<KeyType> types_;
  std::vector<Ruler> rulers_;
  std::vector<Bin> bins_;
  size_t places_ = 1;
  std::vector<uint32_t> index_;  // for each place, the first bin of its cell
};

}  // namespace circa::synopses
