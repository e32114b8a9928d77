#include "runtime/join/join_synopsis.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <mutex>
#include <numeric>

#include "base/paced.h"
#include "kernels/encode.h"

namespace circa {
namespace {

// The planes of the chunks that were made together. One large buffer gets huge pages.
struct PlaneMemory {
  Lease lease;
  Buffer<uint8_t> bytes;
};

// Copies codes to the blocks of `planes` from `first_block` on.
void WritePlanes(const void* codes, size_t rows, const PlaneView& planes, size_t first_block) {
  static const auto in_order = [] {
    std::array<uint32_t, kTileRows> order;
    std::iota(order.begin(), order.end(), 0);
    return order;
  }();
  alignas(kBlockBytes) std::array<uint8_t, kTileBlocks * kBlockBytes * 64> bytes;
  const PlaneView made{bytes.data(), static_cast<uint32_t>(BlocksFor(rows)), planes.width};
  GatherToPlanes(codes, std::span(in_order).first(rows), planes.width, bytes.data());
  for (int band = 0; band < planes.bands(); ++band) {
    std::memcpy(const_cast<uint8_t*>(planes.data) + planes.Offset(band, first_block),
                made.data + made.Offset(band, 0),
                size_t{made.blocks} * made.PlanesIn(band) * kBlockBytes);
  }
}

class Synopsis : public ChunkFiller {
 public:
  Synopsis(std::shared_ptr<const SegmentLink> link, std::shared_ptr<const PlaceCodes> codes,
           Type type, bool is_outer)
      : link_(std::move(link)),
        codes_(std::move(codes)),
        filled_(BlocksFor(link_->rows) / kTileBlocks + 1) {
    auto [ordinals, has_nulls] = codes_->ExtentOf(*link_);
    has_nulls = has_nulls || (is_outer && link_->may_miss);
    if (ordinals && has_nulls && link_->rows == 1) {
      // With one row, there is no count between none and all.
      uint64_t ordinal = 0;
      codes_->Gather(link_->Follow(0, 1), 1, &ordinal);
      if (ordinal < ordinals->first || ordinal > ordinals->last) ordinals.reset();
      has_nulls = false;
    }
    if (ordinals) {
      chunk_ = codes_->ChunkOf(*ordinals);
      chunk_.null_count = has_nulls ? 1 : 0;
      least_ = ordinals->first;
    } else {
      chunk_.encoding = IsText(type)   ? Encoding::kDictionary
                        : IsReal(type) ? Encoding::kShortDecimal
                                       : Encoding::kInteger;
      chunk_.min = chunk_.max = Value::Null(type);
      chunk_.null_count = link_->rows;
    }
    const auto blocks = static_cast<uint32_t>(BlocksFor(link_->rows));
    chunk_.codes = {nullptr, blocks,
                    static_cast<int>(std::bit_width(static_cast<uint64_t>(chunk_.max_code)))};
    chunk_.validity = {nullptr, blocks, chunk_.null_count > 0 ? 1 : 0};
  }

  size_t bytes() const { return chunk_.codes.bytes() + chunk_.validity.bytes(); }
  void Settle(std::shared_ptr<const PlaneMemory> memory, size_t offset) {
    memory_ = std::move(memory);
    chunk_.codes.data = memory_->bytes.data() + offset;
    chunk_.validity.data = chunk_.codes.data + chunk_.codes.bytes();
  }
  const ColumnChunk& chunk() const { return chunk_; }

  void Fill(size_t first_block, size_t block_count) const override {
    for (size_t end = first_block + block_count; first_block < end && bytes() > 0;) {
      const size_t blocks = std::min(end - first_block, kTileBlocks - first_block % kTileBlocks);
      FillInTile(first_block, blocks);
      first_block += blocks;
    }
  }

