#include "storage/bin_encoder.h"

#include <algorithm>
#include <bit>

#include "base/parallel.h"
#include "kernels/encode.h"
#include "storage/column_encoder.h"
#include "storage/decode_column.h"

namespace circa {
namespace {

// Every bin lists the texts of all its rows.
constexpr uint64_t kMostTexts = 1 << 17;

// One column of one bin. Values are held as numbers in their order: ordinals, or ordered bits.
struct BinColumn {
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  UInt128 sum = 0;
  double real_sum = 0;
  uint32_t nulls = 0;
  std::vector<bool> has_text;  // by ordinal

  uint32_t kept = 0;
  Buffer<int64_t> numbers;
  Buffer<uint8_t> valid;
};

// Makes one column of all bins.
class ColumnBinner {
 public:
  ColumnBinner(const Table& table, int column, std::span<const BinShape> shapes)
      : table_(table),
        column_(column),
        type_(table.fields[column].type),
        domain_(FitsBins(table, column) ? DomainOf(table, column) : nullptr),
        bins_(shapes.size()) {
    for (size_t i = 0; i < shapes.size(); ++i) {
      bins_[i].valid.assign(shapes[i].kept, 0);
      if (domain_ == nullptr) {
        bins_[i].nulls = shapes[i].rows;
        continue;
      }
      bins_[i].numbers.resize(shapes[i].kept);
      bins_[i].has_text.resize(domain_->is_text() ? domain_->size() : 0);
    }
  }

  void Gather(const BinMarks& marks) {
    if (domain_ == nullptr) return;
    Tile tile(table_);
    Vector decoded(domain_->countable() ? Type{TypeId::kBigInt} : type_, kTileRows + kDecodeSlack);
    for (size_t segment = 0; segment < marks.size(); ++segment) {
      tile.ForEach({segment, 0, table_.segments[segment]->blocks()}, [&] {
        Checkpoint();
        decoded.Reset(decoded.type, tile.rows());
        const auto own = std::span(marks[segment]).subspan(tile.first_row(), tile.rows());
        domain_->countable() ? AddOrdinals(tile, own, decoded) : AddReals(tile, own, decoded);
      });
    }
  }

  // `codes` and `valid` get what the result's planes are written from.
  EncodedColumn Encode(size_t index, const BinShape& shape, Buffer<int64_t>& codes,
                       Buffer<uint8_t>& valid) {
    BinColumn bin = std::move(bins_[index]);
    EncodedColumn encoded;
    ColumnChunk& chunk = encoded.chunk;
    if (bin.nulls == shape.rows) {
      chunk.encoding = IsText(type_)   ? Encoding::kDictionary
                       : IsReal(type_) ? Encoding::kShortDecimal
                                       : Encoding::kInteger;
      chunk.min = chunk.max = Value::Null(type_);
      if (IsText(type_)) encoded.strings = PackDictionary({});
    } else {
      FillNulls(bin.numbers, bin.valid.data(), static_cast<int64_t>(bin.least));
      IsText(type_) ? DescribeTexts(bin, encoded) : DescribeNumbers(bin, shape, chunk);
      chunk.codes.width = std::bit_width(static_cast<uint64_t>(chunk.max_code));
      NarrowToCodes(bin.numbers, static_cast<int64_t>(bin.least), 1, chunk.codes.width);
      const size_t words = (shape.kept * CodeBytes(chunk.codes.width) + 7) / 8;
      codes.assign(bin.numbers.begin(), bin.numbers.begin() + static_cast<ptrdiff_t>(words));
      encoded.low_codes = codes.data();
    }
    chunk.null_count = bin.nulls;
    if (bin.nulls > 0) valid = std::move(bin.valid);
    encoded.valid = valid.data();
    return encoded;
  }

 private:
  static void Add(BinColumn& bin, uint64_t number, bool is_null, bool is_kept) {
    if (is_kept) {
      bin.numbers[bin.kept] = static_cast<int64_t>(number);
      bin.valid[bin.kept++] = is_null ? 0 : 1;
    }
    if (is_null) {
      ++bin.nulls;
      return;
    }
    if (number < bin.least) bin.least = number;
    if (number > bin.greatest) bin.greatest = number;
    bin.sum += number;
  }

  void AddOrdinals(Tile& tile, std::span<const uint32_t> marks, Vector& decoded) {
    DecodeOrdinals(tile, column_, *domain_, {.count = marks.size()}, decoded);
    const uint64_t null = domain_->size();
    const bool is_text = domain_->is_text();
    for (size_t row = 0; row < marks.size(); ++row) {
      if (marks[row] == kNoBin) continue;
      BinColumn& bin = bins_[marks[row] / 2];
      const auto ordinal = static_cast<uint64_t>(decoded.integers[row]);
      Add(bin, ordinal, ordinal == null, marks[row] % 2 == 1);
      if (is_text && ordinal != null && !bin.has_text[ordinal]) bin.has_text[ordinal] = true;
    }
  }

