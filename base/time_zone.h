#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace circa {

// The rules of one zone from the system's time zone database. Cheap to copy and safe to share.
class TimeZone {
 public:
  TimeZone() = default;  // UTC

  // The zone that the process runs in.
  static TimeZone Local();
  // Throws Error if there is no zone of that name.
  static TimeZone Named(std::string_view name);

  const std::string& name() const;

  // Both count seconds since 1970-01-01. A wall time that a change of offset skips or repeats is
  // read as DuckDB reads it.
  int64_t ToWall(int64_t instant) const;
  int64_t ToInstant(int64_t wall) const;

  struct Offsets {
    int64_t least = 0;
    int64_t greatest = 0;
  };
  // Contains wall time less instant, in seconds, for all instants from `first` to `last`.
  Offsets OffsetsBetween(int64_t first, int64_t last) const;
  // Whether the offset never changes.
  bool IsFixed() const;

 private:
  struct Rules;
  std::shared_ptr<const Rules> rules_;  // null for UTC
};

}  // namespace circa
