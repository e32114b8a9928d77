#include "base/time_zone.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>
#include <optional>
#include <string>

#include "base/random.h"
#include "circa/error.h"

namespace circa {
namespace {

// Sets the process's zone, which the C library then serves as an oracle.
class ProcessZone {
 public:
  explicit ProcessZone(const char* name) {
    if (const char* old = std::getenv("TZ")) old_ = old;
    setenv("TZ", name, 1);
    tzset();
  }
  ProcessZone(const ProcessZone&) = delete;
  ProcessZone& operator=(const ProcessZone&) = delete;
  ~ProcessZone() {
    old_ ? setenv("TZ", old_->c_str(), 1) : unsetenv("TZ");
    tzset();
  }

  static int64_t OffsetAt(time_t instant) {
    tm fields{};
    return localtime_r(&instant, &fields)->tm_gmtoff;
  }

 private:
  std::optional<std::string> old_;
};

constexpr int64_t kHour = 3600;
constexpr int64_t kYear = 8766 * kHour;

TEST(TimeZoneTest, AgreesWithTheCLibraryFrom1770To3970) {
  for (const char* name : {"America/New_York", "Australia/Lord_Howe", "Pacific/Apia",
                           "Asia/Kolkata", "Africa/Casablanca", "Europe/Dublin", "Etc/GMT+5"}) {
    const ProcessZone process(name);
    const TimeZone zone = TimeZone::Named(name);
    for (uint64_t i = 0; i < 20'000; ++i) {
      const uint64_t span = (i % 2 == 0 ? 300 : 2200) * kYear;
      const int64_t instant = static_cast<int64_t>(Below(RandomAt(1, i), span)) - 200 * kYear;
      const int64_t offset = ProcessZone::OffsetAt(instant);
      ASSERT_EQ(zone.ToWall(instant), instant + offset) << name << " at " << instant;
      const int64_t back = zone.ToInstant(instant + offset);
      ASSERT_GE(back, instant) << name;
      ASSERT_EQ(zone.ToWall(back), instant + offset) << name << " at " << instant;
      const TimeZone::Offsets near = zone.OffsetsBetween(instant - kYear / 3, instant + kHour);
      ASSERT_TRUE(near.least <= offset && offset <= near.greatest) << name << " at " << instant;
    }
  }
}

TEST(TimeZoneTest, ReadsSkippedAndRepeatedTimesAsTheLaterInstant) {
  const TimeZone zone = TimeZone::Named("America/New_York");
  constexpr int64_t kSkipped = 1710037800;   // 2024-03-10 02:30
  constexpr int64_t kRepeated = 1730597400;  // 2024-11-03 01:30
  EXPECT_EQ(zone.ToInstant(kSkipped), kSkipped + 5 * kHour);
  EXPECT_EQ(zone.ToInstant(kRepeated), kRepeated + 5 * kHour);
  EXPECT_EQ(zone.ToInstant(kRepeated - kHour), kRepeated + 3 * kHour);
}

TEST(TimeZoneTest, FindsOnlyNamesOfTheDatabase) {
  EXPECT_EQ(TimeZone::Named("asia/TOKYO").name(), "Asia/Tokyo");
  EXPECT_EQ(TimeZone::Named("UTC+2").ToWall(0), 2 * kHour);
  EXPECT_TRUE(TimeZone::Named("UTC+2").IsFixed());
  EXPECT_FALSE(TimeZone::Named("Asia/Tokyo").IsFixed());
  for (const char* name : {"", "Asia", "Mars/Olympus", "Asia/../UTC", "zone.tab", "UTC+99"}) {
    EXPECT_THROW(TimeZone::Named(name), Error) << name;
  }
}

TEST(TimeZoneTest, LocalFollowsTheEnvironment) {
  const ProcessZone process(":Europe/Paris");
  EXPECT_EQ(TimeZone::Local().name(), "Europe/Paris");
}

}  // namespace
}  // namespace circa
