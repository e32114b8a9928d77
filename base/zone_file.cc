#include "base/zone_file.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>

namespace circa {
namespace {

namespace chrono = std::chrono;
using Periods = std::vector<ZonePeriod>;

constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
constexpr int64_t kAlways = std::numeric_limits<int64_t>::min();
// The largest real file has under 4 KiB.
constexpr size_t kMostBytes = size_t{1} << 16;

struct Malformed {};

void Require(bool holds) {
  if (!holds) throw Malformed{};
}

// A later period replaces one with the same start, as where summer time lasts all year.
void Append(Periods& periods, ZonePeriod period) {
  Require(std::abs(period.offset) < kDay);
  while (!periods.empty() && periods.back().start >= period.start) periods.pop_back();
  if (periods.empty() || periods.back().offset != period.offset) periods.push_back(period);
}

class Reader {
 public:
  explicit Reader(std::string_view text) : left_(text) {}

  bool done() const { return left_.empty(); }
  bool At(char c) const { return left_.starts_with(c); }
  bool Take(char c) { return At(c) && !Bytes(1).empty(); }

  std::string_view Bytes(size_t count) {
    Require(count <= left_.size());
    const std::string_view taken = left_.substr(0, count);
    left_.remove_prefix(count);
    return taken;
  }
  std::string_view Before(std::string_view ends) {
    return Bytes(std::min(left_.find_first_of(ends), left_.size()));
  }

  uint64_t BigEndian(size_t bytes) {
    uint64_t value = 0;
    for (const char byte : Bytes(bytes)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  unsigned Number(unsigned least, unsigned most) {
    unsigned value = 0;
    const auto [end, error] = std::from_chars(left_.data(), left_.data() + left_.size(), value);
    Require(error == std::errc{} && least <= value && value <= most);
    Bytes(end - left_.data());
    return value;
  }

  // [+-]hh[:mm[:ss]]
  int64_t Seconds() {
    const bool is_negative = !Take('+') && Take('-');
    int64_t seconds = kHour * Number(0, 167);
    if (Take(':')) seconds += int64_t{60} * Number(0, 59);
    if (Take(':')) seconds += Number(0, 59);
    return is_negative ? -seconds : seconds;
  }

  void SkipAbbreviation() {
    const bool is_quoted = Take('<');
    Require(Before(is_quoted ? ">" : "+-,0123456789").size() >= 3 && (!is_quoted || Take('>')));
  }

 private:
  std::string_view left_;
};

// The day and wall time at which the clocks change each year.
class YearlyChange {
 public:
  explicit YearlyChange(Reader& rule) {
    Require(rule.Take(','));
    if (rule.Take('M')) {
      month_ = rule.Number(1, 12);
      Require(rule.Take('.'));
      week_ = rule.Number(1, 5);
      Require(rule.Take('.'));
      day_ = rule.Number(0, 6);
    } else {
      skips_leap_day_ = rule.Take('J');
      day_ = skips_leap_day_ ? rule.Number(1, 365) - 1 : rule.Number(0, 365);
    }
    if (rule.Take('/')) time_ = rule.Seconds();
  }

  int64_t WallIn(chrono::year year) const {
    return DayIn(year).time_since_epoch().count() * kDay + time_;
  }

 private:
  chrono::sys_days DayIn(chrono::year year) const {
    constexpr unsigned kDaysBeforeLeapDay = 59;
    if (month_ == 0) {
      const bool skips = skips_leap_day_ && year.is_leap() && day_ >= kDaysBeforeLeapDay;
      return chrono::sys_days(year / 1 / 1) + chrono::days(day_ + skips);
    }
    const chrono::year_month month = year / chrono::month(month_);
    const chrono::weekday weekday(day_);
    return week_ == 5 ? chrono::sys_days(month / weekday[chrono::last])
                      : chrono::sys_days(month / weekday[week_]);
  }

  unsigned month_ = 0;  // 0 if `day_` is of the year, and not of the week
  unsigned week_ = 0;   // 5 is the last
  unsigned day_ = 0;
  bool skips_leap_day_ = false;
  int64_t time_ = 2 * kHour;
};

// Appends the rule's changes that come after `last`. A rule counts its offsets westwards.
void FollowRule(std::string_view text, int64_t last, int64_t horizon, Periods& periods) {
  Reader rule(text);
  rule.SkipAbbreviation();
  const int64_t standard = -rule.Seconds();
  if (last == kAlways) Append(periods, {kAlways, standard});
  if (rule.done()) return;
  rule.SkipAbbreviation();
  const int64_t summer = rule.At(',') ? standard + kHour : -rule.Seconds();
  const YearlyChange to_summer(rule);
  const YearlyChange to_standard(rule);
  Require(rule.done());
  ZonePeriod second{kAlways, 0};
  for (chrono::year year(1900); second.start < horizon; ++year) {
    ZonePeriod first{to_summer.WallIn(year) - standard, summer};
    second = {to_standard.WallIn(year) - summer, standard};
    if (second.start < first.start) std::swap(first, second);
    for (const ZonePeriod& period : {first, second}) {
      if (period.start > last) Append(periods, period);
    }
  }
}

// A header, and the data that it counts.
struct Block {
  Block(Reader& file, size_t time_bytes) {
    Require(file.Bytes(4) == "TZif" && file.Bytes(16)[0] >= '2');
    const uint64_t flags = file.BigEndian(4) + file.BigEndian(4);
    const uint64_t leap_seconds = file.BigEndian(4);
    const uint64_t changes = file.BigEndian(4);
    const uint64_t type_count = file.BigEndian(4);
    const uint64_t letters = file.BigEndian(4);
    Require(leap_seconds == 0);  // instants do not count them
    starts = file.Bytes(changes * time_bytes);
    type_of_change = file.Bytes(changes);
    types = file.Bytes(type_count * kTypeBytes);
    file.Bytes(letters + flags);
  }

  int64_t OffsetOf(uint8_t type) const {
    Reader reader(types);
    reader.Bytes(type * kTypeBytes);
    return static_cast<int32_t>(reader.BigEndian(4));
  }

  static constexpr size_t kTypeBytes = 6;
  std::string_view starts;
  std::string_view type_of_change;
  std::string_view types;
};

}  // namespace

std::optional<Periods> ReadZoneFile(const std::filesystem::path& path, int64_t horizon) try {
  std::string bytes(kMostBytes, '\0');
  bytes.resize(std::ifstream(path, std::ios::binary).read(bytes.data(), kMostBytes).gcount());
  Reader file(bytes);
  [[maybe_unused]] const Block for_old_readers(file, 4);
  const Block block(file, 8);
  Periods periods;
  Append(periods, {kAlways, block.OffsetOf(0)});
  Reader starts(block.starts);
  int64_t last = kAlways;
  for (const char type : block.type_of_change) {
    last = static_cast<int64_t>(starts.BigEndian(8));
    Append(periods, {last, block.OffsetOf(type)});
  }
  Require(file.Take('\n'));
  const std::string_view rule = file.Before("\n");
  Require(file.Take('\n'));
  if (!rule.empty()) FollowRule(rule, last, horizon, periods);
  return periods;
} catch (const Malformed&) {
  return std::nullopt;
}

std::optional<Periods> ReadZoneRule(std::string_view rule, int64_t horizon) try {
  Periods periods;
  FollowRule(rule, kAlways, horizon, periods);
  return periods;
} catch (const Malformed&) {
  return std::nullopt;
}

}  // namespace circa
