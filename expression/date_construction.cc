// Dates, times and intervals from numbers.
#include <cmath>

#include "expression/calendar.h"
#include "expression/node.h"

namespace circa::scalar {
namespace {

using Ticks = std::optional<int64_t>;

Ticks MakeDate(int64_t year, int64_t month, int64_t day) { return CheckedDays({year, month, day}); }

Ticks MakeTime(int64_t hour, int64_t minute, double seconds) {
  if (hour < 0 || hour > 24 || minute < 0 || minute >= 60 || !(seconds >= 0 && seconds < 61)) {
    return std::nullopt;
  }
  const double whole = std::floor(seconds);
  const int64_t micros = hour * kHour + minute * kMinute + static_cast<int64_t>(whole) * kSecond +
                         std::llround((seconds - whole) * kSecond);
  return micros <= kDay ? Ticks(micros) : std::nullopt;
}

Ticks MakeTimestamp(int64_t year, int64_t month, int64_t day, int64_t hour, int64_t minute,
                    double seconds) {
  const Ticks date = MakeDate(year, month, day);
  const Ticks time = MakeTime(hour, minute, seconds);
  return date && time ? AsTimestamp(Int128{*date} * kDay + *time) : std::nullopt;
}

Ticks FromMicros(int64_t micros) { return AsTimestamp(micros); }

Ticks FromWholeMicros(double micros) {
  return std::abs(micros) < 0x1p63 ? Ticks(static_cast<int64_t>(micros)) : std::nullopt;
}

Ticks FromSeconds(double seconds) { return FromWholeMicros(std::rint(seconds * kSecond)); }

template <int64_t kMonths, int64_t kDays, int64_t kMicros>
std::optional<Int128> Periods(int64_t count) {
  return Interval::Pack(Int128{count} * kMonths, Int128{count} * kDays, Int128{count} * kMicros);
}

template <int64_t kMicros>
std::optional<Int128> FractionalPeriods(double count) {
  const Ticks micros = FromWholeMicros(std::round(count * kMicros));
  return micros ? Interval::Pack(0, 0, *micros) : std::nullopt;
}

template <int64_t kMonths, int64_t kDays = 0, int64_t kMicros = 0>
constexpr Function ToInterval(std::string_view name) {
  return {name, {kBigInt}, kInterval, EachRow<Periods<kMonths, kDays, kMicros>>};
}

constexpr std::string_view kNoSuchTime = "there is no such date or time";

constexpr Function kOverloads[] = {
    {"make_date", {kInteger}, kDate, EachRow<AsDate>, Rising},
    Failing({"make_date", {kBigInt, kBigInt, kBigInt}, kDate, EachRow<MakeDate>}, kNoSuchTime),
    Failing({"make_time", {kBigInt, kBigInt, kDouble}, kTime, EachRow<MakeTime>}, kNoSuchTime),
    Failing({"make_timestamp",
             {kBigInt, kBigInt, kBigInt, kBigInt, kBigInt, kDouble},
             kTimestamp,
             EachRow<MakeTimestamp>},
            kNoSuchTime),
    {"make_timestamp", {kBigInt}, kTimestamp, EachRow<FromMicros>, Rising},
    {"to_timestamp", {kDouble}, kTimestampTz, EachRow<FromSeconds>, Rising},
    ToInterval<12000>("to_millennia"),
    ToInterval<1200>("to_centuries"),
    ToInterval<120>("to_decades"),
    ToInterval<12>("to_years"),
    ToInterval<3>("to_quarters"),
    ToInterval<1>("to_months"),
    ToInterval<0, 7>("to_weeks"),
    ToInterval<0, 1>("to_days"),
    ToInterval<0, 0, kHour>("to_hours"),
    ToInterval<0, 0, kMinute>("to_minutes"),
    ToInterval<0, 0, 1>("to_microseconds"),
    {"to_seconds", {kDouble}, kInterval, EachRow<FractionalPeriods<kSecond>>},
    {"to_milliseconds", {kDouble}, kInterval, EachRow<FractionalPeriods<kMillisecond>>},
};

}  // namespace

Family DateConstructionFamily() { return {kOverloads, {}}; }

}  // namespace circa::scalar
