#include "storage/text_tiles.h"

#include <lz4.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <vector>

#include "kernels/encode.h"
#include "storage/valid_utf8.h"

namespace circa {
namespace {

constexpr size_t kReadableAfterText = 64;

// The strings and then the lengths of one tile. Fills in the sizes of both.
Buffer<char> GatherTile(const StringPool& strings, std::span<const uint32_t> ids,
                        std::span<const uint32_t> order, TextTileEntry& entry) {
  constexpr size_t kPrefetchRows = 32;
  constexpr size_t kPadding = StringPool::kPadding;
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
  Buffer<char> plain(size + kPadding);
  char* next = plain.data();
  for (size_t i = 0; i < order.size(); ++i) {
    const std::string_view ahead = texts[i + kPrefetchRows];
    __builtin_prefetch(ahead.data());
    __builtin_prefetch(ahead.data() + ahead.size());
    if (longest > 2 * kPadding) {
      next = std::ranges::copy(texts[i], next).out;
      continue;
    }
    // Two copies of a fixed size, since branching on the length would be mispredicted.
    const size_t tail = std::max(texts[i].size(), kPadding) - kPadding;
    std::memcpy(next, texts[i].data(), kPadding);
    std::memcpy(next + tail, texts[i].data() + tail, kPadding);
    next += texts[i].size();
  }
  for (size_t i = 0; i < order.size(); ++i, next += entry.length_bytes) {
    const auto length = static_cast<uint32_t>(texts[i].size());
    std::memcpy(next, &length, sizeof(length));
  }
  std::fill(plain.begin() + static_cast<ptrdiff_t>(size), plain.end(), 0);
  plain.resize(size);
  return plain;
}

std::vector<char> WithLz4(const Buffer<char>& plain) {
  const auto size = static_cast<int>(plain.size());
  Buffer<char> packed(LZ4_compressBound(size));
  const int stored =
      LZ4_compress_default(plain.data(), packed.data(), size, static_cast<int>(packed.size()));
  if (stored <= 0) throw std::logic_error("LZ4 could not compress a tile");
  return {packed.data(), packed.data() + stored};
}

std::vector<char> WithSymbols(const Buffer<char>& plain, size_t text_bytes,
                              const SymbolCoder& coder) {
  Buffer<char> packed(plain.size() + text_bytes);
  const size_t codes =
      coder.Compress({plain.data(), text_bytes}, reinterpret_cast<uint8_t*>(packed.data()));
  return {packed.data(),
          std::copy(plain.data() + text_bytes, plain.data() + plain.size(), packed.data() + codes)};
}

// Symbols serve unless LZ4 packs a tile clearly smaller, as it does long or repetitive strings.
std::optional<SymbolCoder> CoderFor(const Buffer<char>& plain, size_t text_bytes, size_t tiles) {
  constexpr size_t kSampleBytes = 16384;
  constexpr size_t kBytesWorthLearning = 32 * kSampleBytes;
  if (text_bytes * tiles < kBytesWorthLearning) return std::nullopt;
  SymbolCoder coder({plain.data(), std::min(text_bytes, kSampleBytes)});
  if (WithSymbols(plain, text_bytes, coder).size() * 10 > WithLz4(plain).size() * 11)
    return std::nullopt;
  return coder;
}

template <typename Length>
void SumLengths(const char* lengths, std::span<uint32_t> offsets) {
  uint32_t end = offsets[0] = 0;
  const size_t rows = offsets.size() - 1;
#pragma GCC unroll 8
  for (size_t row = 0; row < rows; ++row) {
    Length length = 0;
    std::memcpy(&length, lengths + row * sizeof(Length), sizeof(Length));
    offsets[row + 1] = end += length;
  }
}

// Whether UnpackTextTile would stay inside `stored`, and allocate in proportion to it.
bool IsSoundEntry(const TextTileEntry& entry, std::span<const uint8_t> stored, size_t rows) {
  constexpr uint64_t kMostExpansion = 255;  // of LZ4
  const uint64_t lengths = rows * entry.length_bytes;
  if (!std::has_single_bit(entry.length_bytes) || entry.length_bytes > sizeof(uint32_t) ||
      uint64_t{entry.offset} + entry.stored_bytes > stored.size() ||
      entry.text_bytes + lengths >
          std::min<uint64_t>(kMostExpansion * entry.stored_bytes, LZ4_MAX_INPUT_SIZE))
    return false;
  if (entry.symbols == 0) return true;
  if (entry.symbols % alignof(SymbolTable) != 0 || lengths > entry.stored_bytes ||
      entry.symbols + sizeof(SymbolTable) > stored.size())
    return false;
  const auto& table = *reinterpret_cast<const SymbolTable*>(&stored[entry.symbols]);
  return std::ranges::max(table.lengths) <= sizeof(table.bytes[0]);
}

}  // namespace

Buffer<uint8_t> PackTextTiles(const StringPool& strings, std::span<const uint32_t> ids,
                              std::span<const uint32_t> order) {
  const size_t count = (order.size() + kTileRows - 1) / kTileRows;
  std::vector<TextTileEntry> entries(count);
  std::vector<std::vector<char>> tiles(count);
  const auto gather = [&](size_t tile) {
    const std::span rest = order.subspan(tile * kTileRows);
    return GatherTile(strings, ids, rest.first(std::min(kTileRows, rest.size())), entries[tile]);
  };
  const Buffer<char> first = gather(0);
  const std::optional<SymbolCoder> coder = CoderFor(first, entries[0].text_bytes, count);
  const size_t table_offset = (count * sizeof(TextTileEntry) + 7) / 8 * 8;
  tbb::parallel_for(size_t{0}, count, [&](size_t tile) {
    const Buffer<char> later = tile == 0 ? Buffer<char>() : gather(tile);
    const Buffer<char>& plain = tile == 0 ? first : later;
    if (coder) tiles[tile] = WithSymbols(plain, entries[tile].text_bytes, *coder);
    const bool suits = coder && tiles[tile].size() < plain.size();
    entries[tile].symbols = suits ? static_cast<uint32_t>(table_offset) : 0;
    if (!suits) tiles[tile] = WithLz4(plain);
  });
  size_t size = table_offset + (coder ? sizeof(SymbolTable) : 0);
  for (size_t tile = 0; tile < count; ++tile) {
    entries[tile].offset = static_cast<uint32_t>(size);
    entries[tile].stored_bytes = static_cast<uint32_t>(tiles[tile].size());
    size += tiles[tile].size();
  }
  Buffer<uint8_t> result(size);
  std::fill_n(result.data(), table_offset, 0);
  std::memcpy(result.data(), entries.data(), count * sizeof(TextTileEntry));
  if (coder) std::memcpy(result.data() + table_offset, &coder->table(), sizeof(SymbolTable));
  for (size_t tile = 0; tile < count; ++tile) {
    std::ranges::copy(tiles[tile], reinterpret_cast<char*>(result.data()) + entries[tile].offset);
  }
  return result;
}

bool AreSoundTextTiles(std::span<const uint8_t> stored, size_t rows) {
  TextTile texts;
  for (size_t tile = 0; tile * kTileRows < rows; ++tile) {
    const size_t count = std::min(kTileRows, rows - tile * kTileRows);
    TextTileEntry entry{};
    std::memcpy(&entry, &stored[tile * sizeof(entry)], sizeof(entry));
    if (!IsSoundEntry(entry, stored, count)) return false;
    const uint8_t* symbols = entry.symbols == 0 ? nullptr : &stored[entry.symbols];
    if (!UnpackTextTile(entry, reinterpret_cast<const SymbolTable*>(symbols),
                        stored.data() + entry.offset, count, texts) ||
        texts.offsets.back() != entry.text_bytes || !std::ranges::is_sorted(texts.offsets))
      return false;
    for (size_t row = 0; row < count; ++row) {
      if (!IsUtf8(texts[row])) return false;
    }
  }
  return true;
}

bool UnpackTextTile(const TextTileEntry& entry, const SymbolTable* symbols, const uint8_t* stored,
                    size_t rows, TextTile& out, std::span<const RowSpan> wanted) {
  const auto size = static_cast<int>(entry.text_bytes + rows * entry.length_bytes);
  out.bytes.clear();
  out.bytes.resize(size + kReadableAfterText);
  char* text = out.bytes.data();
  const auto* packed = reinterpret_cast<const char*>(stored);
  if (symbols == nullptr &&
      LZ4_decompress_safe(packed, text, static_cast<int>(entry.stored_bytes), size) != size)
    return false;
  const size_t codes = symbols == nullptr ? 0 : entry.stored_bytes - rows * entry.length_bytes;
  const char* lengths = symbols == nullptr ? text + entry.text_bytes : packed + codes;
  out.offsets.resize(rows + 1);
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
  if (symbols != nullptr) {
    if (wanted.empty() && !symbols->Expand({stored, codes}, text, entry.text_bytes)) return false;
    ExpandedPrefix done;
    for (const auto [first, end] : wanted) {
      if (out.offsets[end] > entry.text_bytes ||
          !symbols->ExpandPart({stored, codes}, text, out.offsets[first], out.offsets[end], done))
        return false;
    }
  }
  std::fill_n(text + entry.text_bytes, kReadableAfterText, 0);
  out.bytes.resize(entry.text_bytes + kReadableAfterText);
  return true;
}

}  // namespace circa
