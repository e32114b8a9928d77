#include "storage/text_tiles.h"

#include <lz4.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "kernels/encode.h"

namespace circa {
namespace {

constexpr size_t kReadableAfterText = 64;

// The strings and then the lengths of one tile. Fills in the sizes of both.
Buffer<char> GatherTile(const StringPool& strings, std::span<const uint32_t> ids,
                        std::span<const uint32_t> order, TextTileEntry& entry) {
  constexpr size_t kPrefetchRows = 16;
  // One loop for each step of the look-up lets the cache misses of many rows overlap.
  Buffer<uint32_t> numbers(order.size());
  for (size_t i = 0; i < order.size(); ++i) numbers[i] = ids[order[i]];
  std::vector<std::string_view> texts(order.size() + kPrefetchRows);
  size_t longest = 0;
  size_t total = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    texts[i] = strings[numbers[i]];
    longest = std::max(longest, texts[i].size());
    total += texts[i].size();
  }
  entry.text_bytes = static_cast<uint32_t>(total);
  entry.length_bytes = static_cast<uint32_t>(CodeBytes(std::bit_width(longest)));

  const size_t size = total + order.size() * entry.length_bytes;
  Buffer<char> plain(size + sizeof(uint32_t));
  char* next = plain.data();
  for (size_t i = 0; i < order.size(); ++i) {
    const std::string_view ahead = texts[i + kPrefetchRows];
    __builtin_prefetch(ahead.data());
    __builtin_prefetch(ahead.data() + ahead.size());
    next = std::ranges::copy(texts[i], next).out;
  }
  for (size_t i = 0; i < order.size(); ++i, next += entry.length_bytes) {
    const auto length = static_cast<uint32_t>(texts[i].size());
    std::memcpy(next, &length, sizeof(length));
  }
  plain.resize(size);
  return plain;
}

template <typename Length>
void SumLengths(const char* lengths, std::span<uint32_t> offsets) {
  uint32_t end = offsets[0] = 0;
  for (size_t row = 0; row + 1 < offsets.size(); ++row) {
    Length length = 0;
    std::memcpy(&length, lengths + row * sizeof(Length), sizeof(Length));
    offsets[row + 1] = end += length;
  }
}

}  // namespace

Buffer<uint8_t> PackTextTiles(const StringPool& strings, std::span<const uint32_t> ids,
                              std::span<const uint32_t> order) {
  const size_t count = (order.size() + kTileRows - 1) / kTileRows;
  std::vector<TextTileEntry> entries(count);
  std::vector<std::vector<char>> tiles(count);
  tbb::parallel_for(size_t{0}, count, [&](size_t tile) {
    const std::span rest = order.subspan(tile * kTileRows);
    const Buffer<char> plain =
        GatherTile(strings, ids, rest.first(std::min(kTileRows, rest.size())), entries[tile]);
    const auto size = static_cast<int>(plain.size());
    Buffer<char> packed(LZ4_compressBound(size));
    const int stored =
        LZ4_compress_default(plain.data(), packed.data(), size, static_cast<int>(packed.size()));
    if (stored <= 0) throw std::logic_error("LZ4 could not compress a tile");
    tiles[tile].assign(packed.data(), packed.data() + stored);
  });
  size_t size = count * sizeof(TextTileEntry);
  for (size_t tile = 0; tile < count; ++tile) {
    entries[tile].offset = static_cast<uint32_t>(size);
    entries[tile].stored_bytes = static_cast<uint32_t>(tiles[tile].size());
    size += tiles[tile].size();
  }
  Buffer<uint8_t> result(size);
  std::memcpy(result.data(), entries.data(), count * sizeof(TextTileEntry));
  for (size_t tile = 0; tile < count; ++tile) {
    std::ranges::copy(tiles[tile], reinterpret_cast<char*>(result.data()) + entries[tile].offset);
  }
  return result;
}

void UnpackTextTile(const TextTileEntry& entry, const uint8_t* stored, size_t rows, TextTile& out) {
  const auto size = static_cast<int>(entry.text_bytes + rows * entry.length_bytes);
  out.bytes.clear();
  out.bytes.resize(size + kReadableAfterText);
  if (LZ4_decompress_safe(reinterpret_cast<const char*>(stored), out.bytes.data(),
                          static_cast<int>(entry.stored_bytes), size) != size) {
    throw std::logic_error("a tile of text does not decompress to its recorded size");
  }
  out.offsets.resize(rows + 1);
  char* lengths = out.bytes.data() + entry.text_bytes;
  switch (entry.length_bytes) {
    case 1:
      SumLengths<uint8_t>(lengths, out.offsets);
      break;
    case 2:
      SumLengths<uint16_t>(lengths, out.offsets);
      break;
    default:
      SumLengths<uint32_t>(lengths, out.offsets);
  }
  std::fill_n(lengths, kReadableAfterText, 0);
  out.bytes.resize(entry.text_bytes + kReadableAfterText);
}

}  // namespace circa
