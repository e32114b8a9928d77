#include "storage/staged_column.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "storage/column_error.h"

namespace circa {
namespace {

// Adds `count` uninitialised items and returns them. A buffer that is no longer small takes its
// full capacity at once, which saves copying it and puts it on huge pages.
template <typename T>
std::span<T> Grow(Buffer<T>& buffer, size_t count, size_t capacity) {
  constexpr size_t kSmall = 16384;
  if (buffer.size() + count > kSmall) buffer.reserve(capacity);
  buffer.resize(buffer.size() + count);
  return std::span(buffer).last(count);
}

template <typename T>
void MoveRows(Buffer<T>& from, std::span<const uint32_t> chosen, Buffer<T>& to) {
  if (from.empty()) return;
  for (size_t i = 0; i < chosen.size(); ++i) {
    to.push_back(from[chosen[i]]);
    const size_t next = i + 1 < chosen.size() ? chosen[i + 1] : from.size();
    std::copy(from.data() + chosen[i] + 1, from.data() + next, from.data() + chosen[i] - i);
  }
  from.resize(from.size() - chosen.size());
}

}  // namespace

StagedColumn::StagedColumn(Field column, size_t most_rows)
    : field(std::move(column)), capacity(most_rows), strings(MostDictionaryStrings(most_rows)) {}

size_t StagedColumn::BytesPerRow(Type type) {
  switch (PhysicalOf(type)) {
    case Physical::kInt128:
      return 1 + sizeof(int64_t) + sizeof(Int128);
    case Physical::kText:
      return 1 + 3 * sizeof(uint32_t);
    default:
      return 1 + sizeof(int64_t);
  }
}

void StagedColumn::Append(const Vector& values) {
  const size_t count = values.size;
  const uint8_t* flags = values.valid.empty() ? nullptr : values.valid.data();
  if (flags != nullptr && std::memchr(flags, 0, count) == nullptr) flags = nullptr;
  if (flags != nullptr) {
    std::ranges::fill(Grow(valid, rows - valid.size(), capacity), 1);
    std::copy_n(flags, count, Grow(valid, count, capacity).data());
  } else if (!valid.empty()) {
    std::ranges::fill(Grow(valid, count, capacity), 1);
  }
  switch (PhysicalOf(field.type)) {
    case Physical::kText:
      strings.Add(values.texts, flags, Grow(ids, count, capacity).data());
      break;
    case Physical::kDouble:
      RealsToKeys(values.reals, Grow(keys, count, capacity).data());
      range = ExtendRange(range, std::span(keys).last(count), flags);
      break;
    case Physical::kInt64: {
      std::copy_n(values.integers.data(), count, Grow(keys, count, capacity).data());
      range = ExtendRange(range, values.integers, flags);
      const IntegerRange allowed = RangeOfType(field.type);
      if (range.min < allowed.lo || range.max > allowed.hi)
        RefuseOutOfRange(field.name, field.type);
      break;
    }
    case Physical::kInt128:
      AppendWide(values);
  }
  rows += count;
}

void StagedColumn::AppendWide(const Vector& values) {
  const IntegerRange allowed = RangeOfType(field.type);
  bool narrow = wide.empty();
  for (size_t row = 0; row < values.size; ++row) {
    const Int128 value = values.wide[row];
    if (value == static_cast<int64_t>(value) || values.IsNull(row)) continue;
    if (value < allowed.lo || value > allowed.hi) RefuseOutOfRange(field.name, field.type);
    narrow = false;
  }
  if (narrow) {
    const std::span added = Grow(keys, values.size, capacity);
    std::ranges::transform(values.wide, added.begin(),
                           [](Int128 value) { return static_cast<int64_t>(value); });
    range = ExtendRange(range, added, values.valid.empty() ? nullptr : values.valid.data());
    return;
  }
  std::ranges::copy(keys, Grow(wide, keys.size(), capacity).begin());
  keys.clear();
  std::ranges::copy(values.wide, Grow(wide, values.size, capacity).begin());
}

StagedColumn StagedColumn::Extract(std::span<const uint32_t> chosen) {
  StagedColumn part(field, capacity);
  part.rows = chosen.size();
  rows -= chosen.size();
  MoveRows(valid, chosen, part.valid);
  MoveRows(keys, chosen, part.keys);
  MoveRows(wide, chosen, part.wide);
  MoveRows(ids, chosen, part.ids);
  range = ExtendRange({}, keys, valid_or_null());
  part.range = ExtendRange({}, part.keys, part.valid_or_null());
  std::vector<std::string_view> texts;
  for (const uint32_t id : part.ids) {
    texts.push_back(strings[id]);
    strings.Forget(id);
  }
  part.strings.Add(texts, part.valid_or_null(), part.ids.data());
  return part;
}

void StagedColumn::Clear() {
  rows = 0;
  valid.clear();
  keys.clear();
  range = {};
  wide.clear();
  ids.clear();
  strings = StringPool(MostDictionaryStrings(capacity));
}

size_t StagedColumn::CountNulls() const {
  uint32_t values = 0;
  for (const uint8_t flag : valid) values += flag;
  return valid.size() - values;
}

}  // namespace circa
