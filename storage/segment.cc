#include "storage/segment.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <stdexcept>

#include "kernels/encode.h"
#include "storage/segment_image.h"
#include "storage/text_tiles.h"

namespace circa {
namespace {

TextTileEntry EntryOf(const SegmentImage& image, size_t column, size_t tile) {
  TextTileEntry entry{};
  const size_t start = image.columns[column].strings + tile * sizeof(entry);
  std::memcpy(&entry, image.Read(start, sizeof(entry)), sizeof(entry));
  return entry;
}

}  // namespace

static_assert(std::endian::native == std::endian::little, "the stored layout is little-endian");

void SegmentImage::Arrange(const Segment& segment) {
  size = 0;
  const auto place = [&](size_t bytes) {
    const size_t offset = size;
    size += (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    return offset;
  };
  const size_t plane_bytes = segment.blocks() * kBlockBytes;
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i].codes = place(plane_bytes * segment.columns[i].codes.width);
    columns[i].validity = place(segment.columns[i].null_count > 0 ? plane_bytes : 0);
    columns[i].strings = place(columns[i].string_bytes);
  }
  head_places = place(head_rows * sizeof(uint32_t));
  place(kCacheLine);
}

void SegmentImage::Attach(const uint8_t* bytes, Segment& segment) {
  data = bytes;
  const auto blocks = static_cast<uint32_t>(segment.blocks());
  for (size_t i = 0; i < columns.size(); ++i) {
    ColumnChunk& chunk = segment.columns[i];
    chunk.codes = {data + columns[i].codes, blocks, chunk.codes.width};
    chunk.validity = {data + columns[i].validity, blocks, chunk.null_count > 0 ? 1 : 0};
    if (chunk.encoding != Encoding::kDictionary) continue;
    Dictionary& dictionary = chunk.dictionary;
    dictionary.offsets = reinterpret_cast<const uint32_t*>(data + columns[i].strings);
    dictionary.bytes = reinterpret_cast<const char*>(dictionary.offsets + dictionary.size + 1);
  }
}

void TouchTopBands(const Segment& segment, size_t column, int bands, size_t first_block,
                   size_t block_count) {
  const ColumnChunk& chunk = segment.columns[column];
  const SegmentImage& image = *segment.image;
  const size_t blocks = segment.blocks();
  if ((chunk.filler == nullptr && !image.verifier) || first_block >= blocks) return;
  block_count = std::min(block_count, blocks - first_block);
  if (chunk.filler != nullptr) return chunk.filler->Fill(first_block, block_count);
  const ChunkVerifier& verifier = *image.verifier;
  const auto for_each_band = [&](const auto& visit) {
    const auto from_band = [&](const PlaneView& planes, int lowest) {
      for (int band = lowest; band < planes.bands(); ++band) {
        const size_t start = planes.data - image.data + planes.Offset(band, 0);
        const size_t block_bytes = planes.PlanesIn(band) * kBlockBytes;
        visit(start + first_block * block_bytes, block_count * block_bytes,
              start + blocks * block_bytes);
      }
    };
    if (!chunk.is_simulated) from_band(chunk.codes, chunk.codes.bands() - bands);
    from_band(chunk.validity, 0);
  };
  // The disk works on all bands at once.
  bool is_verified = true;
  for_each_band([&](size_t offset, size_t size, size_t end) {
    if (verifier.IsVerified(offset, size)) return;
    is_verified = false;
    verifier.Request(offset, size, end);
  });
  if (is_verified) return;
  for_each_band(
      [&](size_t offset, size_t size, size_t end) { verifier.Verify(offset, size, end); });
}

void Segment::Touch(size_t column, size_t first_block, size_t block_count) const {
  TouchTopBands(*this, column, columns[column].codes.bands(), first_block, block_count);
}

void Segment::TouchDictionary(size_t column) const {
  if (columns[column].encoding != Encoding::kDictionary || columns[column].filler) return;
  image->Read(image->columns[column].strings, image->columns[column].string_bytes);
}

size_t Segment::TextBytes(size_t column, size_t tile) const {
  return EntryOf(*image, column, tile).stored_bytes;
}

size_t Segment::ReadText(size_t column, size_t tile, TextTile& out,
                         std::span<const RowSpan> wanted) const {
  const size_t start = image->columns[column].strings;
  const TextTileEntry entry = EntryOf(*image, column, tile);
  const uint8_t* symbols =
      entry.symbols == 0 ? nullptr : image->Read(start + entry.symbols, sizeof(SymbolTable));
  if (!UnpackTextTile(entry, reinterpret_cast<const SymbolTable*>(symbols),
                      image->Read(start + entry.offset, entry.stored_bytes),
                      std::min(kTileRows, rows - tile * kTileRows), out, wanted))
    throw std::logic_error("a tile of text does not decompress to its recorded size");
  return entry.stored_bytes;
}

std::shared_ptr<const Segment> BareSegment(uint64_t id, uint32_t rows) {
  static const auto image = std::make_shared<const SegmentImage>();
  return std::make_shared<const Segment>(Segment{.id = id, .rows = rows, .image = image});
}

void Segment::ToInputOrder(std::span<uint32_t> positions) const {
  Permute(id, rows, positions);
  const size_t head_rows = image->head_rows;
  if (head_rows == 0) return;
  const auto* places = reinterpret_cast<const uint32_t*>(
      image->Read(image->head_places, head_rows * sizeof(uint32_t)));
  if (is_head) {
    for (uint32_t& position : positions) position = places[position];
    return;
  }
  // Head row i comes after places[i] − i body rows, so a binary search counts the head rows before
  // a body row. A block of searches moves in step, so that none waits for its own loads.
  for (size_t first = 0; first < positions.size(); first += kBlockRows) {
    const std::span block =
        positions.subspan(first, std::min(kBlockRows, positions.size() - first));
    std::array<uint32_t, kBlockRows> before{};
    for (size_t left = head_rows + 1; left > 1; left -= left / 2) {
      const auto half = static_cast<uint32_t>(left / 2);
      for (size_t i = 0; i < block.size(); ++i) {
        const uint32_t probe = before[i] + half - 1;
        before[i] += half & -static_cast<uint32_t>(places[probe] - probe <= block[i]);
      }
    }
    for (size_t i = 0; i < block.size(); ++i) block[i] += before[i];
  }
}

}  // namespace circa
