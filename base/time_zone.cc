#include "base/time_zone.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/types.h"
#include "base/zone_file.h"
#include "circa/error.h"

namespace circa {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
// The calendar repeats after 400 years, and so does the rule that a zone follows at last.
constexpr int64_t kCycle = 146097 * kDay;
// Changes of offset are tabled up to about the year 2650, and indexed in spans of 97 days.
constexpr int64_t kIndexStart = -(int64_t{1} << 32);
constexpr int64_t kHorizon = int64_t{5} << 32;
constexpr int kSpanBits = 23;

// Whole cycles to take off a time, so that it lies well before the horizon.
int64_t CyclesBeyond(int64_t time) {
  constexpr int64_t kLast = kHorizon - 2 * kDay;
  return time <= kLast ? 0 : ((time - kLast) / kCycle + 1) * kCycle;
}

fs::path DatabaseFolder() {
  const char* configured = std::getenv("TZDIR");
  return configured != nullptr ? configured : "/usr/share/zoneinfo";
}

// The name as the database spells it. Only its own entries match, so a name is never a path.
std::optional<std::string> FindInDatabase(std::string_view name) {
  const fs::path root = DatabaseFolder();
  fs::path found;
  for (const fs::path& part : fs::path(name)) {
    std::error_code unreadable;
    const fs::directory_iterator entries(root / found, unreadable);
    const auto entry = std::find_if(begin(entries), end(entries), [&](const auto& candidate) {
      return SameName(candidate.path().filename().native(), part.native());
    });
    if (entry == end(entries)) return std::nullopt;
    found /= entry->path().filename();
  }
  return found.empty() ? std::nullopt : std::optional(found.string());
}

// "UTC+2" is two hours east, which the database calls "Etc/GMT-2".
std::string WithoutOffsetAlias(std::string_view name) {
  if (name.size() < 5 || !SameName(name.substr(0, 3), "UTC")) return std::string(name);
  unsigned hours = 0;
  const char* end = name.data() + name.size();
  const bool is_signed = name[3] == '+' || name[3] == '-';
  if (!is_signed || std::from_chars(name.data() + 4, end, hours).ptr != end) {
    return std::string(name);
  }
  return fmt::format("Etc/GMT{}{}", name[3] == '+' ? '-' : '+', hours);
}

}  // namespace

struct TimeZone::Rules {
  Rules(std::string zone_name, std::vector<ZonePeriod> zone_periods)
      : name(std::move(zone_name)), periods(std::move(zone_periods)) {
    periods.push_back({std::numeric_limits<int64_t>::max(), periods.back().offset});
    size_t period = 0;
    for (int64_t start = kIndexStart; start <= kHorizon; start += int64_t{1} << kSpanBits) {
      while (periods[period + 1].start <= start) ++period;
      index.push_back(static_cast<uint16_t>(period));
    }
  }

  // For an instant before the horizon.
  size_t PeriodAt(int64_t instant) const {
    size_t period = instant < kIndexStart ? 0 : index[(instant - kIndexStart) >> kSpanBits];
    while (periods[period + 1].start <= instant) ++period;
    return period;
  }

  std::string name;
  std::vector<ZonePeriod> periods;  // the last one never starts
  std::vector<uint16_t> index;      // the period in which each span starts
};

TimeZone TimeZone::Local() {
  const char* variable = std::getenv("TZ");
  std::error_code not_a_link;
  std::string name =
      variable != nullptr ? variable : fs::read_symlink("/etc/localtime", not_a_link).string();
  if (name.starts_with(':')) name.erase(0, 1);
  const std::string setting = variable != nullptr && name != "localtime" ? name : "/etc/localtime";
  constexpr std::string_view kFolder = "zoneinfo/";
  if (const size_t at = name.find(kFolder); at != std::string::npos) {
    name.erase(0, at + kFolder.size());
  }
  const bool has_name = FindInDatabase(name).has_value();
  const bool is_path = variable != nullptr && setting.starts_with('/');
  if (has_name && !is_path) return Named(name);
  auto periods = ReadZoneFile(DatabaseFolder() / setting, kHorizon);
  if (!periods) periods = ReadZoneRule(setting, kHorizon);
  if (!periods) return {};
  // Arrow and host engines know zones only by name, which a fixed number of hours has.
  if (const int64_t offset = periods->front().offset; periods->size() == 1 && offset % kHour == 0) {
    const std::string fixed = fmt::format("Etc/GMT{:+}", -offset / kHour);
    if (offset == 0) return {};
    if (FindInDatabase(fixed)) return Named(fixed);
  }
  TimeZone zone;
  zone.rules_ = std::make_shared<Rules>(has_name ? name : "localtime", std::move(*periods));
  return zone;
}

TimeZone TimeZone::Named(std::string_view name) {
  if (SameName(name, "UTC")) return {};
  static std::mutex mutex;
  static std::unordered_map<std::string, TimeZone> loaded;
  const std::lock_guard lock(mutex);
  const std::string key = FoldCase(name);
  if (const auto known = loaded.find(key); known != loaded.end()) return known->second;

  const std::optional<std::string> spelling = FindInDatabase(WithoutOffsetAlias(name));
  auto periods = spelling ? ReadZoneFile(DatabaseFolder() / *spelling, kHorizon) : std::nullopt;
  if (!periods) {
    throw Error(fmt::format(
        "unknown time zone '{}': use a name from the tz database, such as 'Europe/Paris'", name));
  }
  TimeZone& zone = loaded[key];
  zone.rules_ = std::make_shared<Rules>(*spelling, std::move(*periods));
  return zone;
}

const std::string& TimeZone::name() const {
  static const std::string kUtc = "UTC";
  return rules_ ? rules_->name : kUtc;
}

int64_t TimeZone::ToWall(int64_t instant) const {
  if (!rules_) return instant;
  return instant + rules_->periods[rules_->PeriodAt(instant - CyclesBeyond(instant))].offset;
}

// The last period that has begun by the wall clock decides. So a skipped time has the offset before
// the change, and a repeated time the offset after it.
int64_t TimeZone::ToInstant(int64_t wall) const {
  if (!rules_) return wall;
  const int64_t tabled = wall - CyclesBeyond(wall);
  const auto& periods = rules_->periods;
  size_t period = rules_->PeriodAt(tabled + kDay);
  while (period > 0 && periods[period].start + periods[period].offset > tabled) --period;
  return wall - periods[period].offset;
}

TimeZone::Offsets TimeZone::OffsetsBetween(int64_t first, int64_t last) const {
  if (!rules_) return {};
  // Long stretches get the answer that is true of every zone, which takes no search.
  constexpr size_t kMostPeriods = 256;
  if (CyclesBeyond(last) != 0) return IsFixed() ? OffsetsBetween(0, 0) : Offsets{-kDay, kDay};
  const size_t from = rules_->PeriodAt(first);
  const size_t to = rules_->PeriodAt(last);
  if (to - from > kMostPeriods) return {-kDay, kDay};
  Offsets offsets{kDay, -kDay};
  for (size_t period = from; period <= to; ++period) {
    offsets.least = std::min(offsets.least, rules_->periods[period].offset);
    offsets.greatest = std::max(offsets.greatest, rules_->periods[period].offset);
  }
  return offsets;
}

bool TimeZone::IsFixed() const { return !rules_ || rules_->periods.size() == 2; }

}  // namespace circa
