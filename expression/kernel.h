// How one node of an expression computes one tile of rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/paced.h"
#include "base/vector.h"
#include "expression/expression.h"

namespace circa::scalar {

using Text = std::string_view;

// What a Vector holds for a value that is not NULL. A text points into the value.
template <typename T>
T StoredAs(const Value& value) {
  if constexpr (std::is_same_v<T, double>) {
    return value.real();
  } else if constexpr (std::is_same_v<T, Text>) {
    return value.text();
  } else {
    return static_cast<T>(value.integer());
  }
}

// A view of one child's values, held as PhysicalOf(type) says.
struct Operand {
  Type type;
  bool is_constant = false;  // `data` holds one value, which serves every row
  const void* data = nullptr;
  const uint8_t* valid =
      nullptr;  // one byte for each row, even of a constant; null if none is NULL

  template <typename T>
  const T* values() const {
    return static_cast<const T*>(data);
  }
  template <typename T>
  T At(size_t row) const {
    return values<T>()[is_constant ? 0 : row];
  }
  Int128 IntegerAt(size_t row) const {
    return PhysicalOf(type) == Physical::kInt64 ? At<int64_t>(row) : At<Int128>(row);
  }
  bool IsNull(size_t row) const { return valid != nullptr && valid[row] == 0; }
};

// A kernel writes every row of `output`. Rows that are not live hold arbitrary arguments: it must
// not fail on them, nor read their texts. Unless there is one row, some argument is not constant.
struct Call {
  const Expression& expression;
  std::span<const Operand> arguments;
  size_t rows = 0;
  void* output = nullptr;
  uint8_t* live = nullptr;  // 1 for a row that gets a value; unset while `all_live`
  bool all_live = true;
  bool fails_to_null = false;
  std::shared_ptr<TextArena>* arena = nullptr;

  template <typename T>
  T* results() const {
    return static_cast<T*>(output);
  }
  template <typename T>
  const T* prepared() const {
    return static_cast<const T*>(expression.prepared.get());
  }
  bool IsLive(size_t row) const { return all_live || live[row] != 0; }
  void SetNull(size_t row);
  // Throws an Error that shows the row's arguments, unless failures give NULL.
  [[gnu::cold]] void Fail(size_t row);
  // A copy that lives as long as the result.
  Text Keep(Text text) const;
  // That many bytes, which live as long.
  char* Room(size_t bytes) const;
};

using Kernel = void (*)(Call&);

// Runs the kernel of a cast, an arithmetic operator, a comparison, IN, NOT or a call.
void RunKernel(Call& call);

namespace detail {

template <typename T>
struct Reader {
  explicit Reader(const Operand& operand)
      : values(operand.values<T>()), mask(operand.is_constant ? 0 : ~size_t{0}) {}
  T operator[](size_t row) const { return values[row & mask]; }

  const T* values;
  size_t mask;
};

// The work that an argument adds to its row, as Spend counts it.
inline size_t WorkOf(Text text) { return text.size() / 8; }
constexpr size_t WorkOf(auto /*number*/) { return 0; }

template <typename Out, typename RowFunction, typename... Readers>
void MapReaders(Call& call, RowFunction function, Readers... readers) {
  Out* results = call.results<Out>();
  const uint8_t* live = call.all_live ? nullptr : call.live;
  size_t work = 0;
  for (size_t row = 0, rows = call.rows; row < rows; ++row) {
    if (live != nullptr && live[row] == 0) {
      results[row] = Out{};
      continue;
    }
    work += (WorkOf(readers[row]) + ... + 0);
    if (work >= kPace) [[unlikely]]
      Spend(std::exchange(work, 0));
    const std::optional<Out> result = function(readers[row]...);
    results[row] = result.value_or(Out{});
    if (!result) call.Fail(row);
  }
}

}  // namespace detail

// Calls `function` with the first arguments of each live row. It fails by returning nullopt.
template <typename Out, typename... In, typename RowFunction>
void MapRows(Call& call, RowFunction function) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    detail::MapReaders<Out>(call, function, detail::Reader<In>(call.arguments[kIndex])...);
  }(std::index_sequence_for<In...>{});
}

// The same for a `function` that appends to an empty string, and returns false to fail.
template <typename... In, typename RowFunction>
void BuildTexts(Call& call, RowFunction function) {
  std::string text;
  MapRows<Text, In...>(call, [&](In... arguments) -> std::optional<Text> {
    text.clear();
    if (!function(text, arguments...)) return std::nullopt;
    return call.Keep(text);
  });
}

// Calls `visitor` with a value of the C++ type that holds an exact `type`.
template <typename Visitor>
void VisitInteger(Type type, Visitor&& visitor) {
  if (PhysicalOf(type) == Physical::kInt64) {
    visitor(int64_t{});
  } else {
    visitor(Int128{});
  }
}

// Admits the stored integers of a type.
template <typename T>
class Fitter {
 public:
  explicit Fitter(Type type) : Fitter(RangeOfType(type)) {}

  template <typename Wide>
  std::optional<T> operator()(Wide value) const {
    if (value < lo_ || value > hi_) return std::nullopt;
    return static_cast<T>(value);
  }

 private:
  explicit Fitter(IntegerRange range)
      : lo_(static_cast<T>(range.lo)), hi_(static_cast<T>(range.hi)) {}

  T lo_;
  T hi_;
};

inline UInt128 MagnitudeOf(Int128 value) {
  return value < 0 ? -static_cast<UInt128>(value) : value;
}

// value / divisor for a positive divisor, with halves rounded away from zero.
template <typename T>
constexpr T DivideRounding(T value, T divisor) {
  const T rest = value % divisor;
  const T half = divisor - divisor / 2;
  return value / divisor + (rest >= half) - (rest <= -half);
}

template <typename T>
constexpr T DivideDown(T value, std::type_identity_t<T> divisor) {
  return value / divisor - (value % divisor < 0);
}

// What DivideDown leaves over, from 0 to divisor - 1.
template <typename T>
constexpr T Modulo(T value, std::type_identity_t<T> divisor) {
  const T rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}

namespace detail {

template <typename T>
struct Stored {
  using Held = std::conditional_t<std::is_same_v<T, bool>, int64_t, T>;
};
template <typename T>
struct Stored<std::optional<T>> : Stored<T> {};

template <auto kFunction, typename Out, typename... In>
void Apply(Call& call, Out (* /*signature*/)(In...)) {
  MapRows<typename Stored<Out>::Held, In...>(call, [](In... in) { return kFunction(in...); });
}
template <auto kFunction, typename... In>
void Apply(Call& call, bool (* /*signature*/)(std::string&, In...)) {
  BuildTexts<In...>(call, [](std::string& out, In... in) { return kFunction(out, in...); });
}

}  // namespace detail

// The kernel of a plain function of one row, in the form that MapRows or BuildTexts takes.
template <auto kFunction>
void EachRow(Call& call) {
  detail::Apply<kFunction>(call, kFunction);
}

}  // namespace circa::scalar
