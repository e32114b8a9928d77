#include "expression/format.h"

#include <fmt/format.h>

#include <cmath>
#include <iterator>

#include "expression/calendar.h"
#include "expression/evaluate.h"

namespace circa {
namespace scalar {
namespace {

void AppendNumber(std::string& out, Int128 value, Type type) {
  if (value < 0) out += '-';
  const size_t start = out.size();
  const UInt128 magnitude = MagnitudeOf(value);
  if (magnitude >> 64 == 0) {
    AppendPadded(out, static_cast<uint64_t>(magnitude), 0);
  } else {
    fmt::format_to(std::back_inserter(out), "{}", magnitude);
  }
  if (type.scale == 0) return;
  const size_t digits = type.scale + (type.precision > type.scale ? 1 : 0);
  if (out.size() - start < digits) out.insert(start, digits - (out.size() - start), '0');
  out.insert(out.size() - type.scale, 1, '.');
}

void AppendDate(std::string& out, int64_t days) {
  const CivilDate date = CivilOf(days);
  AppendPadded(out, date.year > 0 ? date.year : 1 - date.year, 4);
  AppendPadded(out += '-', date.month, 2);
  AppendPadded(out += '-', date.day, 2);
  if (date.year <= 0) out += " (BC)";
}

void AppendClock(std::string& out, uint64_t ticks, int scale) {
  const auto per_second = static_cast<uint64_t>(PowerOfTen(scale));
  const uint64_t seconds = ticks / per_second;
  AppendPadded(out, seconds / 3600, 2);
  AppendPadded(out += ':', seconds / 60 % 60, 2);
  AppendPadded(out += ':', seconds % 60, 2);
  if (ticks % per_second == 0) return;
  AppendPadded(out += '.', ticks % per_second, scale);
  out.erase(out.find_last_not_of('0') + 1);
}

void AppendTimestamp(std::string& out, int64_t ticks, Type type, const TimeZone& zone) {
  const bool has_zone = type.id == TypeId::kTimestampTz;
  const int64_t per_second = TicksPerSecond(type);
  const int64_t seconds = DivideDown(ticks, per_second);
  const int64_t wall = has_zone ? zone.ToWall(seconds) : seconds;
  AppendDate(out, DivideDown(wall, kSecondsPerDay));
  AppendClock(out += ' ', Modulo(wall, kSecondsPerDay) * per_second + Modulo(ticks, per_second),
              type.scale);
  if (has_zone) AppendOffset(out, wall - seconds);
}

void AppendInterval(std::string& out, Interval interval) {
  const size_t start = out.size();
  const auto append = [&](int64_t count, std::string_view unit) {
    if (count == 0) return;
    fmt::format_to(std::back_inserter(out), "{}{} {}{}", out.size() > start ? " " : "", count, unit,
                   std::abs(count) == 1 ? "" : "s");
  };
  append(interval.months / 12, "year");
  append(interval.months % 12, "month");
  append(interval.days, "day");
  if (out.size() > start) {
    if (interval.micros == 0) return;
    out += ' ';
  }
  if (interval.micros < 0) out += '-';
  const auto micros = static_cast<uint64_t>(interval.micros);
  AppendClock(out, interval.micros < 0 ? -micros : micros, 6);
}

}  // namespace

void AppendPadded(std::string& out, uint64_t value, int digits) {
  const fmt::format_int text(value);
  for (auto size = static_cast<int>(text.size()); size < digits; ++size) out += '0';
  out.append(text.data(), text.size());
}

void AppendOffset(std::string& out, int64_t seconds) {
  const int64_t magnitude = std::abs(seconds);
  AppendPadded(out += seconds < 0 ? '-' : '+', magnitude / 3600, 2);
  if (magnitude % 3600 != 0) AppendPadded(out += ':', magnitude / 60 % 60, 2);
  if (magnitude % 60 != 0) AppendPadded(out += ':', magnitude % 60, 2);
}

void AppendStored(std::string& out, Int128 value, Type type, const TimeZone& zone) {
  const auto narrow = static_cast<int64_t>(value);
  const char* infinity = value < 0 ? "-infinity" : "infinity";
  switch (type.id) {
    case TypeId::kBoolean:
      out += value != 0 ? "true" : "false";
      return;
    case TypeId::kDate:
      return AsDate(narrow) ? AppendDate(out, narrow) : void(out += infinity);
    case TypeId::kTime:
      return AppendClock(out, narrow, type.scale);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return AsTimestamp(value) ? AppendTimestamp(out, narrow, type, zone) : void(out += infinity);
    case TypeId::kInterval:
      return AppendInterval(out, Interval::Of(value));
    default:
      return AppendNumber(out, value, type);
  }
}

void AppendReal(std::string& out, double value, Type type) {
  const size_t start = out.size();
  if (type.id == TypeId::kFloat) {
    fmt::format_to(std::back_inserter(out), "{}", static_cast<float>(value));
  } else {
    fmt::format_to(std::back_inserter(out), "{}", value);
  }
  if (std::isfinite(value) && out.find_first_of(".e", start) == std::string::npos) out += ".0";
}

}  // namespace scalar

std::string FormatValue(const Value& value, const TimeZone& zone) {
  if (IsText(value.type())) return value.text();
  std::string text;
  if (IsReal(value.type())) {
    scalar::AppendReal(text, value.real(), value.type());
  } else {
    scalar::AppendStored(text, value.integer(), value.type(), zone);
  }
  return text;
}

}  // namespace circa
