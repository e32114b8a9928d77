#include "runtime/aggregate/key_bytes.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/paced.h"

namespace circa {
namespace {

// A key is a byte that is 0 for NULL, and then any value: its bytes, after its length for a text.
template <typename T>
size_t SizeOf(const T& value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return sizeof(uint32_t) + value.size();
  } else {
    return sizeof(T);
  }
}

template <typename T>
void Put(const T& value, char* out) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    Put(static_cast<uint32_t>(value.size()), out);
    value.copy(out + sizeof(uint32_t), value.size());
  } else {
    std::memcpy(out, &value, sizeof(T));
  }
}

template <typename T>
T Get(const char* in) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return {in + sizeof(uint32_t), Get<uint32_t>(in)};
  } else {
    T value;
    std::memcpy(&value, in, sizeof(T));
    return value;
  }
}

// A grouping's only key, if it is a text, stands for itself. This alone is NULL, and it is doubled
// at the start of a text, where valid UTF-8 never has it.
constexpr std::string_view kMark = "\xff";

bool IsOneText(const Grouping& grouping) {
  return grouping.keys.size() == 1 && IsText(grouping.keys[0].expression->type);
}

}  // namespace

const std::string_view* KeyWriter::Write(const Grouping& grouping, Batch& batch) {
  columns_.clear();
  for (const GroupKey& key : grouping.keys) columns_.push_back(&batch.Values(key.node));
  if (!IsOneText(grouping)) return Write(columns_, batch.size());
  const Vector& texts = *columns_[0];
  keys_.resize(batch.size());
  size_t marked_bytes = 0;
  for (size_t row = 0; row < keys_.size(); ++row) {
    // Without a branch on NULL, which cannot be predicted.
    const size_t is_null = texts.valid.empty() ? 0 : texts.valid[row] ^ 1;
    const std::string_view key = *std::array{&texts.texts[row], &kMark}[is_null];
    keys_[row] = key;
    marked_bytes += (size_t{key.starts_with(kMark[0])} & ~is_null) * (1 + key.size());
  }
  bytes_.resize(marked_bytes);
  char* next = bytes_.data();
  for (size_t row = 0; marked_bytes > 0 && row < keys_.size(); ++row) {
    if (texts.IsNull(row) || !keys_[row].starts_with(kMark[0])) continue;
    char* key = next;
    *key = kMark[0];
    next = std::ranges::copy(keys_[row], key + 1).out;
    keys_[row] = {key, next};
  }
  return keys_.data();
}

const std::string_view* KeyWriter::Write(std::span<const Vector* const> columns, size_t rows) {
  const auto is_word = [](const Vector* column) {
    return PhysicalOf(column->type) == Physical::kInt64 && column->valid.empty();
  };
  keys_.resize(rows);
  if (std::ranges::all_of(columns, is_word)) {
    constexpr size_t kPart = 1 + sizeof(int64_t);
    const size_t size = columns.size() * kPart;
    bytes_.resize(rows * size);
    std::ranges::fill(bytes_, 1);
    for (size_t i = 0; rows > 0 && i < columns.size(); ++i) {
      const int64_t* values = columns[i]->integers.data();
      char* out = bytes_.data() + i * kPart + 1;
      for (size_t row = 0; row < rows; ++row) Put(values[row], out + row * size);
    }
    for (size_t row = 0; row < rows; ++row) keys_[row] = {bytes_.data() + row * size, size};
    return keys_.data();
  }
  const auto for_values = [&](const auto& visit) {
    for (const Vector* column : columns) {
      const Vector& vector = *column;
      VisitPhysical(vector.type, [&]<typename T>(T) {
        for (size_t row = 0; row < rows; ++row) {
          visit(row, vector.values<T>()[row], !vector.IsNull(row));
        }
      });
    }
  };
  ends_.assign(rows, columns.size());
  for_values(
      [&](size_t row, const auto& value, bool valid) { ends_[row] += valid ? SizeOf(value) : 0; });
  size_t total = 0;
  for (const size_t size : ends_) total += size;
  bytes_.resize(total);
  for (size_t row = 0, start = 0; row < rows; start += keys_[row++].size()) {
    keys_[row] = {bytes_.data() + start, std::exchange(ends_[row], start)};
  }
  for_values([&](size_t row, const auto& value, bool valid) {
    bytes_[ends_[row]++] = static_cast<char>(valid);
    if (!valid) return;
    Put(value, bytes_.data() + ends_[row]);
    ends_[row] += SizeOf(value);
  });
  return keys_.data();
}

std::vector<Vector> ReadKeys(const Grouping& grouping, const Program& program,
                             std::vector<std::string_view> keys) {
  std::vector<Vector> columns;
  if (IsOneText(grouping)) {
    Vector& texts = columns.emplace_back(grouping.keys[0].expression->type, keys.size());
    PacedFor(keys.size(), [&](size_t row) {
      texts.texts[row] = keys[row].substr(keys[row].starts_with(kMark[0]) ? 1 : 0);
      if (keys[row] == kMark) texts.SetNull(row);
    });
    return columns;
  }
  for (const GroupKey& key : grouping.keys) {
    Vector held(program[key.node].type, keys.size());
    VisitPhysical(held.type, [&]<typename T>(T) {
      PacedFor(keys.size(), [&](size_t row) {
        const bool valid = keys[row].front() != 0;
        keys[row].remove_prefix(1);
        if (valid) {
          keys[row].remove_prefix(SizeOf(held.values<T>()[row] = Get<T>(keys[row].data())));
        } else {
          held.SetNull(row);
        }
      });
    });
    if (key.coding != KeyCoding::kValue) {
      held = key.Decode({reinterpret_cast<const uint64_t*>(held.integers.data()), held.size});
    } else if (PhysicalOf(held.type) != PhysicalOf(key.expression->type)) {
      PacedAppend(held.wide, held.integers);
    }
    held.type = key.expression->type;
    columns.push_back(std::move(held));
  }
  return columns;
}

}  // namespace circa
