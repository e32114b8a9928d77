#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "kernels/decode.h"
#include "kernels/masks.h"
#include "storage/coarse_columns.h"
#include "storage/domain.h"
#include "storage/ordinal_set.h"
#include "storage/table.h"

namespace circa {

// Consecutive blocks of one segment.
struct Piece {
  size_t segment = 0;
  size_t first = 0;
  size_t blocks = 0;
};

size_t RowsIn(const Table& table, Piece piece);

// Some of one segment's codes of a column, and perhaps its NULLs.
struct CodeSet {
  OrdinalSet codes;
  bool nulls = false;

  bool empty() const { return codes.empty() && !nulls; }
};

// The rows of a segment whose values have these ordinals.
CodeSet CodesOf(const OrdinalSet& ordinals, const Table& table, int column, const Domain& domain,
                size_t segment);

// How a selection treats a column of which a filter reads only the top planes.
enum class Certainty : uint8_t {
  kExact,     // it reads them all
  kSure,      // it takes the rows that pass whatever their other planes hold
  kPossible,  // it takes those that may pass
};

// One thread's window on stored rows. All reads go through it, to be verified and counted.
class Tile {
 public:
  // Without `precision`, it reads all planes.
  explicit Tile(const Table& table, const Precision* precision = nullptr)
      : table_(table),
        precision_(precision),
        uses_(table.segments.empty() ? 0 : table.segments[0]->columns.size()) {}

  // Opens each tile of the piece in turn, and calls `visit()` on it. `following` is read next.
  template <typename Visit>
  void ForEach(Piece piece, const Visit& visit, Piece following = {}) {
    while (piece.blocks > 0) {
      const Piece tile = FirstTile(piece);
      piece = {piece.segment, piece.first + tile.blocks, piece.blocks - tile.blocks};
      Open(tile, FirstTile(piece.blocks > 0 ? piece : following));
      visit();
    }
  }
  // Narrows the open tile to each run of `blocks` in turn, and calls `visit(first)` with the place
  // of its first block. The tile stays on the last of them.
  template <typename Visit>
  void ForEachPart(size_t blocks, const Visit& visit) {
    const Piece whole = at_;
    const size_t rows = rows_;
    for (size_t first = 0; first < whole.blocks; first += blocks) {
      at_ = {whole.segment, whole.first + first, std::min(blocks, whole.blocks - first)};
      rows_ = std::min(rows - first * kBlockRows, blocks * kBlockRows);
      visit(first);
    }
  }
  // While `at` is open, what was read of the last tile is fetched of `next`, unless that is empty.
  void Open(Piece at, Piece next);
  // For work that calls no kernel on planes: see Prefetcher.
  void Tick() { prefetcher_.Tick(); }

  size_t segment() const { return at_.segment; }
  size_t first_row() const { return at_.first * kBlockRows; }
  size_t blocks() const { return at_.blocks; }
  size_t rows() const { return rows_; }
  // As precisely as values are read, which Codes follows too.
  const ColumnChunk& chunk(int column) const {
    return precision_ != nullptr ? precision_->values.Chunk(at_.segment, column) : stored(column);
  }
  const ColumnChunk& stored(int column) const { return segment_->columns[column]; }
  uint64_t bytes_read() const { return bytes_read_; }

  PlaneSpan Codes(int column);
  // For decoding these rows. If they are very few, it fetches just their blocks.
  PlaneSpan Codes(int column, RowChoice rows);
  // For a column with NULLs in this segment.
  PlaneSpan Validity(int column);
  const Mask& ValidRows(int column);
  const Dictionary& DictionaryOf(int column);

  struct Texts {
    const char* bytes;
    const uint32_t* offsets;  // from this tile's first row
  };
  // For a kText column. They last until another tile is opened.
  Texts TextsOf(int column) { return TextsOf(column, {nullptr, rows_}); }
  // The same, but the bytes of other rows may be arbitrary.
  Texts TextsOf(int column, RowChoice rows);

  // Sets `out` to the candidates that are in `set`. It may not be `candidates`.
  void Select(int column, const CodeSet& set, const Mask& candidates, Mask& out,
              Certainty certainty = Certainty::kExact);
  // The same for the numbers above, or else below, these ordered bits. No candidate is NULL.
  // Returns how many there are.
  size_t SelectBeyond(int column, uint64_t bits, bool above, const Mask& candidates, Mask& out);

 private:
  struct Use {
    uint64_t tile = 0;  // the last one that used the column
    size_t code_bytes = 0;
  };
  struct Unpacked {
    const Segment* segment = nullptr;
    size_t tile = 0;
    bool is_whole = false;
    TextTile texts;
  };

  static Piece FirstTile(Piece piece) {
    piece.blocks = std::min(piece.blocks, kTileBlocks - piece.first % kTileBlocks);
    return piece;
  }
  void Prefetch(Piece next);
  void Touch(int column);
  PlaneSpan Span(int column, const ColumnChunk& chunk);
  void SelectCodes(int column, const ColumnChunk& chunk, CodeRange range, const Mask& candidates,
                   Mask& out);
  void CountCodes(int column, size_t bytes);

  const Table& table_;
  const Precision* precision_;
  const Segment* segment_ = nullptr;
  Piece opened_at_;
  Piece at_;  // that, or a part of it

  size_t rows_ = 0;
  uint64_t opened_ = 0;
  uint64_t bytes_read_ = 0;
  std::vector<Use> uses_;
  std::vector<int> used_;  // the columns that the open tile has used
  Prefetcher prefetcher_;
  std::map<int, Unpacked> unpacked_;
};

}  // namespace circa
