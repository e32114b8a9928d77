// The definition of a scalar function. Each family's file holds a table of them.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "expression/kernel.h"
#include "expression/range.h"

namespace circa {
namespace scalar {

inline constexpr Type kBoolean{TypeId::kBoolean};
inline constexpr Type kTinyInt{TypeId::kTinyInt};
inline constexpr Type kInteger{TypeId::kInteger};
inline constexpr Type kBigInt{TypeId::kBigInt};
inline constexpr Type kHugeInt{TypeId::kHugeInt};
inline constexpr Type kFloat{TypeId::kFloat};
inline constexpr Type kDouble{TypeId::kDouble};
inline constexpr Type kVarchar{TypeId::kVarchar};
inline constexpr Type kDate{TypeId::kDate};
inline constexpr Type kInterval{TypeId::kInterval};
inline constexpr Type kTime = Type::Time();
inline constexpr Type kTimestamp = Type::Timestamp();
inline constexpr Type kTimestampNs = Type::Timestamp(9);
inline constexpr Type kTimestampTz = Type::TimestampTz();
inline constexpr Type kTimestampTzNs = Type::TimestampTz(9);

inline constexpr int kMaxPrecision = 38;
inline constexpr int kExactPowersOfTen = 22;  // a double holds 10^22 exactly, but not 10^23
inline constexpr size_t kMaxParameters = 6;

// How a result follows the first argument while the others are constant.
enum class Trend : uint8_t {
  kUnknown,
  kRising,        // never falls in SQL's order
  kNearlyRising,  // the same but for rounding errors, on a domain with no gap; NaN outside it
};

inline Trend Rising(const Expression& /*call*/) { return Trend::kRising; }
inline Trend NearlyRising(const Expression& /*call*/) { return Trend::kNearlyRising; }

using Arguments = std::vector<ExpressionPtr>;
using Ranges = std::span<const ValueRange>;

// A call whose types are yet to be settled.
struct Request {
  std::string_view name;
  Arguments arguments;
  const TimeZone& zone;
};

// Builds the calls of one name where a list of signatures cannot.
struct Binder {
  std::string_view name;
  size_t least_arguments = 0;
  size_t most_arguments = 0;
  ExpressionPtr (*bind)(Request&) = nullptr;
};

inline constexpr size_t kAnyNumber = ~size_t{0};

// A name with a binder goes to it. Any other takes the cheapest of its overloads.
struct Family {
  std::span<const Function> overloads;
  std::span<const Binder> binders;
};

Family ArithmeticFamily();
Family ComparisonFamily();
Family ConditionalFamily();
Family DateArithmeticFamily();
Family DateConstructionFamily();
Family DateFormatFamily();
Family DatePartFamily();
Family DateTruncationFamily();
Family IntegerFamily();
Family LikeFamily();
Family MathFamily();
Family RegexpFamily();
Family RoundingFamily();
Family TextFamily();

}  // namespace scalar

struct Function {
  std::string_view name;
  // Both are left empty where a binder settles the types.
  std::array<Type, scalar::kMaxParameters> parameters{};
  Type result;
  scalar::Kernel kernel = nullptr;

  // Ranges here are in stored units: a decimal 1.50 counts as 150.
  scalar::Trend (*trend)(const Expression&) = nullptr;
  // Bounds the result where the trend does not. No argument of a strict function is surely NULL.
  Bounds (*range)(const Expression&, scalar::Ranges) = nullptr;
  Bounds limits;  // of every result
  // For a result that rises and starts again, as the hour does: over a shorter stretch of the
  // argument, a new start leaves it below where it began.
  double cycle = 0;

  std::string_view failure = "the result is out of range";  // the cause and the way out
  // Gives Expression::prepared. Throws Error for a constant argument that no row can accept.
  std::shared_ptr<const void> (*prepare)(const Expression&) = nullptr;
  bool is_strict = true;  // NULL just where an argument is; otherwise the kernel sets the NULLs
  bool fails_to_null = false;
};

namespace scalar {

constexpr Function Failing(Function function, std::string_view failure) {
  function.failure = failure;
  return function;
}

}  // namespace scalar
}  // namespace circa
