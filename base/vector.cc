#include "base/vector.h"

#include <algorithm>

namespace circa {

char* TextArena::Allocate(size_t bytes) {
  constexpr size_t kFirstPage = 256;
  constexpr size_t kLargestPage = size_t{1} << 20;
  if (pages_.empty() || used_ + bytes > pages_.back().size()) {
    const size_t grown = pages_.empty() ? kFirstPage : pages_.back().size() * 4;
    pages_.emplace_back(std::max(bytes, std::min(grown, kLargestPage)));
    used_ = 0;
  }
  used_ += bytes;
  return pages_.back().data() + (used_ - bytes);
}

std::string_view TextArena::Copy(std::string_view text) {
  char* copy = Allocate(text.size());
  std::ranges::copy(text, copy);
  return {copy, text.size()};
}

Vector Vector::Repeat(const Value& value, size_t rows) {
  Vector result(value.type(), rows);
  VisitPhysical(value.type(), [&]<typename T>(T item) {
    if (value.is_null()) {
      result.valid.assign(rows, 0);
    } else if constexpr (std::is_same_v<T, double>) {
      item = value.real();
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      item = result.NewArena().Copy(value.text());
    } else {
      item = static_cast<T>(value.integer());
    }
    std::ranges::fill(result.values<T>(), item);
  });
  return result;
}

void Vector::Reset(Type vector_type, size_t rows) {
  type = vector_type;
  size = rows;
  valid.clear();
  owners.clear();
  VisitPhysical(type, [&]<typename T>(T) { values<T>().resize(rows); });
}

void Vector::SetNull(size_t row) {
  if (valid.empty()) valid.assign(size, 1);
  valid[row] = 0;
  VisitPhysical(type, [&]<typename T>(T zero) { values<T>()[row] = zero; });
}

Value Vector::At(size_t row) const {
  if (IsNull(row)) return Value::Null(type);
  if (IsText(type)) return Value::Text(std::string(texts[row]));
  return IsReal(type) ? Value::Real(reals[row], type) : Value::Integer(IntegerAt(row), type);
}

Vector Vector::Take(std::span<const uint32_t> rows) const {
  Vector result(type, rows.size());
  const auto gather = [&](const auto& from, auto& to) {
    for (size_t i = 0; i < rows.size(); ++i) to[i] = from[rows[i]];
  };
  VisitPhysical(type, [&]<typename T>(T) { gather(values<T>(), result.values<T>()); });
  if (!valid.empty()) {
    result.valid.resize(rows.size());
    gather(valid, result.valid);
  }
  result.owners = owners;
  return result;
}

void Vector::Append(const Vector& other) {
  if (!valid.empty() || !other.valid.empty()) {
    valid.resize(size, 1);
    valid.insert(valid.end(), other.valid.begin(), other.valid.end());
    valid.resize(size + other.size, 1);
  }
  VisitPhysical(type, [&]<typename T>(T) {
    values<T>().resize(size + other.size);
    std::copy_n(other.values<T>().data(), other.size, values<T>().data() + size);
  });
  size += other.size;
  owners.insert(owners.end(), other.owners.begin(), other.owners.end());
}

TextArena& Vector::NewArena() {
  auto arena = std::make_shared<TextArena>();
  owners.push_back(arena);
  return *arena;
}

void Vector::OwnTexts() {
  if (!IsText(type)) return;
  auto arena = std::make_shared<TextArena>();
  for (size_t row = 0; row < size; ++row) {
    texts[row] = IsNull(row) ? std::string_view{} : arena->Copy(texts[row]);
  }
  owners.assign(1, std::move(arena));
}

}  // namespace circa
