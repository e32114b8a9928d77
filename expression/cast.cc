#include "expression/cast.h"

#include <fmt/compile.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "expression/calendar.h"
#include "expression/format.h"
#include "expression/parse.h"

namespace circa::scalar {
namespace {

bool IsNumeric(Type type) { return IsNumber(type) || type == kBoolean; }

void ToText(Call& call, Type from) {
  if (IsReal(from)) {
    return BuildTexts<double>(call, [&](std::string& out, double value) {
      AppendReal(out, value, from);
      return true;
    });
  }
  if (IsInteger(from) && PhysicalOf(from) == Physical::kInt64) {
    constexpr size_t kLongest = 20;
    char* room = call.Room(call.rows * kLongest);
    return MapRows<Text, int64_t>(call, [&](int64_t value) {
      const char* start = std::exchange(room, fmt::format_to(room, FMT_COMPILE("{}"), value));
      return Text(start, room);
    });
  }
  VisitInteger(from, [&]<typename T>(T) {
    BuildTexts<T>(call, [&](std::string& out, T value) {
      AppendStored(out, value, from, call.expression.zone);
      return true;
    });
  });
}

constexpr uint64_t kNotPlain = ~uint64_t{0};

// The number that 1 to 16 digits spell, as most texts do that are cast, without a loop over them.
[[gnu::always_inline]] inline uint64_t PlainDigits(Text text) {
  constexpr uint64_t kZeros = 0x3030303030303030;
  uint64_t strays = 0;
  const auto number = [&](uint64_t word, size_t digits) {
    word = (word ^ kZeros) << (64 - 8 * digits);
    strays |= (word | (word + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return (word * 10'000 + (word >> 32)) & 0xffffffff;
  };
  const char* bytes = text.data();
  const size_t size = text.size();
  const auto part = [&]<typename Word>(Word /*zero*/, size_t at) {
    return uint64_t{LoadWord<Word>(bytes + at)} << 8 * at;
  };
  if (size == 0 || size > 16) return kNotPlain;
  uint64_t value = 0;
  if (size > 8) {
    value = number(LoadWord<uint64_t>(bytes), size - 8) * 100'000'000 +
            number(LoadWord<uint64_t>(bytes + size - 8), 8);
  } else if (size >= 4) {
    value = number(part(uint32_t{}, 0) | part(uint32_t{}, size - 4), size);
  } else {
    value =
        number(part(uint8_t{}, 0) | part(uint8_t{}, size / 2) | part(uint8_t{}, size - 1), size);
  }
  return strays == 0 ? value : kNotPlain;
}

void FromText(Call& call, Type to) {
  if (to == kBoolean) return EachRow<ParseBoolean>(call);
  if (to == kInterval) return EachRow<ParseInterval>(call);
  if (IsReal(to))
    return MapRows<double, Text>(call, [&](Text text) { return ParseReal(text, to); });
  if (!IsNumber(to)) {
    return MapRows<int64_t, Text>(
        call, [&](Text text) { return ParseTemporal(text, to, call.expression.zone); });
  }
  VisitInteger(to, [&]<typename T>(T) {
    const Fitter<T> fit(to);
    const auto unit = static_cast<uint64_t>(to.scale <= 18 ? PowerOfTen(to.scale) : 0);
    MapRows<T, Text>(call, [&, fit, unit](Text text) {
      if (const uint64_t plain = PlainDigits(text); plain != kNotPlain && unit != 0)
        return fit(static_cast<Int128>(UInt128{plain} * unit));
      const std::optional<Int128> value = ParseExact(text, to);
      return value ? fit(*value) : std::nullopt;
    });
  });
}

template <typename In, typename Out>
void ExactToExact(Call& call, Type from, Type to) {
  const Fitter<Out> fit(to);
  if (to.scale < from.scale) {
    const auto divisor = static_cast<In>(PowerOfTen(from.scale - to.scale));
    return MapRows<Out, In>(call, [&](In value) { return fit(DivideRounding(value, divisor)); });
  }
  const auto factor = static_cast<Out>(PowerOfTen(to.scale - from.scale));
  const IntegerRange source = RangeOfType(from);
  const IntegerRange target = RangeOfType(to);
  if (source.lo >= target.lo / factor && source.hi <= target.hi / factor) {
    // Unsigned, since a row that is not live may hold anything.
    using Unsigned = std::conditional_t<sizeof(Out) == sizeof(uint64_t), uint64_t, UInt128>;
    const In* values = call.arguments[0].values<In>();
    std::transform(values, values + call.rows, call.results<Out>(),
                   [=](In value) { return static_cast<Unsigned>(value) * factor; });
    return;
  }
  MapRows<Out, In>(call, [&](In value) {
    Out scaled = 0;
    return __builtin_mul_overflow(value, factor, &scaled) ? std::nullopt : fit(scaled);
  });
}

// The double nearest to value / 10^scale, by a long division that keeps more bits than a double.
double NearestQuotient(Int128 value, int scale) {
  if (value == 0) return 0;
  const UInt128 magnitude = MagnitudeOf(value);
  const auto high = static_cast<uint64_t>(magnitude >> 64);
  int shift =
      high != 0 ? std::countl_zero(high) : 64 + std::countl_zero(static_cast<uint64_t>(magnitude));
  const auto power_of_five = static_cast<UInt128>(PowerOfTen(scale) >> scale);  // below 2^89
  UInt128 quotient = (magnitude << shift) / power_of_five;
  UInt128 rest = (magnitude << shift) - quotient * power_of_five;
  if (quotient >> 64 == 0) {
    quotient = quotient << 32 | (rest << 32) / power_of_five;
    rest = (rest << 32) % power_of_five;
    shift += 32;
  }
  // A remainder sets the last bit, so that it is not taken for a tie.
  const double nearest =
      std::ldexp(static_cast<double>(quotient | (rest != 0 ? 1 : 0)), -shift - scale);
  return value < 0 ? -nearest : nearest;
}

template <typename In, typename Real>
void ExactToReal(Call& call, Type from) {
  const In* values = call.arguments[0].values<In>();
  auto* results = call.results<double>();
  if (from.scale == 0) {
    std::transform(values, values + call.rows, results, [](In x) { return static_cast<Real>(x); });
    return;
  }
  // Up to here, both operands of a division of doubles are exact.
  const In longest = from.scale <= kExactPowersOfTen ? In{1} << 53 : 0;
  const double unit = UnitsPerOne(from);
  std::transform(values, values + call.rows, results, [=](In value) {
    const bool is_short = value >= -longest && value <= longest;
    return is_short ? static_cast<double>(static_cast<int64_t>(value)) / unit
                    : NearestQuotient(value, from.scale);
  });
  if (std::is_same_v<Real, float>)
    std::transform(results, results + call.rows, results, RoundToFloat);
}

// An integer rounds halves to even, and a decimal away from zero.
template <typename Out>
void RealToExact(Call& call, Type to) {
  constexpr double kLimit = sizeof(Out) == sizeof(int64_t) ? 0x1p63 : 0x1p127;
  const Fitter<Out> fit(to);
  const double unit = UnitsPerOne(to);
  MapRows<Out, double>(call, [&](double value) {
    const double rounded = IsInteger(to) ? std::rint(value) : std::round(value * unit);
    return rounded >= -kLimit && rounded < kLimit ? fit(static_cast<Out>(rounded)) : std::nullopt;
  });
}

void BetweenNumbers(Call& call, Type from, Type to) {
  if (IsReal(from)) {
    if (to == kBoolean) return MapRows<int64_t, double>(call, [](double x) { return x != 0; });
    if (!IsReal(to)) return VisitInteger(to, [&]<typename T>(T) { RealToExact<T>(call, to); });
    return MapRows<double, double>(call, [&](double value) {
      const double rounded = RoundTo(to, value);
      return std::isinf(rounded) && !std::isinf(value) ? std::nullopt : std::optional(rounded);
    });
  }
  VisitInteger(from, [&]<typename In>(In) {
    if (to == kBoolean) return MapRows<int64_t, In>(call, [](In value) { return value != 0; });
    if (to == kFloat) return ExactToReal<In, float>(call, from);
    if (to == kDouble) return ExactToReal<In, double>(call, from);
    VisitInteger(to, [&]<typename Out>(Out) { ExactToExact<In, Out>(call, from, to); });
  });
}

std::optional<int64_t> Rescale(int64_t ticks, int64_t per_second, int64_t new_per_second) {
  if (!AsTimestamp(ticks)) return std::nullopt;
  if (per_second == new_per_second) return ticks;
  if (per_second > new_per_second) return DivideRounding(ticks, per_second / new_per_second);
  return AsTimestamp(Int128{ticks} * (new_per_second / per_second));
}

// A date goes through microseconds.
int64_t WorkingTicks(Type type) { return type == kDate ? kSecond : TicksPerSecond(type); }

void BetweenTimes(Call& call, Type from, Type to) {
  const int64_t source = WorkingTicks(from);
  const int64_t target = WorkingTicks(to);
  const TimeZone& zone = call.expression.zone;
  const bool leaves_zone = CastReadsZone(from, to) && from.id == TypeId::kTimestampTz;
  const bool enters_zone = CastReadsZone(from, to) && !leaves_zone;
  MapRows<int64_t, int64_t>(call, [&](int64_t value) -> std::optional<int64_t> {
    std::optional<int64_t> ticks = value;
    if (from == kDate) ticks = MidnightOf(value);
    if (ticks && leaves_zone) ticks = WallTicks(*ticks, source, zone);
    if (ticks) ticks = Rescale(*ticks, source, target);
    if (ticks && enters_zone) ticks = InstantTicks(*ticks, target, zone);
    if (!ticks || IsTimestamp(to) || from.id == to.id) return ticks;
    return to == kDate ? AsDate(DivideDown(*ticks, kSecondsPerDay * target))
                       : Modulo(*ticks, kSecondsPerDay * target);
  });
}

// The casts that date functions go through, with constant divisors. Returns false for the others.
bool TryCommonTimes(Call& call, Type from, Type to) {
  const TimeZone& zone = call.expression.zone;
  const auto map = [&](auto function) {
    MapRows<int64_t, int64_t>(call, function);
    return true;
  };
  const auto day_of = [](std::optional<int64_t> wall) {
    return wall ? std::optional(DivideDown(*wall, kDay)) : std::nullopt;
  };
  if (from == kDate) return to == kTimestamp && map([](int64_t x) { return MidnightOf(x); });
  if (from == kTimestamp) {
    if (to == kDate) return map([&](int64_t x) { return day_of(AsTimestamp(x)); });
    return to == kTimestampTz && map([&](int64_t x) { return InstantTicks(x, kSecond, zone); });
  }
  if (from != kTimestampTz) return false;
  if (to == kDate) return map([&](int64_t x) { return day_of(WallTicks(x, kSecond, zone)); });
  return to == kTimestamp && map([&](int64_t x) { return WallTicks(x, kSecond, zone); });
}

}  // namespace

bool CanCast(Type from, Type to) {
  if (from == to || from.id == TypeId::kNull || IsText(from) || IsText(to)) return true;
  if (to.id == TypeId::kTime) return from.id == TypeId::kTime || from.id == TypeId::kTimestamp;
  return (IsNumeric(from) && IsNumeric(to)) || (HasDate(from) && HasDate(to));
}

bool CastReadsZone(Type from, Type to) {
  return (from.id == TypeId::kTimestampTz) != (to.id == TypeId::kTimestampTz);
}

std::string_view CastFailure(Type from, Type to) {
  if (!IsText(from)) return "it is out of range";
  if (IsNumber(to)) return "it is not a number that the type can hold";
  if (to == kBoolean) return "expected true or false";
  if (to == kInterval) return "expected a form such as '1 year 2 days 03:04:05'";
  if (to.id == TypeId::kTime) return "expected a valid time as HH:MM[:SS]";
  return "expected a valid date as YYYY-MM-DD[ HH:MM[:SS][+HH:MM| zone]]";
}

void CastKernel(Call& call) {
  const Type from = call.arguments[0].type;
  const Type to = call.expression.type;
  if (IsText(to)) return ToText(call, from);
  if (IsText(from)) return FromText(call, to);
  if (IsNumeric(from)) return BetweenNumbers(call, from, to);
  if (!TryCommonTimes(call, from, to)) BetweenTimes(call, from, to);
}

Trend CastTrend(const Expression& cast) {
  const Type from = cast.children[0]->type;
  const Type to = cast.type;
  const bool rises = (IsNumeric(from) && IsNumber(to)) ||
                     (from.id == TypeId::kTime && to.id == TypeId::kTime) ||
                     (HasDate(from) && HasDate(to) && cast.zone.IsFixed());
  return rises ? Trend::kRising : Trend::kUnknown;
}

Bounds CastRange(const Expression& cast, Ranges arguments) {
  const Type from = cast.children[0]->type;
  const Type to = cast.type;
  const Bounds values = arguments[0].bounds;
  if (to == kBoolean && IsNumber(from)) {
    return {values.Contains(0) ? 0.0 : 1.0, values == Bounds::Point(0) ? 0.0 : 1.0};
  }
  if (!HasDate(from) || !HasDate(to)) return {};
  // Between an instant and a wall time, to the second.
  const auto units_per_day = [](Type type) {
    return type == kDate ? 1.0 : static_cast<double>(kSecondsPerDay * TicksPerSecond(type));
  };
  constexpr auto kWholeDay = static_cast<double>(kSecondsPerDay);
  constexpr double kFarthest = 1e14;
  Bounds seconds = values * Bounds::Point(kWholeDay / units_per_day(from));
  if (seconds.Magnitude() > kFarthest) return {};
  const TimeZone::Offsets offsets =
      cast.zone.OffsetsBetween(static_cast<int64_t>(seconds.lo - 2 * kWholeDay),
                               static_cast<int64_t>(seconds.hi + 2 * kWholeDay));
  const Bounds shift{static_cast<double>(offsets.least), static_cast<double>(offsets.greatest)};
  seconds = seconds + (to.id == TypeId::kTimestampTz ? -shift : shift) + Bounds{-1, 1};
  const Bounds units = seconds * Bounds::Point(units_per_day(to) / kWholeDay);
  return {std::floor(units.lo), std::floor(units.hi)};
}

}  // namespace circa::scalar
