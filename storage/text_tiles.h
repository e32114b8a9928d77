// The stored form of a kText column: a TextTileEntry for each tile, then the tiles. A tile is one
// LZ4 block, which holds its strings back to back and then their lengths.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "storage/segment.h"
#include "storage/string_pool.h"

namespace circa {

struct TextTileEntry {
  uint32_t offset;  // from the first entry
  uint32_t stored_bytes;
  uint32_t text_bytes;
  uint32_t length_bytes;  // of each length: 1, 2 or 4
};

// Stores strings[ids[order[0]]], strings[ids[order[1]]], …
Buffer<uint8_t> PackTextTiles(const StringPool& strings, std::span<const uint32_t> ids,
                              std::span<const uint32_t> order);

void UnpackTextTile(const TextTileEntry& entry, const uint8_t* stored, size_t rows, TextTile& out);

}  // namespace circa