  void AddReals(Tile& tile, std::span<const uint32_t> marks, Vector& decoded) {
    DecodeColumn(tile, column_, {.count = marks.size()}, decoded);
    for (size_t row = 0; row < marks.size(); ++row) {
      if (marks[row] == kNoBin) continue;
      BinColumn& bin = bins_[marks[row] / 2];
      const double value = decoded.reals[row];
      Add(bin, is_single() ? OrderedBits(static_cast<float>(value)) : OrderedBits(value),
          decoded.IsNull(row), marks[row] % 2 == 1);
      if (!decoded.IsNull(row)) bin.real_sum += value;
    }
  }

  bool is_single() const { return type_.id == TypeId::kFloat; }

  Value RealOf(uint64_t number) const {
    return Value::Real(
        is_single() ? FromOrderedBits(static_cast<uint32_t>(number)) : FromOrderedBits(number),
        type_);
  }

  void DescribeNumbers(const BinColumn& bin, const BinShape& shape, ColumnChunk& chunk) const {
    if (domain_->countable()) {
      chunk = domain_->ChunkOf({bin.least, bin.greatest});
      chunk.code_sum = bin.sum - UInt128{bin.least} * (shape.rows - bin.nulls);
      return;
    }
    chunk = {.encoding = Encoding::kFloatBits,
             .base = bin.least,
             .max_code = bin.greatest - bin.least,
             .min = RealOf(bin.least),
             .max = RealOf(bin.greatest),
             .real_sum = bin.real_sum};
  }

  // Turns the bin's ordinals into ranks among its own texts.
  void DescribeTexts(BinColumn& bin, EncodedColumn& encoded) const {
    std::vector<uint64_t> ordinals;
    std::vector<uint32_t> ranks(bin.greatest - bin.least + 1);
    for (uint64_t ordinal = bin.least; ordinal <= bin.greatest; ++ordinal) {
      ranks[ordinal - bin.least] = static_cast<uint32_t>(ordinals.size());
      if (bin.has_text[ordinal]) ordinals.push_back(ordinal);
    }
    for (int64_t& number : bin.numbers) number = ranks[number - bin.least];
    bin.least = 0;
    const Vector texts = domain_->Values(ordinals);
    encoded.chunk = {.encoding = Encoding::kDictionary,
                     .max_code = texts.size - 1,
                     .dictionary = {.size = static_cast<uint32_t>(texts.size)},
                     .min = texts.At(0),
                     .max = texts.At(texts.size - 1)};
    encoded.strings = PackDictionary(texts.texts);
  }

  const Table& table_;
  int column_;
  Type type_;
  const Domain* domain_;
  std::vector<BinColumn> bins_;
};

}  // namespace

bool FitsBins(const Table& table, int column) {
  const bool is_null = std::ranges::all_of(table.segments, [&](const auto& segment) {
    return segment->columns[column].null_count == segment->rows;
  });
  const Domain* domain = DomainOf(table, column);
  return is_null || (domain != nullptr && !(domain->is_text() && domain->size() > kMostTexts));
}

Segments EncodeBins(const Table& table, std::span<const BinShape> bins, const BinMarks& marks) {
  struct Staged {
    explicit Staged(size_t columns) : encoded(columns), codes(columns), valid(columns) {}

    std::vector<EncodedColumn> encoded;
    std::vector<Buffer<int64_t>> codes;
    std::vector<Buffer<uint8_t>> valid;
  };
  std::vector<Staged> staged(bins.size(), Staged(table.fields.size()));
  ParallelFor(table.fields.size(), [&](size_t column) {
    ColumnBinner binner(table, static_cast<int>(column), bins);
    binner.Gather(marks);
    for (size_t i = 0; i < bins.size(); ++i) {
      Checkpoint();
      staged[i].encoded[column] =
          binner.Encode(i, bins[i], staged[i].codes[column], staged[i].valid[column]);
    }
  });
  Segments segments(bins.size());
  ParallelFor(bins.size(), [&](size_t i) {
    Checkpoint();
    const BinShape& bin = bins[i];
    const Staged own = std::move(staged[i]);
    segments[i] = AssembleSegment({.id = bin.id, .rows = bin.rows, .omitted = bin.rows - bin.kept},
                                  own.encoded, ShuffledOrder(bin.id, bin.kept));
  });
  return segments;
}

}  // namespace circa
