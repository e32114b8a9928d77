#include "expression/calendar.h"

#include <algorithm>
#include <array>

namespace circa::scalar {
namespace {

struct NamedPart {
  DatePart part;
  std::array<std::string_view, 7> other_names;
};

constexpr NamedPart kParts[] = {
    {{"year", 12}, {"years", "y", "yr", "yrs"}},
    {{"month", 1}, {"months", "mon", "mons"}},
    {{"day", 0, 1}, {"days", "d", "dayofmonth"}},
    {{"hour", 0, 0, kHour}, {"hours", "h", "hr", "hrs"}},
    {{"minute", 0, 0, kMinute}, {"minutes", "m", "min", "mins"}},
    {{"second", 0, 0, kSecond}, {"seconds", "s", "sec", "secs"}},
    {{"millisecond", 0, 0, kMillisecond},
     {"milliseconds", "ms", "msec", "msecs", "msecond", "mseconds"}},
    {{"microsecond", 0, 0, 1}, {"microseconds", "us", "usec", "usecs", "usecond", "useconds"}},
    {{"week", 0, 7}, {"weeks", "w", "weekofyear"}},
    {{"quarter", 3}, {"quarters"}},
    {{"decade", 120}, {"decades", "dec", "decs"}},
    {{"century", 1200}, {"centuries", "cent"}},
    {{"millennium", 12000}, {"millennia", "millenniums", "millenium", "mil", "mils"}},
    {{"dayofweek"}, {"dow", "weekday"}},
    {{"isodow"}},
    {{"dayofyear"}, {"doy"}},
    {{"isoyear"}},
    {{"yearweek"}},
    {{"era"}},
    {{"epoch"}},
    {{"julian"}, {"jd"}},
    {{"timezone"}},
    {{"timezone_hour"}},
    {{"timezone_minute"}},
};

int64_t DaysInMonth(int64_t index) { return MonthStart(index + 1) - MonthStart(index); }

}  // namespace

std::optional<int64_t> CheckedDays(CivilDate date) {
  if (!AsDate(date.year) || date.month < 1 || date.month > 12 || date.day < 1) return std::nullopt;
  if (date.day > 28 && date.day > DaysInMonth(MonthIndex(date))) return std::nullopt;
  return AsDate(DaysOf(date));
}

int64_t AddMonths(int64_t days, int64_t months) {
  if (months == 0) return days;
  const CivilDate date = CivilOf(days);
  const int64_t index = MonthIndex(date) + months;
  return MonthStart(index) + (date.day > 28 ? std::min(date.day, DaysInMonth(index)) : date.day) -
         1;
}

std::string_view MonthName(int64_t month) {
  static constexpr std::array<std::string_view, 12> kNames = {
      "January", "February", "March",     "April",   "May",      "June",
      "July",    "August",   "September", "October", "November", "December"};
  return kNames.at(month - 1);
}

std::string_view DayName(int64_t day_of_week) {
  static constexpr std::array<std::string_view, 7> kNames = {
      "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
  return kNames.at(day_of_week);
}

std::optional<Int128> Interval::Pack(Int128 months, Int128 days, Int128 micros) {
  if (months != static_cast<int32_t>(months) || days != static_cast<int32_t>(days) ||
      micros != static_cast<int64_t>(micros)) {
    return std::nullopt;
  }
  return months << 96 | Int128{static_cast<uint32_t>(days)} << 64 | static_cast<uint64_t>(micros);
}

const DatePart* FindDatePart(std::string_view name) {
  if (name.empty()) return nullptr;
  const auto matches = [&](std::string_view known) { return SameName(known, name); };
  for (const NamedPart& named : kParts) {
    if (matches(named.part.function) || std::ranges::any_of(named.other_names, matches)) {
      return &named.part;
    }
  }
  return nullptr;
}

}  // namespace circa::scalar
