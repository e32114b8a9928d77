// The stored form of a kText column: a TextTileEntry for each tile, perhaps a SymbolTable, then the
// tiles. A tile is its strings back to back and then their lengths: either all as one LZ4 block, or
// the strings as codes of the table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "storage/segment.h"
#include "storage/string_pool.h"
#include "storage/symbol_table.h"

namespace circa {

struct TextTileEntry {
  uint32_t offset;  // from the first entry
  uint32_t stored_bytes;
  uint32_t text_bytes;
  uint32_t length_bytes;  // of each length: 1, 2 or 4
  uint32_t symbols;       // the offset of the table, or 0 for LZ4
};

// Stores strings[ids[order[0]]], strings[ids[order[1]]], …
Buffer<uint8_t> PackTextTiles(const StringPool& strings, std::span<const uint32_t> ids,
                              std::span<const uint32_t> order);

// Whether these bytes are the stored form of that many strings of UTF-8. They hold the entries.
bool AreSoundTextTiles(std::span<const uint8_t> stored, size_t rows);

// `symbols` is null for LZ4. False if the tile does not have the size that its entry gives.
bool UnpackTextTile(const TextTileEntry& entry, const SymbolTable* symbols, const uint8_t* stored,
                    size_t rows, TextTile& out, std::span<const RowSpan> wanted = {});

}  // namespace circa
