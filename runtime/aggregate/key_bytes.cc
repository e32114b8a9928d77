#include "runtime/aggregate/key_bytes.h"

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

}  // namespace

const std::string_view* KeyWriter::Write(const Grouping& grouping, Batch& batch) {
  columns_.clear();
  for (const GroupKey& key : grouping.keys) columns_.push_back(&batch.Values(key.node));
  return Write(columns_, batch.size());
}

const std::string_view* KeyWriter::Write(std::span<const Vector* const> columns, size_t rows) {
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
  keys_.resize(rows);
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
