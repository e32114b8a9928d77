// The operators + - * and / on dates, times and intervals.
#include <algorithm>
#include <cmath>

#include "expression/calendar.h"
#include "expression/node.h"

namespace circa::scalar {
namespace {

using Ticks = std::optional<int64_t>;

template <int kSign>
Interval Signed(Int128 stored) {
  const Interval interval = Interval::Of(stored);
  return {kSign * interval.months, kSign * interval.days,
          static_cast<int64_t>(kSign * static_cast<uint64_t>(interval.micros))};
}

template <int kSign>
Ticks AddDays(int64_t date, int64_t days) {
  return AsDate(date) ? AsDate(date + kSign * days) : std::nullopt;
}

Ticks DaysBetween(int64_t a, int64_t b) {
  return AsDate(a) && AsDate(b) ? Ticks(a - b) : std::nullopt;
}

Ticks AtTime(int64_t date, int64_t time) { return AsTimestamp(Int128{date} * kDay + time); }

template <int64_t kPerMicro>
Ticks Shift(int64_t ticks, Interval interval) {
  constexpr int64_t kPerDay = kDay * kPerMicro;
  if (!AsTimestamp(ticks)) return std::nullopt;
  const int64_t days = DivideDown(ticks, kPerDay);
  const int64_t moved = AddMonths(days, interval.months) + interval.days - days;
  return AsTimestamp(ticks + Int128{moved} * kPerDay + Int128{interval.micros} * kPerMicro);
}

template <int kSign, int64_t kPerMicro>
Ticks AddToTimestamp(int64_t ticks, Int128 interval) {
  return Shift<kPerMicro>(ticks, Signed<kSign>(interval));
}

template <int kSign>
Ticks AddToDate(int64_t date, Int128 interval) {
  const Ticks midnight = MidnightOf(date);
  return midnight ? Shift<1>(*midnight, Signed<kSign>(interval)) : std::nullopt;
}

template <int kSign>
int64_t AddToTime(int64_t time, Int128 interval) {
  return Modulo(time + Signed<kSign>(interval).micros % kDay, kDay);
}

// Keeps the wall time. If that comes twice on the new day, it keeps the offset too.
Ticks AddLocalDays(int64_t instant, int64_t days, const TimeZone& zone) {
  const Ticks wall = WallTicks(instant, kSecond, zone);
  const Ticks wanted = wall ? Shift<1>(*wall, {0, days, 0}) : std::nullopt;
  const Ticks same_offset = Shift<1>(instant, {0, days, 0});
  if (!wanted || !same_offset) return std::nullopt;
  return WallTicks(*same_offset, kSecond, zone) == wanted ? same_offset
                                                          : InstantTicks(*wanted, kSecond, zone);
}

// Months and days move the wall clock. The time is elapsed, and goes first when moving back.
Ticks ShiftInstant(int64_t instant, Interval interval, const TimeZone& zone) {
  const bool is_backward = std::min({interval.months, interval.days, interval.micros}) < 0;
  Ticks moved = Shift<1>(instant, {0, 0, is_backward ? interval.micros : 0});
  if (moved && interval.months != 0) {
    moved = WallTicks(*moved, kSecond, zone);
    if (moved) moved = Shift<1>(*moved, {interval.months, 0, 0});
    if (moved) moved = InstantTicks(*moved, kSecond, zone);
  }
  if (moved && interval.days != 0) moved = AddLocalDays(*moved, interval.days, zone);
  return moved && !is_backward ? Shift<1>(*moved, {0, 0, interval.micros}) : moved;
}

template <int kSign>
void AddToInstant(Call& call) {
  MapRows<int64_t, int64_t, Int128>(call, [&](int64_t instant, Int128 interval) {
    return ShiftInstant(instant, Signed<kSign>(interval), call.expression.zone);
  });
}

template <int kSign>
void AddToInstantNs(Call& call) {
  MapRows<int64_t, int64_t, Int128>(call, [&](int64_t nanos, Int128 interval) -> Ticks {
    const Ticks micros =
        ShiftInstant(DivideDown(nanos, 1000), Signed<kSign>(interval), call.expression.zone);
    if (!micros || !AsTimestamp(nanos)) return std::nullopt;
    return AsTimestamp(Int128{*micros} * 1000 + Modulo(nanos, 1000));
  });
}

std::optional<Int128> TimestampsBetween(int64_t a, int64_t b) {
  int64_t micros = 0;
  if (!AsTimestamp(a) || !AsTimestamp(b) || __builtin_sub_overflow(a, b, &micros))
    return std::nullopt;
  return Interval::Pack(0, micros / kDay, micros % kDay);
}

// Whole local days from the earlier instant, and the time that is left.
void InstantsBetween(Call& call) {
  const TimeZone& zone = call.expression.zone;
  MapRows<Int128, int64_t, int64_t>(call, [&](int64_t a, int64_t b) -> std::optional<Int128> {
    const auto [start, end] = std::minmax(a, b);
    const int sign = a < b ? -1 : 1;
    if (!AsTimestamp(a) || !AsTimestamp(b)) return std::nullopt;
    constexpr int64_t kDoubtfulDays = 3;
    const int64_t near = end / kDay - start / kDay;
    for (int64_t days = near + kDoubtfulDays; days >= near - kDoubtfulDays; --days) {
      const Ticks reached = AddLocalDays(start, days, zone);
      if (reached && *reached <= end)
        return Interval::Pack(0, sign * days, sign * (end - *reached));
    }
    return std::nullopt;
  });
}

template <int kSign>
std::optional<Int128> AddIntervals(Int128 left, Int128 right) {
  const Interval a = Interval::Of(left);
  const Interval b = Interval::Of(right);
  return Interval::Pack(a.months + kSign * b.months, a.days + kSign * b.days,
                        a.micros + Int128{kSign} * b.micros);
}

std::optional<Int128> Times(Int128 stored, int64_t factor) {
  const Interval interval = Interval::Of(stored);
  const Int128 wide = factor;
  return Interval::Pack(interval.months * wide, interval.days * wide, interval.micros * wide);
}

std::optional<Int128> Negate(Int128 stored) { return Times(stored, -1); }

// A fraction of a month spills into days, and a fraction of a day into time.
template <bool kDivides>
std::optional<Int128> Scale(Int128 stored, double factor) {
  const Interval interval = Interval::Of(stored);
  const auto scaled = [&](int64_t field) {
    return kDivides ? static_cast<double>(field) / factor : static_cast<double>(field) * factor;
  };
  const auto to_millionths = [](double x) { return std::rint(x * kSecond) / kSecond; };
  double months = 0;
  double days = 0;
  double spilled_days = 0;
  const double month_rest =
      to_millionths(std::modf(scaled(interval.months), &months) * kDaysPerMonth);
  const double day_rest = std::modf(scaled(interval.days), &days);
  const double spilled_rest = std::modf(month_rest, &spilled_days);
  const double seconds = to_millionths((day_rest + spilled_rest) * kSecondsPerDay);
  const double carried_days = std::trunc(seconds / kSecondsPerDay);
  days += spilled_days + carried_days;
  const double micros =
      std::rint(scaled(interval.micros) + (seconds - carried_days * kSecondsPerDay) * kSecond);
  if (!(std::abs(months) + std::abs(days) + std::abs(micros) < 0x1p100)) return std::nullopt;
  return Interval::Pack(static_cast<Int128>(months), static_cast<Int128>(days),
                        static_cast<Int128>(micros));
}

// The end of a month takes several days, so their times of day come out of order.
Trend ShiftTrend(const Expression& call) {
  const Interval interval = Interval::Of(call.children[1]->value.integer());
  const bool rises = call.children[0]->type == kDate ||
                     (interval.months == 0 && (interval.days == 0 || call.zone.IsFixed()));
  return rises ? Trend::kRising : Trend::kUnknown;
}

template <int kSign>
Bounds ShiftRange(const Expression& call, Ranges arguments) {
  if (!IsConstant(call.children[1]) || call.children[0]->type == kDate) return {};
  const Interval interval = Signed<kSign>(call.children[1]->value.integer());
  // No run of months strays from their mean length by this much, even with a change of offset.
  constexpr double kSlackDays = 10;
  const double days = static_cast<double>(interval.months) * kDaysPerEra / (12 * kYearsPerEra) +
                      static_cast<double>(interval.days) +
                      static_cast<double>(interval.micros) / kDay;
  const auto per_day = static_cast<double>(kSecondsPerDay * TicksPerSecond(call.type));
  return arguments[0].bounds +
         Bounds{std::floor(days - kSlackDays) * per_day, std::ceil(days + kSlackDays) * per_day};
}

template <int kSign>
Bounds SumRange(const Expression& /*call*/, Ranges arguments) {
  return arguments[0].bounds + (kSign > 0 ? arguments[1].bounds : -arguments[1].bounds);
}

template <int kSign>
constexpr std::array<Function, 8> Shifts(std::string_view name) {
  return {{
      {name, {kDate, kInteger}, kDate, EachRow<AddDays<kSign>>, Rising, SumRange<kSign>},
      {name, {kDate, kInterval}, kTimestamp, EachRow<AddToDate<kSign>>, ShiftTrend},
      {name,
       {kTimestamp, kInterval},
       kTimestamp,
       EachRow<AddToTimestamp<kSign, 1>>,
       ShiftTrend,
       ShiftRange<kSign>},
      {name,
       {kTimestampNs, kInterval},
       kTimestampNs,
       EachRow<AddToTimestamp<kSign, 1000>>,
       ShiftTrend,
       ShiftRange<kSign>},
      {name,
       {kTimestampTz, kInterval},
       kTimestampTz,
       AddToInstant<kSign>,
       ShiftTrend,
       ShiftRange<kSign>},
      {name,
       {kTimestampTzNs, kInterval},
       kTimestampTzNs,
       AddToInstantNs<kSign>,
       ShiftTrend,
       ShiftRange<kSign>},
      {name, {kTime, kInterval}, kTime, EachRow<AddToTime<kSign>>, nullptr, nullptr, {0, kDay}},
      {name, {kInterval, kInterval}, kInterval, EachRow<AddIntervals<kSign>>},
  }};
}

constexpr Function kOthers[] = {
    {"+", {kDate, kTime}, kTimestamp, EachRow<AtTime>, Rising},
    {"-", {kDate, kDate}, kBigInt, EachRow<DaysBetween>, Rising, SumRange<-1>},
    {"-", {kTimestamp, kTimestamp}, kInterval, EachRow<TimestampsBetween>},
    {"-", {kTimestampTz, kTimestampTz}, kInterval, InstantsBetween},
    {"-", {kInterval}, kInterval, EachRow<Negate>},
    {"*", {kInterval, kBigInt}, kInterval, EachRow<Times>},
    {"*", {kInterval, kDouble}, kInterval, EachRow<Scale<false>>},
    Failing({"/", {kInterval, kDouble}, kInterval, EachRow<Scale<true>>},
            "division by zero, or the result is out of range"),
};

constexpr auto kOverloads = [] {
  constexpr auto kSums = Shifts<1>("+");
  std::array<Function, 2 * kSums.size() + std::size(kOthers)> all{};
  auto next = std::ranges::copy(kSums, all.begin()).out;
  next = std::ranges::copy(Shifts<-1>("-"), next).out;
  std::ranges::copy(kOthers, next);
  return all;
}();

constexpr std::string_view kPlus = "+";
constexpr Binder kBinders[] = {{"date_add", 2, 2, BindAs<kPlus>}};

}  // namespace

Family DateArithmeticFamily() { return {kOverloads, kBinders}; }

}  // namespace circa::scalar
