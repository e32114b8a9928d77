#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/buffer.h"
#include "base/text_order.h"
#include "base/types.h"
#include "circa/value.h"

namespace circa {

// Holds copies of strings at stable addresses.
class TextArena {
 public:
  char* Allocate(size_t bytes);
  std::string_view Copy(std::string_view text);

 private:
  std::vector<Buffer<char>> pages_;
  size_t used_ = 0;  // of the last page
};

// A column of values of one type, in the buffer that PhysicalOf(type) names. The value of a NULL
// row is initialised, but arbitrary.
struct Vector {
  Type type;
  size_t size = 0;
  Buffer<int64_t> integers;
  Buffer<Int128> wide;
  Buffer<double> reals;
  Buffer<std::string_view> texts;
  // 1 for a value and 0 for NULL. Empty if no row is NULL.
  Buffer<uint8_t> valid;
  // Keep the bytes of `texts` alive. A vector whose texts point into another's shares its owners.
  std::vector<std::shared_ptr<const void>> owners;

  Vector() = default;
  // `rows` uninitialised values, none of them NULL.
  Vector(Type vector_type, size_t rows) { Reset(vector_type, rows); }
  static Vector Repeat(const Value& value, size_t rows);

  // As the constructor, but keeps the capacity.
  void Reset(Type vector_type, size_t rows);

  template <typename T>
  Buffer<T>& values() {
    if constexpr (std::is_same_v<T, int64_t>) return integers;
    if constexpr (std::is_same_v<T, Int128>) return wide;
    if constexpr (std::is_same_v<T, double>) return reals;
    if constexpr (std::is_same_v<T, std::string_view>) return texts;
  }
  template <typename T>
  const Buffer<T>& values() const {
    return const_cast<Vector*>(this)->values<T>();
  }

  bool IsNull(size_t row) const { return !valid.empty() && valid[row] == 0; }
  void SetNull(size_t row);

  // The stored integer of a row, whichever width holds it.
  Int128 IntegerAt(size_t row) const {
    return PhysicalOf(type) == Physical::kInt64 ? Int128{integers[row]} : wide[row];
  }
  void SetInteger(size_t row, Int128 value) {
    if (PhysicalOf(type) == Physical::kInt64) {
      integers[row] = static_cast<int64_t>(value);
    } else {
      wide[row] = value;
    }
  }

  Value At(size_t row) const;
  // The given rows, in the given order.
  Vector Take(std::span<const uint32_t> rows) const;
  // Adds the rows of a vector of the same type.
  void Append(const Vector& other);
  // A new arena that lives as long as this vector or any that shares its owners.
  TextArena& NewArena();
  // Copies the texts, so that the vector no longer depends on what they pointed into.
  void OwnTexts();
};

// Calls `function` with a value of the C++ type that holds `type`.
template <typename Function>
decltype(auto) VisitPhysical(Type type, Function&& function) {
  switch (PhysicalOf(type)) {
    case Physical::kInt64:
      return function(int64_t{});
    case Physical::kInt128:
      return function(Int128{});
    case Physical::kDouble:
      return function(double{});
    default:
      return function(std::string_view{});
  }
}

// SQL's order: NaN equals itself and sorts last, the zeros are equal, and text sorts by bytes.
template <typename T>
bool SqlLess(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a < b || (std::isnan(b) && !std::isnan(a));
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    return TextLess(a, b);
  } else {
    return a < b;
  }
}

}  // namespace circa
