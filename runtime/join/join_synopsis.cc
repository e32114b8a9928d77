#include "runtime/join/join_synopsis.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

#include "base/coroutine.h"
#include "base/paced.h"

namespace circa {
namespace {

// The planes of the chunks that were made together. One large buffer gets huge pages.
struct PlaneMemory {
  Lease lease;
  Buffer<uint8_t> bytes;
};

class Synopsis : public ChunkFiller {
 public:
  Synopsis(std::shared_ptr<const SegmentLink> link, std::shared_ptr<const PlaceCodes> codes,
           Type type, bool is_outer)
      : link_(std::move(link)),
        codes_(std::move(codes)),
        filled_(BlocksFor(link_->reach.rows) / kTileBlocks + 1) {
    Reach reach = link_->reach;
    if (reach.rows == 1 && reach.places) {
      // With one row, there is no count of NULLs between none and all.
      const uint32_t place = *link_->Follow(0, 1);
      reach.may_miss = place > reach.places->last;
      reach.places = reach.may_miss ? std::nullopt : std::optional(CodeRange{place, place});
    }
    auto [ordinals, has_nulls] = codes_->ExtentOf(reach);
    has_nulls = has_nulls || (is_outer && reach.may_miss);
    if (ordinals) {
      chunk_ = codes_->ChunkOf(*ordinals);
      chunk_.null_count = has_nulls ? 1 : 0;
      ordinals_ = *ordinals;
    } else {
      chunk_.encoding = IsText(type)   ? Encoding::kDictionary
                        : IsReal(type) ? Encoding::kShortDecimal
                                       : Encoding::kInteger;
      chunk_.min = chunk_.max = Value::Null(type);
      chunk_.null_count = link_->reach.rows;
    }
    const auto blocks = static_cast<uint32_t>(BlocksFor(link_->reach.rows));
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
    Checkpoint();
    const Unpaused unpaused;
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
    const size_t rows = std::min(blocks * kBlockRows, link_->reach.rows - first_block * kBlockRows);
    if (chunk_.null_count < link_->reach.rows)
      return codes_->Write({link_->Follow(first_block, blocks), rows}, ordinals_, chunk_,
                           first_block);
    std::memset(const_cast<uint8_t*>(chunk_.validity.data) + first_block * kBlockBytes, 0,
                blocks * kBlockBytes);
  }

  std::shared_ptr<const SegmentLink> link_;
  std::shared_ptr<const PlaceCodes> codes_;
  std::shared_ptr<const PlaneMemory> memory_;
  ColumnChunk chunk_;
  CodeRange ordinals_;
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
