// Sets of rows of one tile, as one bit per row.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "kernels/planes.h"
#include "kernels/prefetcher.h"

namespace circa {

// Only the words of the blocks in use have a meaning. In those, bits past the last row are 0.
struct alignas(kBlockBytes) Mask {
  std::array<uint64_t, kTileWords> words;

  bool Test(size_t row) const { return (words[row / 64] >> (row % 64) & 1) != 0; }
  // Makes it the first `rows` rows.
  void Fill(size_t rows);
  void Clear(size_t blocks);
  // Makes it that many blocks of another mask, from its block `first` on.
  void Slice(const Mask& whole, size_t first, size_t blocks) {
    for (size_t block = 0; block < blocks; ++block) {
      std::memcpy(&words[block * kBlockWords], &whole.words[(first + block) * kBlockWords],
                  kBlockBytes);
    }
  }
};

// Blocks of one column, at most a tile of them.
struct PlaneSpan {
  PlaneView planes;
  size_t first = 0;
  size_t blocks = 0;
  Prefetcher* prefetcher = nullptr;

  [[gnu::always_inline]] void Tick() const {
    if (prefetcher != nullptr) prefetcher->Tick();
  }
};

enum class MaskOp : uint8_t { kAnd, kOr, kAndNot };

// out = a op b, where kAndNot is a without b. Returns the number of rows in it. `out` may be either
// operand.
size_t CombineMasks(MaskOp op, const Mask& a, const Mask& b, size_t blocks, Mask& out);
size_t CountRows(const Mask& mask, size_t blocks);

// Moves between the rows of a tile and the numbering that counts only the rows of `kept`.
// `blocks` is the tile's. `out` is none of the operands.
void CompactMask(const Mask& mask, const Mask& kept, size_t blocks, Mask& out);
void ExpandMask(const Mask& compact, const Mask& kept, size_t blocks, Mask& out);

// Sets out[i] to the rows whose id is i. Ids are below 256, and kDecodeSlack readable ones follow.
void MasksOfIds(const int64_t* ids, size_t rows, std::span<Mask> out);

// The rows whose flag is not 0.
void MaskFromFlags(const uint8_t* flags, size_t rows, Mask& out);
void MaskFromFlags(const int64_t* flags, size_t rows, Mask& out);

}  // namespace circa
