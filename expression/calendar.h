// The proleptic Gregorian calendar, intervals, and the names of their parts.
#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "base/time_zone.h"
#include "expression/kernel.h"

namespace circa::scalar {

// In microseconds.
inline constexpr int64_t kMillisecond = 1000;
inline constexpr int64_t kSecond = 1000 * kMillisecond;
inline constexpr int64_t kMinute = 60 * kSecond;
inline constexpr int64_t kHour = 60 * kMinute;
inline constexpr int64_t kDay = 24 * kHour;

inline constexpr int64_t kSecondsPerDay = kDay / kSecond;
inline constexpr int64_t kDaysPerMonth = 30;  // where an interval needs a length
inline constexpr int64_t kDaysPerEra = 146097;
inline constexpr int64_t kYearsPerEra = 400;

// The largest stored values and their negations stand for infinity in DuckDB. No result takes them.
inline constexpr int64_t kInfiniteDate = std::numeric_limits<int32_t>::max();
inline constexpr int64_t kInfiniteTimestamp = std::numeric_limits<int64_t>::max();

inline std::optional<int64_t> AsDate(int64_t days) {
  return days > -kInfiniteDate && days < kInfiniteDate ? std::optional(days) : std::nullopt;
}
inline std::optional<int64_t> AsTimestamp(Int128 ticks) {
  if (ticks <= -kInfiniteTimestamp || ticks >= kInfiniteTimestamp) return std::nullopt;
  return static_cast<int64_t>(ticks);
}

inline std::optional<int64_t> MidnightOf(int64_t days) {
  constexpr int64_t kLastDay = kInfiniteTimestamp / kDay;
  return days >= -kLastDay && days <= kLastDay ? std::optional(days * kDay) : std::nullopt;
}

// Year 0 is 1 BC.
struct CivilDate {
  int64_t year = 1970;
  int64_t month = 1;
  int64_t day = 1;
};

// std::chrono's years end at 32767, so it sees only the place within an era of 400 years.
inline CivilDate CivilOf(int64_t days) {
  const int64_t era = DivideDown(days, kDaysPerEra);
  const std::chrono::year_month_day date(
      std::chrono::sys_days(std::chrono::days(days - era * kDaysPerEra)));
  return {static_cast<int>(date.year()) + era * kYearsPerEra, static_cast<unsigned>(date.month()),
          static_cast<unsigned>(date.day())};
}

// For a month from 1 to 12.
inline int64_t DaysOf(CivilDate date) {
  const int64_t era = DivideDown(date.year, kYearsPerEra);
  const std::chrono::sys_days first =
      std::chrono::year(static_cast<int>(date.year - era * kYearsPerEra)) /
      static_cast<int>(date.month) / 1;
  return first.time_since_epoch().count() + era * kDaysPerEra + date.day - 1;
}

// Months since January of the year 0, and the first day of such a month.
inline int64_t MonthIndex(CivilDate date) { return date.year * 12 + date.month - 1; }
inline int64_t MonthStart(int64_t index) {
  return DaysOf({DivideDown(index, 12), Modulo(index, 12) + 1, 1});
}

inline int64_t DayOfWeek(int64_t days) { return Modulo(days + 4, 7); }  // Sunday is 0
inline int64_t IsoDayOfWeek(int64_t days) { return Modulo(days + 3, 7) + 1; }
inline int64_t DayOfYear(int64_t days) { return days - DaysOf({CivilOf(days).year, 1, 1}) + 1; }
// An ISO week belongs to the year of its Thursday.
inline int64_t IsoYear(int64_t days) { return CivilOf(days - IsoDayOfWeek(days) + 4).year; }
inline int64_t IsoWeek(int64_t days) { return (DayOfYear(days - IsoDayOfWeek(days) + 4) + 6) / 7; }

// Null if there is no such date.
std::optional<int64_t> CheckedDays(CivilDate date);
// A day that the new month lacks becomes its last.
int64_t AddMonths(int64_t days, int64_t months);

std::string_view MonthName(int64_t month);
std::string_view DayName(int64_t day_of_week);

// Between instants and wall times that count `per_second` ticks a second.
inline std::optional<int64_t> WallTicks(int64_t instant, int64_t per_second, const TimeZone& zone) {
  const int64_t seconds = DivideDown(instant, per_second);
  if (!AsTimestamp(instant)) return std::nullopt;
  return AsTimestamp(Int128{instant} + (zone.ToWall(seconds) - seconds) * per_second);
}
inline std::optional<int64_t> InstantTicks(int64_t wall, int64_t per_second, const TimeZone& zone) {
  const int64_t seconds = DivideDown(wall, per_second);
  if (!AsTimestamp(wall)) return std::nullopt;
  return AsTimestamp(Int128{wall} + (zone.ToInstant(seconds) - seconds) * per_second);
}

inline int64_t TicksPerSecond(Type type) { return static_cast<int64_t>(PowerOfTen(type.scale)); }

struct Interval {
  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;

  static Interval Of(Int128 stored) {
    return {static_cast<int32_t>(stored >> 96), static_cast<int32_t>(stored >> 64),
            static_cast<int64_t>(stored)};
  }
  // The stored form. Null if a field does not fit it.
  static std::optional<Int128> Pack(Int128 months, Int128 days, Int128 micros);

  // In microseconds, with months of 30 days. Intervals compare by it.
  Int128 Length() const { return Int128{months * kDaysPerMonth + days} * kDay + micros; }
};

// What a part's name, such as "hours" or "dow", stands for.
struct DatePart {
  std::string_view function;  // that extracts it
  // Its length: at most one is not zero. Parts such as the day of the week have none.
  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;
};

const DatePart* FindDatePart(std::string_view name);

}  // namespace circa::scalar
