// date_trunc, time_bucket and date_diff, which all cut time into periods of one length.
#include <fmt/core.h>

#include "circa/error.h"
#include "expression/coercion.h"
#include "expression/date_binding.h"

namespace circa::scalar {
namespace {

constexpr int64_t kFirstMonday = 4 * kDay;

// Periods of `width` microseconds, one of which starts at `phase`, from 0 to width - 1.
std::optional<int64_t> FloorMicros(int64_t micros, int64_t width, int64_t phase) {
  if (!AsTimestamp(micros)) return std::nullopt;
  const int64_t into = Modulo(micros, width) - phase;
  return AsTimestamp(Int128{micros} - (into < 0 ? into + width : into));
}

std::optional<int64_t> FloorMonths(int64_t micros, int64_t width, int64_t phase) {
  if (!AsTimestamp(micros)) return std::nullopt;
  const int64_t days = DivideDown(micros, kDay);
  const CivilDate date = CivilOf(days);
  if (width == 1) return MidnightOf(days - date.day + 1);
  return MidnightOf(MonthStart(MonthIndex(date) - Modulo(MonthIndex(date) - phase, width)));
}

// Toward the year 0.
std::optional<int64_t> TruncateYears(int64_t micros, int64_t years) {
  if (!AsTimestamp(micros)) return std::nullopt;
  return MidnightOf(DaysOf({CivilOf(DivideDown(micros, kDay)).year / years * years, 1, 1}));
}

std::optional<int64_t> FloorIsoYear(int64_t micros) {
  if (!AsTimestamp(micros)) return std::nullopt;
  const int64_t days = DivideDown(micros, kDay);
  return MidnightOf(days - (IsoWeek(days) - 1) * 7 - IsoDayOfWeek(days) + 1);
}

// Takes off what the wall clock shows beyond a whole `width`, so an instant keeps its offset.
void FloorInstant(Call& call) {
  MapRows<int64_t, int64_t, int64_t>(call, [&](int64_t instant, int64_t width) {
    const std::optional<int64_t> wall = WallTicks(instant, kSecond, call.expression.zone);
    return wall ? AsTimestamp(Int128{instant} - Modulo(*wall, width)) : std::nullopt;
  });
}

Trend RisingInFixedZone(const Expression& call) {
  return call.zone.IsFixed() ? Trend::kRising : Trend::kUnknown;
}

Bounds FloorInstantRange(const Expression& /*call*/, Ranges arguments) {
  return arguments[0].bounds + Bounds{-arguments[1].bounds.hi, 0};
}

constexpr Function kFloorMicros{"floor_microseconds", {}, {}, EachRow<FloorMicros>, Rising};
constexpr Function kFloorMonths{"floor_months", {}, {}, EachRow<FloorMonths>, Rising};
constexpr Function kTruncateYears{"truncate_years", {}, {}, EachRow<TruncateYears>, Rising};
constexpr Function kFloorIsoYear{"floor_isoyear", {}, {}, EachRow<FloorIsoYear>, Rising};
constexpr Function kFloorInstant{"floor_instant",  {}, {}, FloorInstant, RisingInFixedZone,
                                 FloorInstantRange};

ExpressionPtr Floor(const Function& function, const ExpressionPtr& x, int64_t width,
                    int64_t origin) {
  return MakeCallNode(function, x->type, {x, MakeBigInt(width), MakeBigInt(Modulo(origin, width))});
}

// The period that a part stands for where it has no length of its own.
const DatePart& PeriodArgument(const Request& request) {
  const DatePart& part = PartArgument(request, 0);
  const Text name = part.function;
  if (name == "era" || name.starts_with("timezone")) {
    throw Error(
        fmt::format("{} cannot count in '{}': use a period such as 'day'", request.name, name));
  }
  if (part.months + part.days + part.micros != 0 || name == "isoyear") return part;
  return *FindDatePart(name == "epoch" ? "second" : name == "yearweek" ? "week" : "day");
}

ExpressionPtr Truncate(const DatePart& part, const Request& request, size_t index) {
  const ExpressionPtr& x = request.arguments[index];
  const bool has_zone = x->type.id == TypeId::kTimestampTz;
  if (has_zone && part.micros != 0 && part.micros < kHour) {
    return MakeCallNode(kFloorInstant, kTimestampTz,
                        {MakeCast(x, kTimestampTz, {}), MakeBigInt(part.micros)}, request.zone);
  }
  ExpressionPtr wall = WallArgument(request, index);
  if (part.function == "isoyear") {
    wall = MakeCallNode(kFloorIsoYear, kTimestamp, {wall});
  } else if (part.months > 12) {
    wall = MakeCallNode(kTruncateYears, kTimestamp, {wall, MakeBigInt(part.months / 12)});
  } else if (part.months > 0) {
    wall = Floor(kFloorMonths, wall, part.months, 0);
  } else if (x->type != kDate || part.days > 1) {
    wall = Floor(kFloorMicros, wall, part.days * kDay + part.micros, kFirstMonday);
  }
  return has_zone ? MakeCast(wall, kTimestampTz, request.zone) : wall;
}

ExpressionPtr BindTruncate(Request& request) {
  return Truncate(PeriodArgument(request), request, 1);
}

// Buckets of a TIMESTAMPTZ are counted in UTC, whatever the session's zone.
ExpressionPtr BindBucket(Request& request) {
  const Arguments& arguments = request.arguments;
  const bool has_offset = arguments.size() == 3 && arguments[2]->type == kInterval;
  const bool has_origin = arguments.size() == 3 && !has_offset;
  Type type = CommonType(std::span(arguments).subspan(1, has_origin ? 2 : 1), Meeting::kOrder,
                         request.name);
  if (!HasDate(type) || (has_origin && IsText(arguments[2]->type))) ThrowMismatch(request);
  if (type != kDate) type.scale = 6;
  const auto in_utc = [&](size_t i) {
    return MakeCast(MakeCast(arguments[i], type, request.zone), kTimestamp, {});
  };

  const Value given_width = ConstantArgument(request, 0, kInterval, "width");
  if (given_width.is_null()) return MakeNull(type);
  const Interval width = Interval::Of(given_width.integer());
  const bool in_months = width.months != 0;
  if (width.Length() <= 0 || !AsTimestamp(width.Length()) ||
      (in_months && (width.days | width.micros) != 0)) {
    throw Error(
        "the width of time_bucket must be positive, and either in months or in days and time");
  }
  // Months count from 2000-01-01, and other widths from the Monday after it.
  int64_t origin = DaysOf({2000, 1, in_months ? 1 : 3}) * kDay;
  if (has_origin) {
    const Value given =
        ConstantArgument({request.name, {in_utc(2)}, request.zone}, 0, kTimestamp, "origin");
    if (given.is_null()) return MakeNull(type);
    origin = static_cast<int64_t>(given.integer());
  }

  ExpressionPtr x = has_offset ? MakeCall("-", {in_utc(1), arguments[2]}, {}) : in_utc(1);
  x = in_months
          ? Floor(kFloorMonths, x, width.months, MonthIndex(CivilOf(DivideDown(origin, kDay))))
          : Floor(kFloorMicros, x, static_cast<int64_t>(width.Length()), origin);
  return MakeCast(has_offset ? MakeCall("+", {x, arguments[2]}, {}) : x, type, {});
}

// The number of the period that holds `x`.
std::optional<int64_t> CountMicros(int64_t micros, int64_t width) {
  return AsTimestamp(micros) ? std::optional(DivideDown(micros, width)) : std::nullopt;
}
std::optional<int64_t> CountMonths(int64_t days, int64_t width) {
  if (!AsDate(days)) return std::nullopt;
  const CivilDate date = CivilOf(days);
  return width < 12 ? DivideDown(MonthIndex(date), width) : date.year / (width / 12);
}
constexpr Function kCountMicros{"count_microseconds", {}, {}, EachRow<CountMicros>, Rising};
constexpr Function kCountMonths{"count_months", {}, {}, EachRow<CountMonths>, Rising};

ExpressionPtr BindDifference(Request& request) {
  const DatePart& part = PeriodArgument(request);
  Arguments& arguments = request.arguments;
  Type type = CommonType(std::span(arguments).subspan(1), Meeting::kOrder, request.name);
  if (!HasDate(type) && (type.id != TypeId::kTime || part.micros == 0)) ThrowMismatch(request);
  if (type == kDate && part.micros != 0) type = kTimestamp;
  if (type != kDate) type.scale = 6;
  for (const size_t i : {1, 2}) arguments[i] = MakeCast(arguments[i], type, request.zone);
  const auto between = [&](auto number) { return MakeCall("-", {number(2), number(1)}, {}); };
  const auto count = [](const Function& function, ExpressionPtr x, int64_t width) {
    return MakeCallNode(function, kBigInt, {std::move(x), MakeBigInt(width)});
  };

  if (part.function == "isoyear") {
    return between([&](size_t i) { return MakeCall("isoyear", {arguments[i]}, request.zone); });
  }
  if (part.months != 0) {
    return between(
        [&](size_t i) { return count(kCountMonths, DayArgument(request, i), part.months); });
  }
  if (part.days != 0) {
    const ExpressionPtr days = between([&](size_t i) { return DayArgument(request, i); });
    return part.days == 1 ? days : MakeCall("//", {days, MakeBigInt(part.days)}, {});
  }
  if (type != kTimestampTz) {
    return between([&](size_t i) { return count(kCountMicros, arguments[i], part.micros); });
  }
  const ExpressionPtr micros =
      between([&](size_t i) { return count(kCountMicros, Truncate(part, request, i), 1); });
  return MakeCall("//", {micros, MakeBigInt(part.micros)}, {});
}

constexpr Binder kBinders[] = {
    {"date_trunc", 2, 2, BindTruncate},  {"datetrunc", 2, 2, BindTruncate},
    {"date_diff", 3, 3, BindDifference}, {"datediff", 3, 3, BindDifference},
    {"time_bucket", 2, 3, BindBucket},
};

}  // namespace

Family DateTruncationFamily() { return {{}, kBinders}; }

}  // namespace circa::scalar
