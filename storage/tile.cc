#include "storage/tile.h"

#include <algorithm>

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
  for (const CodeRange& range : ordinals.ranges()) {
    if (const auto codes = domain.Codes(segment, range.first, range.last)) {
      set.codes.Add(codes->first, codes->last);
    }
  }
  return set;
}

void Tile::Open(Piece at, Piece next) {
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
    const ColumnChunk& stored = table_.segments[next.segment]->columns[column];
    // A comparison may have left the lower bands unread.
    const size_t read = uses_[column].code_bytes;
    const bool whole = read == opened_at_.blocks * chunk(column).codes.width * kBlockBytes;
    size_t planes = 0;
    for (int band = stored.codes.bands() - 1; band >= 0; --band) {
      planes += stored.codes.PlanesIn(band);
      if (!whole && planes * opened_at_.blocks * kBlockBytes > read) break;
      prefetcher_.Add(stored.codes.data + stored.codes.Offset(band, next.first),
                      next.blocks * stored.codes.PlanesIn(band));
    }
    if (stored.null_count > 0) {
      prefetcher_.Add(stored.validity.data + stored.validity.Offset(0, next.first), next.blocks);
    }
  }
}

void Tile::Touch(int column) {
  if (uses_[column].tile == opened_) return;
  segment_->Touch(column, opened_at_.first, opened_at_.blocks);
  bytes_read_ += opened_at_.blocks * chunk(column).validity.width * kBlockBytes;
  uses_[column] = {opened_};
  used_.push_back(column);
}

PlaneSpan Tile::Span(int column) {
  Touch(column);
  return {chunk(column).codes, at_.first, at_.blocks, &prefetcher_};
}

void Tile::CountCodes(int column, size_t bytes) {
  size_t& counted = uses_[column].code_bytes;
  if (bytes > counted) bytes_read_ += bytes - std::exchange(counted, bytes);
}

PlaneSpan Tile::Codes(int column) {
  const PlaneSpan span = Span(column);
  CountCodes(column, opened_at_.blocks * span.planes.width * kBlockBytes);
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

Tile::Texts Tile::TextsOf(int column) {
  Unpacked& unpacked = unpacked_[column];
  const size_t tile = at_.first / kTileBlocks;
  if (unpacked.segment != segment_ || unpacked.tile != tile) {
    unpacked.segment = nullptr;
    bytes_read_ += segment_->ReadText(column, tile, unpacked.texts);
    unpacked.segment = segment_;
    unpacked.tile = tile;
  }
  return {unpacked.texts.bytes.data(), unpacked.texts.offsets.data() + first_row() % kTileRows};
}

void Tile::Select(int column, const CodeSet& set, const Mask& candidates, Mask& out) {
  const ColumnChunk& stored = chunk(column);
  const size_t blocks = at_.blocks;
  const std::vector<CodeRange>& ranges = set.codes.ranges();
  if (ranges.empty()) out.Clear(blocks);
  Mask more;
  for (size_t i = 0; i < ranges.size(); ++i) {
    CodeRange range = ranges[i];
    if (range.last == stored.max_code) {
      if (range.first == 0) {
        std::copy_n(candidates.words.data(), blocks * kBlockWords, out.words.data());
        break;
      }
      range.last = ~uint64_t{0} >> (64 - stored.codes.width);  // spares a comparison
    }
    CountCodes(column, SelectRange(Span(column), range, candidates, i == 0 ? out : more));
    if (i > 0) CombineMasks(MaskOp::kOr, out, more, blocks, out);
  }
  // NULLs have code 0.
  if (stored.null_count == 0 || set.nulls == set.codes.Contains(0)) return;
  if (set.nulls) {
    CombineMasks(MaskOp::kAndNot, candidates, ValidRows(column), blocks, more);
    CombineMasks(MaskOp::kOr, out, more, blocks, out);
  } else {
    CombineMasks(MaskOp::kAnd, out, ValidRows(column), blocks, out);
  }
}

}  // namespace circa
