#include "base/refusal.h"
#include "circa/error.h"
#include "expression/calendar.h"
#include "expression/parse.h"
#include "expression/scanner.h"

namespace circa::scalar {
namespace {

std::optional<int64_t> TakeDate(Scanner& scanner) {
  const bool is_negative = scanner.Take('-');
  std::optional<int64_t> year = scanner.TakeNumber(9);
  const char separator = scanner.Peek();
  if (!year || Text("-/\\ ").find(separator) == Text::npos) return std::nullopt;
  scanner.Take(separator);
  const std::optional<int64_t> month = scanner.TakeNumber(2);
  if (!month || !scanner.Take(separator)) return std::nullopt;
  const std::optional<int64_t> day = scanner.TakeNumber(2);
  if (!day) return std::nullopt;
  if (scanner.TakeWord(" (BC)")) {
    if (is_negative || *year == 0) return std::nullopt;
    year = 1 - *year;
  }
  return CheckedDays({is_negative ? -*year : *year, *month, *day});
}

// h:m[:s[.f]], in units of 10^-scale seconds.
std::optional<Int128> TakeClock(Scanner& scanner, size_t hour_digits, int scale) {
  const std::optional<int64_t> hours = scanner.TakeNumber(hour_digits);
  if (!hours || !scanner.Take(':')) return std::nullopt;
  const std::optional<int64_t> minutes = scanner.TakeNumber(2);
  const bool has_seconds = scanner.Take(':');
  const std::optional<int64_t> seconds = has_seconds ? scanner.TakeNumber(2) : 0;
  if (!minutes || !seconds || *minutes >= 60 || *seconds >= 60) return std::nullopt;
  const int64_t fraction = has_seconds && scanner.Take('.') ? scanner.TakeFraction(scale) : 0;
  return (*hours * 3600 + *minutes * 60 + *seconds) * PowerOfTen(scale) + fraction;
}

struct Moment {
  int64_t days = 0;
  int64_t ticks = 0;
  std::optional<int64_t> offset;
  Text zone_name;
};

// The time of day and whatever follows it.
bool TakeTime(Scanner& scanner, int scale, Moment& moment) {
  const std::optional<Int128> ticks = TakeClock(scanner, 2, scale);
  if (!ticks || *ticks > kSecondsPerDay * PowerOfTen(scale)) return false;
  moment.ticks = static_cast<int64_t>(*ticks);
  moment.offset = scanner.Take('Z') ? 0 : scanner.TakeOffset();
  if (!moment.offset && scanner.Take(' ')) moment.zone_name = scanner.TakeZoneName();
  return scanner.Finish();
}

std::optional<Moment> ReadMoment(Text text, int scale, bool needs_date) {
  Scanner scanner(text);
  scanner.SkipSpaces();
  Moment moment;
  if (Scanner time = scanner; !needs_date && TakeTime(time, scale, moment)) return moment;
  if (scanner.TakeWord("epoch"))
    return scanner.Finish() ? std::optional(Moment{.offset = 0}) : std::nullopt;
  const std::optional<int64_t> days = TakeDate(scanner);
  if (!days) return std::nullopt;
  moment.days = *days;
  const bool is_separated = scanner.Take('T') || scanner.SkipSpaces();
  if (scanner.AtEnd() && !text.ends_with('T')) return moment;
  if (!is_separated || !TakeTime(scanner, scale, moment)) return std::nullopt;
  if (!needs_date) moment.ticks %= static_cast<int64_t>(kSecondsPerDay * PowerOfTen(scale));
  return moment;
}

std::optional<int64_t> InstantOf(const Moment& moment, int64_t wall, int64_t per_second,
                                 const TimeZone& zone) {
  if (moment.offset) return AsTimestamp(Int128{wall} - *moment.offset * per_second);
  if (moment.zone_name.empty()) return InstantTicks(wall, per_second, zone);
  try {
    return InstantTicks(wall, per_second, TimeZone::Named(moment.zone_name));
  } catch (const Error&) {
    return std::nullopt;
  }
}

struct IntervalSum {
  Int128 months = 0;
  Int128 days = 0;
  Int128 micros = 0;

  // A fraction spills into the next smaller field, except that a year's stops at months.
  void Add(const DatePart& part, int64_t whole, int64_t millionths) {
    const Int128 count = Int128{whole} * kSecond + millionths;
    months += count * part.months / kSecond;
    const Int128 spilled = part.months < 12 ? count * part.months % kSecond * kDaysPerMonth : 0;
    const Int128 day_millionths = count * part.days + spilled;
    days += day_millionths / kSecond;
    if (part.months != 3) micros += day_millionths % kSecond * kSecondsPerDay;
    micros += count * part.micros / kSecond;
  }
};

}  // namespace

void RefuseInfinity(Text text) {
  Scanner scanner(text);
  scanner.SkipSpaces();
  scanner.Take('-');
  if ((scanner.TakeWord("infinity") || scanner.TakeWord("inf")) && scanner.Finish()) {
    throw MissingFeature(
        "infinite dates and timestamps are not supported: use NULL or a far date instead");
  }
}

std::optional<int64_t> ParseTemporal(Text text, Type type, const TimeZone& zone) {
  const Type read = Type::Timestamp(std::max<int>(type.scale, 6));
  const std::optional<Moment> moment = ReadMoment(text, read.scale, type.id != TypeId::kTime);
  if (!moment) {
    if (type.id != TypeId::kTime) RefuseInfinity(text);
    return std::nullopt;
  }
  if (type.id == TypeId::kDate) return moment->days;
  const int64_t per_second = TicksPerSecond(read);
  std::optional<int64_t> ticks = moment->ticks;
  if (type.id != TypeId::kTime) {
    ticks = AsTimestamp(Int128{moment->days} * kSecondsPerDay * per_second + moment->ticks);
  }
  if (ticks && type.id == TypeId::kTimestampTz)
    ticks = InstantOf(*moment, *ticks, per_second, zone);
  if (!ticks) return std::nullopt;
  return DivideRounding(*ticks, per_second / TicksPerSecond(type));
}

std::optional<Int128> ParseInterval(Text text) {
  Scanner scanner(text);
  scanner.Take('@');
  IntervalSum sum;
  bool is_first = true;
  for (; !scanner.Finish(); is_first = false) {
    if (!is_first && scanner.TakeWord("ago")) {
      return scanner.Finish() ? Interval::Pack(-sum.months, -sum.days, -sum.micros) : std::nullopt;
    }
    const int sign = scanner.Take('-') ? -1 : 1;
    Scanner clock = scanner;
    if (const std::optional<Int128> micros = TakeClock(clock, 10, 6)) {
      if (!clock.Finish()) return std::nullopt;
      return Interval::Pack(sum.months, sum.days, sum.micros + sign * *micros);
    }
    const std::optional<int64_t> whole = scanner.TakeNumber(18);
    const int64_t millionths = scanner.Take('.') ? scanner.TakeFraction(6) : 0;
    const bool is_bare = scanner.Finish() && is_first;
    const DatePart* part = FindDatePart(is_bare ? "second" : scanner.TakeWhile(IsLetter));
    if (!whole || part == nullptr || part->months + part->days + part->micros == 0) {
      return std::nullopt;
    }
    sum.Add(*part, sign * *whole, sign * millionths);
  }
  return is_first ? std::nullopt : Interval::Pack(sum.months, sum.days, sum.micros);
}

}  // namespace circa::scalar