 private:
  void FillInTile(size_t first_block, size_t blocks) const {
    std::atomic<uint8_t>& filled = filled_[first_block / kTileBlocks];
    const auto flags_of = [](size_t first, size_t count) {
      return ((1U << count) - 1) << (first % kTileBlocks);
    };
    const unsigned wanted = flags_of(first_block, blocks);
    if ((wanted & ~filled.load(std::memory_order_acquire)) == 0) return;
    const std::scoped_lock lock(mutex_);
    // Others may be reading the blocks that are filled.
    while (const unsigned missing = wanted & ~filled.load(std::memory_order_relaxed)) {
      const int skipped = std::countr_zero(missing);
      const size_t first = first_block / kTileBlocks * kTileBlocks + skipped;
      const size_t count = std::countr_one(missing >> skipped);
      Write(first, count);
      filled.fetch_or(flags_of(first, count), std::memory_order_release);
    }
  }

  void Write(size_t first_block, size_t blocks) const {
    const size_t rows = std::min(blocks * kBlockRows, link_->rows - first_block * kBlockRows);
    std::array<uint64_t, kTileRows> codes;
    std::array<uint8_t, kTileRows> valid{};
    if (chunk_.null_count < link_->rows) {
      codes_->Gather(link_->Follow(first_block, blocks), rows, codes.data());
      const auto max_code = static_cast<uint64_t>(chunk_.max_code);
      const uint64_t least = least_;
      for (size_t row = 0; row < rows; ++row) {
        const uint64_t code = codes[row] - least;
        valid[row] = code <= max_code ? 1 : 0;
        codes[row] = code <= max_code ? code : 0;
      }
    }
    if (chunk_.validity.width > 0) WritePlanes(valid.data(), rows, chunk_.validity, first_block);
    if (chunk_.codes.width == 0) return;
    NarrowToCodes({reinterpret_cast<int64_t*>(codes.data()), rows}, 0, 1, chunk_.codes.width);
    WritePlanes(codes.data(), rows, chunk_.codes, first_block);
  }

  std::shared_ptr<const SegmentLink> link_;
  std::shared_ptr<const PlaceCodes> codes_;
  std::shared_ptr<const PlaneMemory> memory_;
  ColumnChunk chunk_;
  uint64_t least_ = 0;
  mutable std::mutex mutex_;
  mutable std::vector<std::atomic<uint8_t>> filled_;  // for each tile, a bit for each block
};

}  // namespace

std::vector<ColumnChunk> SynopsisOf(const Table& table, const Link& link,
                                    const std::shared_ptr<const PlaceCodes>& codes, Type type,
                                    bool is_outer, const Lineage& lineage, DerivedCache& cache) {
  std::vector<std::shared_ptr<const Synopsis>> synopses;
  std::vector<std::pair<Lineage, std::shared_ptr<Synopsis>>> added;
  size_t bytes = 0;
  for (size_t i = 0; i < table.segments.size(); ++i) {
    Checkpoint();
    Lineage own = lineage + Lineage::Of(table, i);
    if (synopses.emplace_back(cache.Find<Synopsis>(own)) != nullptr) continue;
    added.emplace_back(std::move(own),
                       std::make_shared<Synopsis>(link.segments[i], codes, type, is_outer));
    synopses.back() = added.back().second;
    bytes += synopses.back()->bytes();
  }
  if (!added.empty()) {
    auto memory = std::make_shared<PlaneMemory>(
        cache.Reserve(static_cast<double>(bytes), "the columns of a join"));
    memory->bytes.resize(bytes + kCacheLine);
    size_t offset = 0;
    for (auto& [own, synopsis] : added) {
      synopsis->Settle(memory, std::exchange(offset, offset + synopsis->bytes()));
      cache.Keep(own, std::move(synopsis));
    }
  }
  std::vector<ColumnChunk> chunks;
  chunks.reserve(synopses.size());
  for (auto& synopsis : synopses)
    chunks.emplace_back(synopsis->chunk()).filler = std::move(synopsis);
  return chunks;
}

}  // namespace circa
