#include "storage/tile.h"

#include <algorithm>
#include <array>

#include "base/paced.h"
#include "storage/segment_image.h"

namespace circa {

size_t RowsIn(const Table& table, Piece piece) {
  const size_t rows = table.segments[piece.segment]->rows;
  return std::min(rows, (piece.first + piece.blocks) * kBlockRows) -
         std::min(rows, piece.first * kBlockRows);
}

CodeSet CodesOf(const OrdinalSet& ordinals, const Table& table, int column, const Domain& domain,
                size_t segment) {
  const Segment& stored = *table.segments[segment];
  const ColumnChunk& chunk = stored.columns[column];
  CodeSet set;
  set.nulls = chunk.null_count > 0 && ordinals.Contains(domain.size());
  if (chunk.null_count == stored.rows) return set;
  PacedForEach(ordinals.ranges(), [&](const CodeRange& range) {
    if (const auto codes = domain.Codes(segment, range.first, range.last)) {
      set.codes.Add(codes->first, codes->last);
    }
  });
  return set;
}

void Tile::Open(Piece at, Piece next) {
  Checkpoint();
  Prefetch(next);
  used_.clear();
  segment_ = table_.segments[at.segment].get();
  opened_at_ = at_ = at;
  rows_ = RowsIn(table_, at);
  ++opened_;
}

void Tile::Prefetch(Piece next) {
  prefetcher_.Restart();
  if (next.blocks == 0) return;
  for (const int column : used_) {
    const ColumnChunk& coming = table_.segments[next.segment]->columns[column];
    // A comparison or a coarse precision may have left the lower bands unread.
    const size_t read = uses_[column].code_bytes;
    const bool whole = read == opened_at_.blocks * stored(column).codes.width * kBlockBytes;
    size_t planes = 0;
    for (int band = coming.codes.bands() - 1; band >= 0; --band) {
      planes += coming.codes.PlanesIn(band);
      if (!whole && planes * opened_at_.blocks * kBlockBytes > read) break;
      prefetcher_.Add(coming.codes.data + coming.codes.Offset(band, next.first),
                      next.blocks * coming.codes.PlanesIn(band));
    }
    if (coming.null_count > 0) {
      prefetcher_.Add(coming.validity.data + coming.validity.Offset(0, next.first), next.blocks);
    }
  }
}

void Tile::Touch(int column) {
  if (uses_[column].tile == opened_) return;
  const ColumnChunk& read = chunk(column);
  TouchTopBands(*segment_, column, read.codes.bands(), opened_at_.first, opened_at_.blocks);
  bytes_read_ += opened_at_.blocks * read.validity.width * kBlockBytes;
  uses_[column] = {opened_};
  used_.push_back(column);
}

PlaneSpan Tile::Span(int column, const ColumnChunk& chunk) {
  Touch(column);
  // A filter may compare more planes than are read of the values.
  if (precision_ != nullptr && chunk.codes.width > this->chunk(column).codes.width)
    TouchTopBands(*segment_, column, chunk.codes.bands(), at_.first, at_.blocks);
  return {chunk.codes, at_.first, at_.blocks, &prefetcher_};
}

void Tile::CountCodes(int column, size_t bytes) {
  size_t& counted = uses_[column].code_bytes;
  if (bytes > counted) bytes_read_ += bytes - std::exchange(counted, bytes);
}

PlaneSpan Tile::Codes(int column) {
  const PlaneSpan span = Span(column, chunk(column));
  CountCodes(column, opened_at_.blocks * span.planes.width * kBlockBytes);
  return span;
}

PlaneSpan Tile::Codes(int column, RowChoice rows) {
  if (rows.mask == nullptr || rows.count * 4 > at_.blocks * 3) return Codes(column);
  const PlaneSpan span = Span(column, chunk(column));
  // What a comparison has read of the tile is at hand already.
  const size_t fetched = uses_[column].code_bytes / (opened_at_.blocks * kBlockBytes);
  ForChosenRows(rows, [&](size_t row) {
    size_t planes = 0;
    for (int band = span.planes.bands() - 1; band >= 0; --band) {
      const size_t count = span.planes.PlanesIn(band);
      if ((planes += count) <= fetched) continue;
      const uint8_t* data =
          span.planes.data + span.planes.Offset(band, span.first + row / kBlockRows);
      for (size_t line = 0; line < count; ++line) __builtin_prefetch(data + line * kBlockBytes);
      bytes_read_ += count * kBlockBytes;
    }
  });
  return span;
}

PlaneSpan Tile::Validity(int column) {
  Touch(column);
  return {chunk(column).validity, at_.first, at_.blocks};
}

const Mask& Tile::ValidRows(int column) {
  // A single plane is laid out just as a mask is.
  const PlaneSpan span = Validity(column);
  return *reinterpret_cast<const Mask*>(span.planes.data + span.planes.Offset(0, span.first));
}

const Dictionary& Tile::DictionaryOf(int column) {
  segment_->TouchDictionary(column);
  return chunk(column).dictionary;
}

Tile::Texts Tile::TextsOf(int column, RowChoice rows) {
  constexpr size_t kMostSpans = kTileRows / 48;
  Unpacked& unpacked = unpacked_[column];
  const size_t tile = at_.first / kTileBlocks;
  const bool is_new = unpacked.segment != segment_ || unpacked.tile != tile;
  if (is_new || !unpacked.is_whole) {
    // A second call unpacks all rows, which leaves the first one's as they are.
    std::array<RowSpan, kMostSpans> wanted;
    size_t spans = 0;
    const auto want = [&, skipped = first_row() % kTileRows](size_t first, size_t end) {
      wanted[spans++] = {static_cast<uint32_t>(skipped + first),
                         static_cast<uint32_t>(skipped + end)};
    };
    if (is_new && rows.count <= kMostSpans) {
      ForChosenRows(rows, [&](size_t row) { want(row, row + 1); });
    } else if (is_new && opened_at_.blocks <= kTileBlocks / 2 && at_.blocks == opened_at_.blocks) {
      want(0, rows_);
    }
    unpacked.segment = nullptr;
    const size_t bytes = segment_->ReadText(column, tile, unpacked.texts, {wanted.data(), spans});
    bytes_read_ += is_new ? bytes : 0;
    unpacked.segment = segment_;
    unpacked.tile = tile;
    unpacked.is_whole = spans == 0;
  }
  return {unpacked.texts.bytes.data(), unpacked.texts.offsets.data() + first_row() % kTileRows};
}

void Tile::SelectCodes(int column, const ColumnChunk& chunk, CodeRange range,
                       const Mask& candidates, Mask& out) {
  if (range.last == chunk.max_code) {
    if (range.first == 0) return out.Slice(candidates, 0, at_.blocks);
    range.last = ~uint64_t{0} >> (64 - chunk.codes.width);  // spares a comparison
  }
  CountCodes(column, SelectRange(Span(column, chunk), range, candidates, out));
}

void Tile::Select(int column, const CodeSet& set, const Mask& candidates, Mask& out,
                  Certainty certainty) {
  const ColumnChunk& whole = stored(column);
  const ColumnChunk& read =
      certainty == Certainty::kExact ? whole : precision_->filters.Chunk(at_.segment, column);
  const int dropped = whole.codes.width - read.codes.width;
  const size_t blocks = at_.blocks;
  bool is_empty = true;
  bool has_zero = false;
  Mask more;
  for (const CodeRange& range : set.codes.ranges()) {
    // From the first coarse code to the one after the last.
    const UInt128 rest = (UInt128{1} << dropped) - 1;
    const bool inward = certainty == Certainty::kSure;
    const UInt128 begin = (range.first + (inward ? rest : 0)) >> dropped;
    const bool rounds_up = !inward || range.last == whole.max_code;
    const UInt128 end = (UInt128{range.last} + 1 + (rounds_up ? rest : 0)) >> dropped;
    if (begin >= end) continue;
    Spend(blocks);
    has_zero = has_zero || begin == 0;
    SelectCodes(column, read, {static_cast<uint64_t>(begin), static_cast<uint64_t>(end - 1)},
                candidates, is_empty ? out : more);
    if (!std::exchange(is_empty, false)) CombineMasks(MaskOp::kOr, out, more, blocks, out);
  }
  if (is_empty) out.Clear(blocks);
  // NULLs have code 0.
  if (whole.null_count == 0 || set.nulls == has_zero) return;
  if (set.nulls) {
    CombineMasks(MaskOp::kAndNot, candidates, ValidRows(column), blocks, more);
    CombineMasks(MaskOp::kOr, out, more, blocks, out);
  } else {
    CombineMasks(MaskOp::kAnd, out, ValidRows(column), blocks, out);
  }
}

size_t Tile::SelectBeyond(int column, uint64_t bits, bool above, const Mask& candidates,
                          Mask& out) {
  const ColumnChunk& read = chunk(column);
  const Type type = table_.fields[column].type;
  const uint64_t codes = static_cast<uint64_t>(read.max_code) + 1;
  const uint64_t begin = !above ? 0 : bits + 1 == 0 ? codes : CodesBelow(read, type, bits + 1);
  const uint64_t end = above ? codes : CodesBelow(read, type, bits);
  if (begin >= end) {
    out.Clear(at_.blocks);
    return 0;
  }
  SelectCodes(column, read, {begin, end - 1}, candidates, out);
  return CountRows(out, at_.blocks);
}

}  // namespace circa
