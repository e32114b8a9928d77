#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/vector.h"
#include "storage/tile.h"

namespace circa {

// One column of a run, decoded and back in input order. The run must outlive it.
class UnshuffledColumn {
 public:
  UnshuffledColumn(const Table& run, int column, Type type, size_t rows);

  // The row at each position of the segment becomes row places[position].
  void Decode(size_t segment, std::span<const uint32_t> places);
  // Its texts are padded as StringPool needs, and last as long as this object.
  Vector Take(std::span<const uint32_t> rows) const;

 private:
  // Gives each row of the tile the place of its string in `texts_`.
  void NumberTexts(Tile& tile, size_t first_text, Vector& out);
  void KeepTexts(const char* bytes, const uint32_t* offsets, size_t count);

  const Table& run_;
  int column_;
  Type type_;
  // Strings move as their places in `texts_`, so that a dictionary's are copied only once.
  Vector values_;
  Buffer<std::string_view> texts_;
  TextArena arena_;
};

}  // namespace circa
