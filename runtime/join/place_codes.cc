#include "runtime/join/place_codes.h"

#include <algorithm>
#include <numeric>

#include "base/paced.h"
#include "base/parallel_copy.h"
#include "kernels/encode.h"
#include "kernels/look_up.h"

namespace circa {
namespace {

// With more, numbering a column's texts in order takes longer than it saves.
constexpr uint64_t kMostTexts = 1 << 16;

ColumnChunk ChunkOfIntegers(CodeRange values, Type type) {
  return {.base = values.first,
          .max_code = values.last - values.first,
          .min = Value::Integer(values.first, type),
          .max = Value::Integer(values.last, type)};
}

class MarkCodes : public PlaceCodes {
 public:
  explicit MarkCodes(uint32_t none) : none_(none) {}

  Extent ExtentOf(const Reach& reach) const override {
    return {CodeRange{reach.may_miss ? 0U : 1U, reach.places ? 1U : 0U}};
  }
  ColumnChunk ChunkOf(CodeRange ordinals) const override {
    return ChunkOfIntegers(ordinals, {TypeId::kBoolean});
  }
  void Write(std::span<const uint32_t> places, CodeRange /*ordinals*/, const ColumnChunk& chunk,
             size_t first_block) const override {
    LookUpToPlanes({}, places, {0, none_ - 1}, {}, chunk.codes, first_block);
  }

 private:
  uint32_t none_;
};

class OwnCodes : public PlaceCodes {
 public:
  Extent ExtentOf(const Reach& reach) const override { return {reach.places}; }
  ColumnChunk ChunkOf(CodeRange ordinals) const override {
    return ChunkOfIntegers(ordinals, kLaneType);
  }
  void Write(std::span<const uint32_t> places, CodeRange ordinals, const ColumnChunk& chunk,
             size_t first_block) const override {
    LookUpToPlanes({}, places, ordinals, chunk.codes, chunk.validity, first_block);
  }
};

template <typename Code>
class ListedCodes : public PlaceCodes {
 public:
  ListedCodes(const KeyIndex& index, std::shared_ptr<const Table> table, int column,
              DerivedCache& cache)
      : table_(std::move(table)),
        domain_(*DomainOf(*table_, column)),
        null_(static_cast<Code>(domain_.size())),
        lease_(
            cache.Reserve(static_cast<double>(index.places()) * sizeof(Code), "a decoded column")),
        ordinals_(size_t{index.places()} + 1) {
    ordinals_.back() = null_;
    TouchInParallel(std::span(ordinals_).first(index.places()));
    Program program(*table_);
    const int node = program.AddOrdinal(column);
    index.ForEachBatch(program, [&, out = ordinals_.data()](Batch& batch, const uint32_t* places) {
      const int64_t* values = batch.Values(node).integers.data();
      const size_t rows = batch.size();
      for (size_t row = 0; row < rows; ++row) out[places[row]] = static_cast<Code>(values[row]);
    });
    if (index.places() > 0) whole_ = ExtentAmong({0, index.places() - 1});
    if (domain_.is_text()) ListTexts();
  }

  // Exact ranges let a filter pass over segments, as where facts arrive in the order of their
  // dates.
  Extent ExtentOf(const Reach& reach) const override {
    if (!reach.places) return {};
    const bool is_narrow = reach.places->last - reach.places->first <= reach.rows / 2;
    return is_narrow ? ExtentAmong(*reach.places) : whole_;
  }

  ColumnChunk ChunkOf(CodeRange ordinals) const override {
    ColumnChunk chunk = domain_.ChunkOf(ordinals);
    if (domain_.is_text()) {
      chunk.dictionary = {&offsets_[ordinals.first], texts_.data(),
                          static_cast<uint32_t>(chunk.max_code + 1)};
    }
    return chunk;
  }

  void Write(std::span<const uint32_t> places, CodeRange ordinals, const ColumnChunk& chunk,
             size_t first_block) const override {
    LookUpToPlanes({ordinals_.data(), sizeof(Code)}, places, ordinals, chunk.codes, chunk.validity,
                   first_block);
  }

  size_t bytes() const override { return lease_.bytes(); }

 private:
  Extent ExtentAmong(CodeRange places) const {
    Code least = null_;
    Code greatest = 0;
    Code above = 0;
    PacedRuns(places.last - places.first + 1, [&, null = null_](size_t begin, size_t end) {
      Code low = least;
      Code high = greatest;
      Code top = above;
      for (const Code ordinal : std::span(ordinals_).subspan(places.first + begin, end - begin)) {
        low = std::min(low, ordinal);
        high = std::max<Code>(high, ordinal == null ? 0 : ordinal);
        top = std::max(top, ordinal);
      }
      std::tie(least, greatest, above) = std::tuple(low, high, top);
    });
    if (least == null_) return {};
    return {CodeRange{least, greatest}, above == null_};
  }

  void ListTexts() {
    std::vector<uint64_t> all(domain_.size());
    std::iota(all.begin(), all.end(), 0);
    offsets_ = {0};
    for (const std::string_view text : domain_.Values(all).texts) {
      texts_ += text;
      offsets_.push_back(static_cast<uint32_t>(texts_.size()));
    }
  }

  std::shared_ptr<const Table> table_;
  const Domain& domain_;
  Code null_;
  Lease lease_;
  Buffer<Code> ordinals_;
  Extent whole_;
  std::vector<uint32_t> offsets_;
  std::string texts_;
};

}  // namespace

std::shared_ptr<const PlaceCodes> PlaceCodes::Marks(const KeyIndex& index) {
  return std::make_shared<MarkCodes>(index.places());
}

std::shared_ptr<const PlaceCodes> PlaceCodes::Places() { return std::make_shared<OwnCodes>(); }

bool PlaceCodes::Suit(const Table& table, int column) {
  constexpr uint64_t kMostTextBytes = 1 << 30;
  uint64_t text_bytes = 0;
  for (const auto& segment : table.segments) {
    const ColumnChunk& chunk = segment->columns[column];
    if (chunk.encoding != Encoding::kDictionary || chunk.filler) continue;
    if (chunk.dictionary.size > kMostTexts) return false;
    segment->TouchDictionary(column);
    text_bytes += chunk.dictionary.offsets[chunk.dictionary.size];
  }
  const Domain* domain = text_bytes < kMostTextBytes ? DomainOf(table, column) : nullptr;
  return domain != nullptr && domain->countable() &&
         (!domain->is_text() || domain->size() <= kMostTexts);
}

std::shared_ptr<const PlaceCodes> PlaceCodes::Of(const KeyIndex& index,
                                                 const std::shared_ptr<const Table>& table,
                                                 int column, DerivedCache& cache) {
  switch (CodeBytes(std::bit_width(DomainOf(*table, column)->size()))) {
    case 1:
      return std::make_shared<ListedCodes<uint8_t>>(index, table, column, cache);
    case 2:
      return std::make_shared<ListedCodes<uint16_t>>(index, table, column, cache);
    case 4:
      return std::make_shared<ListedCodes<uint32_t>>(index, table, column, cache);
    default:
      return std::make_shared<ListedCodes<uint64_t>>(index, table, column, cache);
  }
}

}  // namespace circa
