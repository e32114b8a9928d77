// An entry's seen + missed - error is its counter in Misra and Gries's algorithm. A purge takes the
// same amount from more than `capacity` of those, which is why the error stays within its bound.
#include <algorithm>
#include <array>

#include "base/random.h"
#include "circa/sketches.h"
#include "kernels/pick_keys.h"
#include "synopses/bytes.h"
#include "synopses/rows.h"
#include "synopses/whole_limits.h"
#include "synopses/words.h"

namespace circa::synopses {
namespace {

constexpr uint64_t kMostCapacity = uint64_t{1} << 24;

// For values of one family that have the same hash, which alone would not make the limits sure.
bool AreEqual(const Value& a, const Value& b) {
  if (IsText(a.type())) return a.text() == b.text();
  if (a.type().id >= TypeId::kDate)
    return NanosecondsOf(a.integer(), a.type()) == NanosecondsOf(b.integer(), b.type());
  if (!IsReal(a.type()) && !IsReal(b.type()) && a.type().scale == b.type().scale)
    return a.integer() == b.integer();
  return !SqlLess(a.ToDouble(), b.ToDouble()) && !SqlLess(b.ToDouble(), a.ToDouble());
}

// The usual case of AreEqual, without making a Value of the row.
template <typename T>
bool IsIdentical(const Value& value, Type type, const T& stored) {
  if (value.type() != type) return false;
  if constexpr (std::is_same_v<T, std::string_view>) {
    return value.text() == stored;
  } else if constexpr (std::is_same_v<T, double>) {
    return value.real() == stored;
  } else {
    return value.integer() == stored;
  }
}

void WriteValue(const Value& value, Writer& out) {
  out.PutType(value.type());
  switch (PhysicalOf(value.type())) {
    case Physical::kInt64:
      return out.PutSignedVarint(static_cast<int64_t>(value.integer()));
    case Physical::kInt128:
      return out.Put(value.integer());
    case Physical::kDouble:
      return out.Put(value.real());
    case Physical::kText:
      return out.PutText(value.text());
  }
}

Value ReadValue(Reader& in) {
  const Type type = in.GetType();
  Reader::Check(type.id != TypeId::kNull, "an item has no type");
  if (IsText(type)) return Value::Text(std::string(in.GetText()));
  if (IsReal(type)) return Value::Real(in.Get<double>(), type);
  return Value::Integer(
      PhysicalOf(type) == Physical::kInt64 ? in.GetSignedVarint() : in.Get<Int128>(), type);
}

Estimate CountBetween(int64_t lower, int64_t upper) {
  return Estimate::Sure(static_cast<double>(lower), RoundedDown(lower), RoundedUp(upper));
}

}  // namespace

FrequentItems::FrequentItems(uint64_t capacity) : Sketch(0), capacity_(capacity) {
  CheckRange("capacity", capacity, 1, kMostCapacity);
}

size_t FrequentItems::Find(uint64_t hash, const Value& item) const {
  return hashes_.Find(hash, [&](size_t place) { return AreEqual(entries_[place].value, item); });
}

uint64_t FrequentItems::HashOf(const Value& item) const { return Mix(WordOf(item) ^ Salt()); }

Estimate FrequentItems::EstimateCount(const Value& item) const {
  const size_t place = Find(HashOf(item), item);
  if (place == WordIndex::kAbsent) return CountBetween(0, error_);
  return CountBetween(entries_[place].seen, entries_[place].seen + entries_[place].missed);
}

std::vector<FrequentItems::Item> FrequentItems::Items(size_t limit) const {
  std::vector<const Entry*> order;
  order.reserve(entries_.size());
  for (const Entry& entry : entries_) order.push_back(&entry);
  const size_t listed = std::min(limit, order.size());
  std::ranges::partial_sort(
      order, order.begin() + static_cast<ptrdiff_t>(listed), [](const Entry* a, const Entry* b) {
        return std::tie(b->seen, b->missed, a) < std::tie(a->seen, a->missed, b);
      });
  std::vector<Item> items;
  for (const Entry* entry : std::span(order).first(listed)) {
    items.push_back({entry->value, CountBetween(entry->seen, entry->seen + entry->missed)});
  }
  return items;
}

size_t FrequentItems::bytes() const {
  size_t bytes = sizeof(*this) + hashes_.bytes() + entries_.capacity() * sizeof(Entry);
  for (const Entry& entry : entries_)
    bytes += IsText(entry.value.type()) ? entry.value.text().size() : 0;
  return bytes;
}

void FrequentItems::Add(const Rows& rows) {
  const int64_t total = AddMass(total_, rows);
  const Vector& values = rows.values();
  std::array<uint64_t, kTile> hashes;
  VisitWords(rows, [&](std::span<const int64_t> words, size_t first) {
    HashKeys(words.data(), words.size(), Salt(), hashes.data());
    VisitPhysical(values.type, [&]<typename T>(T /*stored*/) {
      for (size_t row = first; row < first + words.size(); ++row) {
        const int64_t weight = rows.weights != nullptr ? rows.weights->integers[row] : 1;
        const size_t place = hashes_.Find(hashes[row - first], [&](size_t held) {
          const Value& value = entries_[held].value;
          return IsIdentical(value, values.type, values.values<T>()[row]) ||
                 AreEqual(value, values.At(row));
        });
        if (place != WordIndex::kAbsent) {
          entries_[place].seen += weight;
        } else if (weight > 0) {
          entries_.push_back({values.At(row), weight, error_});
          hashes_.Append(hashes[row - first]);
          PurgeIfFull();
        }
      }
    });
  });
  total_ = total;
}

void FrequentItems::PurgeIfFull() {
  if (entries_.size() <= 2 * capacity_) return;
  std::vector<int64_t> uppers(entries_.size());
  std::ranges::transform(entries_, uppers.begin(),
                         [](const Entry& entry) { return entry.seen + entry.missed; });
  std::ranges::nth_element(uppers, uppers.begin() + static_cast<ptrdiff_t>(capacity_),
                           std::greater());
  error_ = uppers[capacity_];
  std::vector<uint64_t> kept;
  for (size_t place = 0; place < entries_.size(); ++place) {
    if (entries_[place].seen + entries_[place].missed <= error_) continue;
    if (kept.size() != place) entries_[kept.size()] = std::move(entries_[place]);
    kept.push_back(hashes_.words()[place]);
  }
  entries_.resize(kept.size());
  hashes_.Assign(kept);
}

void FrequentItems::Absorb(const Synopsis& other) {
  const auto& from = static_cast<const FrequentItems&>(other);
  const int64_t total = AddMass(total_, from.total_);
  Adopt(from);
  for (Entry& entry : entries_) entry.missed += from.error_;
  for (size_t i = 0; i < from.entries_.size(); ++i) {
    const Entry& entry = from.entries_[i];
    const uint64_t hash = from.hashes_.words()[i];
    if (const size_t place = Find(hash, entry.value); place != WordIndex::kAbsent) {
      entries_[place].seen += entry.seen;
      entries_[place].missed += entry.missed - from.error_;
    } else {
      entries_.push_back({entry.value, entry.seen, entry.missed + error_});
      hashes_.Append(hash);
    }
  }
  total_ = total;
  error_ += from.error_;
  capacity_ = std::min(capacity_, from.capacity_);
  PurgeIfFull();
}

void FrequentItems::Write(Writer& out) const {
  Sketch::Write(out);
  out.PutVarint(capacity_);
  out.PutSignedVarint(total_);
  out.PutSignedVarint(error_);
  out.PutVarint(entries_.size());
  for (const Entry& entry : entries_) {
    WriteValue(entry.value, out);
    out.PutSignedVarint(entry.seen);
    out.PutSignedVarint(entry.missed);
  }
}

FrequentItems::FrequentItems(Reader& in)
    : Sketch(in),
      capacity_(in.GetVarint()),
      total_(in.GetSignedVarint()),
      error_(in.GetSignedVarint()) {
  const uint64_t size = in.GetVarint();
  Reader::Check(seed() == 0 && capacity_ >= 1 && capacity_ <= kMostCapacity &&
                    size <= std::min(2 * capacity_, in.rows()),
                "its size is out of range");
  Int128 accounted = Int128{error_} * (capacity_ + 1);
  while (entries_.size() < size) {
    Entry entry{ReadValue(in), in.GetSignedVarint(), in.GetSignedVarint()};
    Reader::Check(entry.missed >= 0 && entry.missed <= error_ && entry.seen > error_ - entry.missed,
                  "a count is out of range");
    accounted += entry.seen - (error_ - entry.missed);
    Reader::Check(Holds(entry.value.type()), "its items are of several families");
    const uint64_t hash = HashOf(entry.value);
    Reader::Check(Find(hash, entry.value) == WordIndex::kAbsent, "it lists an item twice");
    hashes_.Append(hash);
    entries_.push_back(std::move(entry));
  }
  Reader::Check(error_ >= 0 && accounted <= total_, "its counts do not fit its total");
}

}  // namespace circa::synopses
