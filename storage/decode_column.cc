#include "storage/decode_column.h"

#include <array>

#include "kernels/arithmetic.h"

namespace circa {
namespace {

using Codes = std::array<int64_t, kTileRows + kDecodeSlack>;

CodeScale ScaleOf(const ColumnChunk& chunk) {
  return {static_cast<uint64_t>(chunk.base), chunk.step};
}

void DecodeWide(Tile& tile, int column, RowChoice rows, Int128* out) {
  const ColumnChunk& chunk = tile.chunk(column);
  Codes low;
  Codes high;
  DecodeIntegers(tile.Codes(column, rows), rows, {}, low.data());
  DecodeIntegers(tile.Codes(column, rows), rows, {}, high.data(), 64 / kBandPlanes);
  const Int128 base = chunk.base;
  const uint64_t step = chunk.step;
  for (size_t row = 0; row < rows.count; ++row) {
    const UInt128 code = static_cast<UInt128>(high[row]) << 64 | static_cast<uint64_t>(low[row]);
    out[row] = static_cast<Int128>(base + code * step);
  }
}

void DecodeReals(Tile& tile, int column, RowChoice rows, bool is_float, double* out) {
  const ColumnChunk& chunk = tile.chunk(column);
  if (chunk.encoding == Encoding::kShortDecimal) {
    const auto divisor = static_cast<double>(PowerOfTen(chunk.digits));
    DecodeFractions(tile.Codes(column, rows), rows, ScaleOf(chunk), divisor, out);
    if (!is_float) return;
    for (size_t row = 0; row < rows.count; ++row) out[row] = RoundToFloat(out[row]);
  } else if (is_float) {
    Codes bits;
    DecodeIntegers(tile.Codes(column, rows), rows, ScaleOf(chunk), bits.data());
    for (size_t row = 0; row < rows.count; ++row) {
      out[row] = FromOrderedBits(static_cast<uint32_t>(bits[row]));
    }
  } else {
    DecodeOrderedBits(tile.Codes(column, rows), rows, ScaleOf(chunk), out);
  }
}

void DecodeTexts(Tile& tile, int column, RowChoice rows, std::string_view* out) {
  const ColumnChunk& chunk = tile.chunk(column);
  if (chunk.encoding == Encoding::kText) {
    const auto [bytes, offsets] = tile.TextsOf(column, rows);
    ForChosenRows(rows, [&](size_t row) {
      *out++ = {bytes + offsets[row], offsets[row + 1] - offsets[row]};
    });
  } else if (chunk.dictionary.size == 0) {
    std::fill_n(out, rows.count, std::string_view());
  } else {
    const Dictionary dictionary = tile.DictionaryOf(column);
    Codes codes;
    DecodeIntegers(tile.Codes(column, rows), rows, {}, codes.data());
    for (size_t row = 0; row < rows.count; ++row) out[row] = dictionary[codes[row]];
  }
}

}  // namespace

void DecodeColumn(Tile& tile, int column, RowChoice rows, Vector& out, CodeScale scale) {
  const ColumnChunk& chunk = tile.chunk(column);
  switch (PhysicalOf(out.type)) {
    case Physical::kInt64:
      scale = {scale.base + scale.step * ScaleOf(chunk).base, scale.step * chunk.step};
      DecodeIntegers(tile.Codes(column, rows), rows, scale, out.integers.data());
      break;
    case Physical::kInt128:
      DecodeWide(tile, column, rows, out.wide.data());
      break;
    case Physical::kDouble:
      DecodeReals(tile, column, rows, out.type.id == TypeId::kFloat, out.reals.data());
      break;
    case Physical::kText:
      DecodeTexts(tile, column, rows, out.texts.data());
      break;
  }
  if (chunk.null_count > 0) {
    out.valid.resize(rows.count);
    DecodeBytes(tile.Validity(column), rows, out.valid.data());
  }
}

void DecodeOrdinals(Tile& tile, int column, const Domain& domain, RowChoice rows, Vector& out) {
  const Domain::CodeMap& map = domain.MapOf(tile.segment());
  int64_t* ordinals = out.integers.data();
  if (map.table.empty()) {
    const int dropped = tile.stored(column).codes.width - tile.chunk(column).codes.width;
    DecodeIntegers(tile.Codes(column, rows), rows, {map.offset, map.stride << (dropped % 64)},
                   ordinals);
  } else {
    DecodeIntegers(tile.Codes(column, rows), rows, {}, ordinals);
    const uint32_t* table = map.table.data();
#pragma GCC unroll 4
    for (size_t row = 0; row < rows.count; ++row) ordinals[row] = table[ordinals[row]];
  }
  if (tile.chunk(column).null_count > 0) {
    std::array<uint8_t, kTileRows + kDecodeSlack> valid;
    DecodeBytes(tile.Validity(column), rows, valid.data());
    FillNulls(ordinals, valid.data(), static_cast<int64_t>(domain.size()), rows.count, ordinals);
  }
}

}  // namespace circa
