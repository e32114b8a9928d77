#include "storage/domain.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <numeric>

#include "base/paced.h"
#include "storage/coarse_columns.h"

namespace circa {
namespace {

// Leaves room for NULL's ordinal, and for a count of all ordinals.
constexpr UInt128 kLargestSpan = std::numeric_limits<uint64_t>::max() - 2;

Buffer<std::string_view> MergeDictionaries(std::span<const ColumnChunk* const> chunks) {
  Buffer<std::string_view> merged;
  if (chunks.size() > 1) {
    const auto left = MergeDictionaries(chunks.first(chunks.size() / 2));
    const auto right = MergeDictionaries(chunks.subspan(chunks.size() / 2));
    merged.reserve(left.size() + right.size());
    size_t i = 0;
    size_t k = 0;
    while (i < left.size() && k < right.size()) {
      Spend(1);
      const int order = left[i].compare(right[k]);
      merged.push_back(order <= 0 ? left[i] : right[k]);
      i += order <= 0 ? 1 : 0;
      k += order >= 0 ? 1 : 0;
    }
    PacedAppend(merged, std::span(left).subspan(i));
    PacedAppend(merged, std::span(right).subspan(k));
  } else {
    const Dictionary& dictionary = chunks[0]->dictionary;
    merged.reserve(dictionary.size);
    PacedFor(dictionary.size, [&](size_t code) { merged.push_back(dictionary[code]); });
  }
  return merged;
}

// The place of `text` in `texts`, which is `from` or later and usually near.
size_t Gallop(std::span<const std::string_view> texts, size_t from, std::string_view text) {
  size_t reach = 1;
  while (from + reach < texts.size() && texts[from + reach - 1] < text) reach *= 2;
  const auto window = texts.subspan(from, std::min(reach, texts.size() - from));
  return from + (std::ranges::lower_bound(window, text) - window.begin());
}

}  // namespace

std::shared_ptr<const Domain> Domain::Build(const Table& table, size_t column) {
  auto domain = std::make_shared<Domain>();
  domain->type_ = table.fields[column].type;
  domain->maps_.resize(table.segments.size());
  bool has_values = false;
  bool has_float_bits = false;
  int digits = 0;
  for (const auto& segment : table.segments) {
    const ColumnChunk& chunk = segment->columns[column];
    domain->has_nulls_ |= chunk.null_count > 0;
    domain->chunks_.push_back(chunk.null_count < segment->rows ? &chunk : nullptr);
    if (domain->chunks_.back() == nullptr) continue;
    if (chunk.encoding == Encoding::kText || chunk.max_code > kLargestSpan) return nullptr;
    has_values = true;
    has_float_bits |= chunk.encoding == Encoding::kFloatBits;
    digits = std::max<int>(digits, chunk.digits);
  }
  if (!has_values) return nullptr;
  if (IsText(domain->type_)) {
    for (const auto& segment : table.segments) {
      Checkpoint();
      segment->TouchDictionary(column);
    }
    domain->NumberTexts();
  } else if (!IsReal(domain->type_)) {
    if (!domain->NumberIntegers(0)) return nullptr;
  } else if (has_float_bits || digits > 18 || !domain->NumberIntegers(digits)) {
    domain->NumberReals();
  }
  return domain;
}

bool Domain::NumberIntegers(int digits) {
  const bool real = IsReal(type_);
  const auto unit = [&](const ColumnChunk& chunk) {
    return real ? PowerOfTen(digits - chunk.digits) : 1;
  };
  Int128 lo = kInt128Max;
  Int128 hi = kInt128Min;
  for (const ColumnChunk* chunk : chunks_) {
    if (chunk == nullptr) continue;
    const auto top = static_cast<Int128>(chunk->base + chunk->max_code * chunk->step);
    lo = std::min(lo, chunk->base * unit(*chunk));
    hi = std::max(hi, top * unit(*chunk));
  }
  const UInt128 span = static_cast<UInt128>(hi) - static_cast<UInt128>(lo);
  if (span > kLargestSpan) return false;
  // Beyond this, two decimals can round to the same real.
  const Int128 limit = Int128{1} << (type_.id == TypeId::kFloat ? 22 : 51);
  if (real && (lo <= -limit || hi >= limit)) return false;

  uint64_t step = 0;
  for (size_t i = 0; i < chunks_.size(); ++i) {
    if (chunks_[i] == nullptr) continue;
    const ColumnChunk& chunk = *chunks_[i];
    maps_[i].offset = static_cast<uint64_t>(chunk.base * unit(chunk) - lo);
    maps_[i].stride = chunk.max_code == 0 ? 0 : static_cast<uint64_t>(chunk.step * unit(chunk));
    step = std::gcd(step, std::gcd(maps_[i].offset, maps_[i].stride));
  }
  step_ = std::max<uint64_t>(step, 1);
  for (CodeMap& map : maps_) map = {map.offset / step_, std::max<uint64_t>(map.stride / step_, 1)};
  encoding_ = real ? Encoding::kShortDecimal : Encoding::kInteger;
  base_ = lo;
  size_ = static_cast<uint64_t>(span / step_) + 1;
  digits_ = static_cast<uint8_t>(digits);
  divisor_ = static_cast<double>(PowerOfTen(digits));
  return true;
}

void Domain::NumberReals() {
  uint64_t lo = std::numeric_limits<uint64_t>::max();
  uint64_t hi = 0;
  for (const ColumnChunk* chunk : chunks_) {
    if (chunk == nullptr) continue;
    const auto top = static_cast<uint64_t>(chunk->max_code);
    lo = std::min(lo, OrderedBitsOfCode(*chunk, type_, 0));
    hi = std::max(hi, OrderedBitsOfCode(*chunk, type_, top));
  }
  encoding_ = Encoding::kFloatBits;
  base_ = lo;
  size_ = hi - lo + 1;
}

void Domain::NumberTexts() {
  encoding_ = Encoding::kDictionary;
  // The chunks of an attached column share a dictionary.
  std::vector<const ColumnChunk*> distinct = chunks_;
  std::erase(distinct, nullptr);
  const auto identity = [](const ColumnChunk* chunk) {
    return std::pair(chunk->dictionary.offsets, chunk->dictionary.size);
  };
  distinct.erase(std::ranges::unique(distinct, {}, identity).begin(), distinct.end());
  texts_ = MergeDictionaries(distinct);
  size_ = texts_.size();
  for (size_t i = 0; i < chunks_.size(); ++i) {
    if (chunks_[i] == nullptr || chunks_[i]->dictionary.size == size_) continue;
    const Dictionary& dictionary = chunks_[i]->dictionary;
    auto table = PacedZeros<uint32_t>(dictionary.size);
    PacedFor(table.size(), [&](size_t code) {
      const size_t from = code == 0 ? 0 : table[code - 1] + 1;
      table[code] = static_cast<uint32_t>(Gallop(texts_, from, dictionary[code]));
    });
    maps_[i].offset = table.front();
    if (table.back() - table.front() + 1 != table.size()) maps_[i].table = std::move(table);
  }
}

Vector Domain::Values(std::span<const uint64_t> ordinals) const {
  Vector values(type_, ordinals.size());
  PacedFor(ordinals.size(), [&](size_t row) {
    const uint64_t ordinal = ordinals[row];
    const Int128 number = base_ + (ordinal < size_ ? ordinal * step_ : 0);
    if (ordinal == size_) {
      values.SetNull(row);
    } else if (encoding_ == Encoding::kInteger) {
      values.SetInteger(row, number);
    } else if (encoding_ == Encoding::kDictionary) {
      values.texts[row] = texts_[ordinal];
    } else if (encoding_ == Encoding::kShortDecimal) {
      const auto numerator = static_cast<double>(static_cast<int64_t>(number));
      values.reals[row] = RoundTo(type_, numerator / divisor_);
    } else {
      values.reals[row] = RoundTo(type_, FromOrderedBits(static_cast<uint64_t>(number)));
    }
  });
  return values;
}

ColumnChunk Domain::ChunkOf(CodeRange ordinals) const {
  const Vector ends = Values(std::array{ordinals.first, ordinals.last});
  return {.encoding = encoding_,
          .digits = digits_,
          .base = is_text() ? 0 : base_ + ordinals.first * step_,
          .step = step_,
          .max_code = ordinals.last - ordinals.first,
          .min = ends.At(0),
          .max = ends.At(1)};
}

uint64_t Domain::Ordinal(size_t segment, uint64_t code) const {
  if (!countable()) {
    return OrderedBitsOfCode(*chunks_[segment], type_, code) - static_cast<uint64_t>(base_);
  }
  const CodeMap& map = maps_[segment];
  return map.table.empty() ? map.offset + map.stride * code : map.table[code];
}

uint64_t Domain::CodesBelow(size_t segment, uint64_t ordinal) const {
  const auto max_code = static_cast<uint64_t>(chunks_[segment]->max_code);
  if (ordinal <= Ordinal(segment, 0)) return 0;
  if (ordinal > Ordinal(segment, max_code)) return max_code + 1;
  if (!countable()) {
    return circa::CodesBelow(*chunks_[segment], type_, static_cast<uint64_t>(base_) + ordinal);
  }
  const CodeMap& map = maps_[segment];
  if (map.table.empty()) return (ordinal - map.offset - 1) / map.stride + 1;
  return std::ranges::lower_bound(map.table, ordinal) - map.table.begin();
}

std::optional<CodeRange> Domain::Codes(size_t segment, uint64_t first, uint64_t last) const {
  const uint64_t begin = CodesBelow(segment, first);
  const uint64_t end = CodesBelow(segment, last + 1);
  if (begin >= end) return std::nullopt;
  return CodeRange{begin, end - 1};
}

const Domain* DomainOf(const Table& table, size_t column) {
  if (table.base != nullptr && column < table.base->fields.size())
    return DomainOf(*table.base, column);
  std::unique_lock lock(table.domains_mutex);
  if (const auto found = table.domains.find(column); found != table.domains.end())
    return found->second.get();
  // A query that waited for another to build it could not be interrupted. The first to finish wins.
  lock.unlock();
  const std::shared_ptr<const Domain> built = Domain::Build(table, column);
  lock.lock();
  return table.domains.try_emplace(column, built).first->second.get();
}

}  // namespace circa
