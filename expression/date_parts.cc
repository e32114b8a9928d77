// date_part, and the functions named after the parts.
#include <fmt/core.h>

#include <algorithm>

#include "base/refusal.h"
#include "circa/error.h"
#include "expression/date_binding.h"

namespace circa::scalar {
namespace {

int64_t Year(int64_t days) { return CivilOf(days).year; }
int64_t Month(int64_t days) { return CivilOf(days).month; }
int64_t Day(int64_t days) { return CivilOf(days).day; }
int64_t Quarter(int64_t days) { return (Month(days) + 2) / 3; }
int64_t Decade(int64_t days) { return Year(days) / 10; }
int64_t Era(int64_t days) { return Year(days) > 0 ? 1 : 0; }
std::optional<int64_t> LastDay(int64_t days) {
  return AsDate(days) ? AsDate(MonthStart(MonthIndex(CivilOf(days)) + 1) - 1) : std::nullopt;
}
Text NameOfDay(int64_t days) { return DayName(DayOfWeek(days)); }
Text NameOfMonth(int64_t days) { return MonthName(Month(days)); }

// The first century runs from 1 to 100, and the one before it is -1.
template <int64_t kYears>
int64_t Ordinal(int64_t days) {
  const int64_t year = Year(days);
  return year > 0 ? (year - 1) / kYears + 1 : year / kYears - 1;
}

int64_t YearWeek(int64_t days) {
  const int64_t year = IsoYear(days);
  return year * 100 + (year > 0 ? IsoWeek(days) : -IsoWeek(days));
}

template <auto kPart>
auto OfFiniteDate(int64_t days) {
  return AsDate(days) ? std::optional(kPart(days)) : std::nullopt;
}

template <auto kPart>
constexpr Function OfDate(std::string_view name, Type result, Trend (*trend)(const Expression&)) {
  return Failing({name, {kDate}, result, EachRow<OfFiniteDate<kPart>>, trend}, kInfiniteDates);
}

// `cycle` is the fewest days from the last day of a value to the first day that has it again.
template <auto kPart>
constexpr Function Cyclic(std::string_view name, Bounds limits, double cycle) {
  Function function = OfDate<kPart>(name, kBigInt, nullptr);
  function.limits = limits;
  function.cycle = cycle;
  return function;
}

constexpr Function kCalendarParts[] = {
    OfDate<Year>("year", kBigInt, Rising),
    OfDate<IsoYear>("isoyear", kBigInt, Rising),
    OfDate<Decade>("decade", kBigInt, Rising),
    OfDate<Ordinal<100>>("century", kBigInt, Rising),
    OfDate<Ordinal<1000>>("millennium", kBigInt, Rising),
    OfDate<Era>("era", kBigInt, Rising),
    OfDate<YearWeek>("yearweek", kBigInt, nullptr),
    {"last_day", {kDate}, kDate, EachRow<LastDay>, Rising},
    OfDate<NameOfDay>("dayname", kVarchar, nullptr),
    OfDate<NameOfMonth>("monthname", kVarchar, nullptr),
    Cyclic<Quarter>("quarter", {1, 4}, 274),
    Cyclic<Month>("month", {1, 12}, 335),
    Cyclic<IsoWeek>("week", {1, 53}, 358),
    Cyclic<DayOfYear>("dayofyear", {1, 366}, 365),
    Cyclic<Day>("day", {1, 31}, 28),
    Cyclic<DayOfWeek>("dayofweek", {0, 6}, 7),
    Cyclic<IsoDayOfWeek>("isodow", {1, 7}, 7),
};

template <int64_t kUnit, int64_t kCycle>
std::optional<int64_t> ClockPart(int64_t micros) {
  if (micros <= -kInfiniteTimestamp || micros >= kInfiniteTimestamp) return std::nullopt;
  // Division is quicker without a sign.
  if (micros >= 0) [[likely]]
    return static_cast<uint64_t>(micros) / kUnit % (kCycle / kUnit);
  return Modulo(micros, kCycle) / kUnit;
}

template <int64_t kUnit, int64_t kCycle>
constexpr Function OfClock(std::string_view name) {
  constexpr int64_t kLast = kCycle / kUnit - 1;
  return {name,          {kTimestamp}, kBigInt,    EachRow<ClockPart<kUnit, kCycle>>,
          nullptr,       nullptr,      {0, kLast}, kCycle - kUnit,
          kInfiniteDates};
}

constexpr Function kClockParts[] = {
    OfClock<kHour, kDay>("hour"),        OfClock<kMinute, kHour>("minute"),
    OfClock<kSecond, kMinute>("second"), OfClock<kMillisecond, kMinute>("millisecond"),
    OfClock<1, kMinute>("microsecond"),
};

// A TIME can be 24:00.
int64_t HourOfTime(int64_t micros) { return micros / kHour; }
constexpr Function kHourOfTime{"hour", {kTime}, kBigInt, EachRow<HourOfTime>, Rising};

int64_t DropNanoseconds(int64_t nanos) {
  return AsTimestamp(nanos) ? DivideDown(nanos, 1000) : nanos;
}
constexpr Function kDropNanoseconds{"drop_nanoseconds", {}, {}, EachRow<DropNanoseconds>, Rising};

// The stored integer of a time or a timestamp.
std::optional<int64_t> FiniteTicks(int64_t ticks) { return AsTimestamp(ticks); }
constexpr Function kTicks =
    Failing({"ticks", {}, kBigInt, EachRow<FiniteTicks>, Rising}, kInfiniteDates);

// An interval's part is (field / unit) % cycle, where a cycle of 0 is none.
int64_t IntervalPart(Int128 stored, int64_t field, int64_t unit, int64_t cycle) {
  const Interval interval = Interval::Of(stored);
  const int64_t count = (field == 0   ? interval.months
                         : field == 1 ? interval.days
                                      : interval.micros) /
                        unit;
  return cycle == 0 ? count : count % cycle;
}
constexpr Function kIntervalPart{.name = "interval_part", .kernel = EachRow<IntervalPart>};

// In seconds, a year of an interval has 365.25 days.
double IntervalSeconds(Int128 stored) {
  const Interval interval = Interval::Of(stored);
  const int64_t years = interval.months / 12;
  const int64_t days = years * 365 + interval.months % 12 * kDaysPerMonth + interval.days;
  const int64_t seconds = days * kSecondsPerDay + years * kSecondsPerDay / 4;
  return static_cast<double>(seconds) + static_cast<double>(interval.micros) / kSecond;
}
constexpr Function kIntervalSeconds{.name = "epoch", .kernel = EachRow<IntervalSeconds>};

const Function* Named(std::span<const Function> functions, std::string_view name) {
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

[[noreturn]] void ThrowNoSuchPart(std::string_view part, Type type) {
  throw MissingFeature(
      fmt::format("cannot take the {} of {} values: that part is not supported for the type", part,
                  type.Name()));
}

ExpressionPtr Operate(std::string_view name, ExpressionPtr x, int64_t constant) {
  return MakeCall(name, {std::move(x), MakeBigInt(constant)}, {});
}

// The parts of a day drop nanoseconds, where a cast would round them.
ExpressionPtr WithoutNanoseconds(const ExpressionPtr& x) {
  return x->type.scale > 6 ? MakeCallNode(kDropNanoseconds, {x->type.id, 0, 6}, {x}) : x;
}

// The ticks of `x` at a scale, counted in UTC or on its own clock.
ExpressionPtr Ticks(const ExpressionPtr& x, int scale) {
  const Type type{x->type == kDate ? TypeId::kTimestamp : x->type.id, 0,
                  static_cast<uint8_t>(scale)};
  return MakeCallNode(kTicks, kBigInt, {MakeCast(scale > 6 ? x : WithoutNanoseconds(x), type, {})});
}

ExpressionPtr PartOfInterval(std::string_view name, const ExpressionPtr& x) {
  if (name == "epoch") return MakeCallNode(kIntervalSeconds, kDouble, {x});
  const DatePart* part = FindDatePart(name);
  const int64_t unit = part == nullptr ? 0 : part->months + part->days + part->micros;
  if (unit == 0 || name == "week") ThrowNoSuchPart(name, kInterval);
  int64_t cycle = 0;
  if (part->months != 0 && unit < 12) cycle = 12 / unit;
  if (part->micros != 0 && unit < kHour) cycle = (unit == kMinute ? kHour : kMinute) / unit;
  const int64_t field = part->months != 0 ? 0 : part->days != 0 ? 1 : 2;
  const ExpressionPtr count = MakeCallNode(
      kIntervalPart, kBigInt, {x, MakeBigInt(field), MakeBigInt(unit), MakeBigInt(cycle)});
  return name == "quarter" ? Operate("+", count, 1) : count;
}

ExpressionPtr OffsetPart(std::string_view name, const ExpressionPtr& x, const TimeZone& zone) {
  const ExpressionPtr wall = Ticks(MakeCast(x, kTimestamp, zone), 6);
  const ExpressionPtr offset = Operate("//", MakeCall("-", {wall, Ticks(x, 6)}, {}), kSecond);
  if (name == "timezone") return offset;
  return name == "timezone_hour" ? Operate("//", offset, 3600)
                                 : Operate("%", Operate("//", offset, 60), 60);
}

ExpressionPtr PartOf(std::string_view name, const Request& request, size_t index) {
  ExpressionPtr x = request.arguments[index];
  if (x->type == Type{}) x = MakeNull(kTimestamp);
  if (x->type == kInterval) return PartOfInterval(name, x);
  const bool is_time = x->type.id == TypeId::kTime;
  if (!is_time && !HasDate(x->type)) ThrowMismatch(request);
  if (name == "epoch") return Operate("/", Ticks(x, 6), kSecond);
  if (const Function* part = Named(kClockParts, name)) {
    x = MakeCast(WithoutNanoseconds(x), is_time ? kTime : kTimestamp, request.zone);
    return MakeCallNode(is_time && name == "hour" ? kHourOfTime : *part, kBigInt, {x});
  }
  if (is_time) ThrowNoSuchPart(name, x->type);
  if (const Function* part = Named(kCalendarParts, name)) {
    return MakeCallNode(*part, part->result, {DayArgument(request, index)});
  }
  if (name.starts_with("timezone")) return OffsetPart(name, WithoutNanoseconds(x), request.zone);
  constexpr int64_t kJulianDayOf1970 = 2440588;
  return Operate("+", Operate("/", Ticks(WallArgument(request, index), 6), kDay), kJulianDayOf1970);
}

ExpressionPtr BindDatePart(Request& request) {
  return PartOf(PartArgument(request, 0).function, request, 1);
}

ExpressionPtr BindNamedPart(Request& request) {
  const DatePart* part = FindDatePart(request.name);
  return PartOf(part == nullptr ? request.name : part->function, request, 0);
}

template <int kScale>
ExpressionPtr BindEpoch(Request& request) {
  const ExpressionPtr& x = request.arguments[0];
  if (kScale == 3 && x->type.id == TypeId::kTime) return Operate("//", Ticks(x, 6), kMillisecond);
  if (HasDate(x->type) || x->type.id == TypeId::kTime) return Ticks(x, kScale);
  if (kScale != 3 || !IsInteger(x->type)) ThrowMismatch(request);
  return MakeCall("make_timestamp", {Operate("*", ArgumentAs(request, 0, kBigInt), kMillisecond)},
                  {});
}

// x AT TIME ZONE name, or the part of that name.
ExpressionPtr BindTimeZone(Request& request) {
  if (request.arguments.size() == 1) return BindNamedPart(request);
  const Value name = ConstantArgument(request, 0, kVarchar, "zone name");
  const ExpressionPtr& x = request.arguments[1];
  if (!HasDate(x->type) && x->type != Type{}) ThrowMismatch(request);
  const int scale = std::max<int>(x->type.scale, 6);
  const Type type =
      x->type.id == TypeId::kTimestampTz ? Type::Timestamp(scale) : Type::TimestampTz(scale);
  return name.is_null() ? MakeNull(type) : MakeCast(x, type, TimeZone::Named(name.text()));
}

constexpr Binder Part(std::string_view name) { return {name, 1, 1, BindNamedPart}; }

constexpr Binder kBinders[] = {
    {"date_part", 2, 2, BindDatePart},
    {"datepart", 2, 2, BindDatePart},
    {"extract", 2, 2, BindDatePart},
    {"timezone", 1, 2, BindTimeZone},
    {"epoch_ms", 1, 1, BindEpoch<3>},
    {"epoch_us", 1, 1, BindEpoch<6>},
    {"epoch_ns", 1, 1, BindEpoch<9>},
    Part("year"),
    Part("month"),
    Part("day"),
    Part("hour"),
    Part("minute"),
    Part("second"),
    Part("millisecond"),
    Part("microsecond"),
    Part("week"),
    Part("weekofyear"),
    Part("quarter"),
    Part("decade"),
    Part("century"),
    Part("millennium"),
    Part("era"),
    Part("dayofmonth"),
    Part("dayofweek"),
    Part("weekday"),
    Part("isodow"),
    Part("dayofyear"),
    Part("isoyear"),
    Part("yearweek"),
    Part("epoch"),
    Part("julian"),
    Part("timezone_hour"),
    Part("timezone_minute"),
    Part("last_day"),
    Part("dayname"),
    Part("monthname"),
};

}  // namespace

Family DatePartFamily() { return {{}, kBinders}; }

}  // namespace circa::scalar
