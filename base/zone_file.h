// Reads the tz database's files (RFC 8536), in their full and their compact form.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace circa {

// From `start` on, wall time is `offset` ahead of the instant. Both count seconds.
struct ZonePeriod {
  int64_t start;
  int64_t offset;
};

// Both give periods in order, from the least instant to beyond `horizon`. Neighbours differ in
// their offsets. They give nothing for a source that is unreadable or malformed.
std::optional<std::vector<ZonePeriod>> ReadZoneFile(const std::filesystem::path& path,
                                                    int64_t horizon);
// For a POSIX rule, such as "CET-1CEST,M3.5.0,M10.5.0/3".
std::optional<std::vector<ZonePeriod>> ReadZoneRule(std::string_view rule, int64_t horizon);

}  // namespace circa
