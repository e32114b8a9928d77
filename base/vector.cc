#include "base/vector.h"

#include <algorithm>
#include <utility>
#include "base/paced.h"

namespace circa {

char* TextArena::Allocate(size_t bytes) {
  constexpr size_t kFirstPage = 256;

  if (pages_.empty() || used_ + bytes > pages_.back().size()) {
    const size_t grown = pages_.empty() ? kFirstPage : pages_.back().size() * 4;
    const size_t size = std::max(bytes, std::min(grown, kHugePage));
    Spend(size / kCacheLine);
    pages_.emplace_back(size);
    used_ = 0;
  }
  used_ += bytes;
  return pages_.back().data() + (used_ - bytes);
}

std::string_view TextArena::Copy(std::string_view text) {
  const bool fits = !pages_.empty() && used_ + text.size() <= pages_.back().size();
  char* copy = fits ? pages_.back().data() + std::exchange(used_, used_ + text.size())
                    : Allocate(text.size());
  std::ranges::copy(text, copy);
  return {copy, text.size()};
}

Vector Vector::Repeat(const Value& value, size_t rows) {
  Vector result(value.type(), rows);
  VisitPhysical(value.type(), [&]<typename T>(T item) {
    if (value.is_null()) {
      PacedGrow(result.valid, rows, 0);
    } else if constexpr (std::is_same_v<T, double>) {
      item = value.real();
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      item = result.NewArena().Copy(value.text());
    } else {
      item = static_cast<T>(value.integer());
    }
    PacedForEach(result.values<T>(), [item](T& place) { place = item; });
  });
  return result;
}

void Vector::Reset(Type vector_type, size_t rows) {
  type = vector_type;
  size = rows;
  valid.clear();
  owners.clear();
  VisitPhysical(type, [&]<typename T>(T) {
    // Text views are cleared, which takes time.
    rows > kPace&& rows > values<T>().size() ? PacedGrow(values<T>(), rows)
                                             : values<T>().resize(rows);
  });
}

void Vector::SetNull(size_t row) {
  if (valid.empty()) PacedGrow(valid, size, 1);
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
    PacedFor(rows.size(), [&](size_t i) { to[i] = from[rows[i]]; });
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
    PacedGrow(valid, size, 1);
    PacedAppend(valid, other.valid);
    PacedGrow(valid, size + other.size, 1);
  }
  VisitPhysical(type, [&]<typename T>(T) {
    values<T>().resize(size);
    PacedAppend(values<T>(), std::span(other.values<T>().data(), other.size));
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
  size_t bytes = 0;
  PacedFor(size, [&](size_t row) {
    if (IsNull(row)) texts[row] = {};
    bytes += texts[row].size();
  });
  // Back to back, as Arrow wants them.
  char* next = arena->Allocate(bytes);
  PacedFor(size, [&](size_t row) {
    constexpr size_t kAhead = 32;
    __builtin_prefetch(texts[std::min(row + kAhead, size - 1)].data());
    char* copy = next;
    next = std::ranges::copy(texts[row], copy).out;
    texts[row] = {copy, next};
  });
  owners.assign(1, std::move(arena));
}

}  // namespace circa
