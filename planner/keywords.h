// The words of DuckDB's dialect, which is the one that users write. All take lower case.
#pragma once

#include <cstdint>
#include <string_view>

namespace circa {

enum class Keyword : uint8_t {
  kNone,
  kUnreserved,  // may also name a column
  kReserved,
};

Keyword KeywordOf(std::string_view word);

// The DAY of INTERVAL 90 DAY and of EXTRACT(DAY FROM x).
struct TimeUnit {
  std::string_view singular;
  std::string_view plural;
  std::string_view part;        // as a column's name spells it in date_part
  std::string_view count_type;  // what a count of it is converted to
};

// Null if `word` is neither the singular nor the plural of a unit.
const TimeUnit* FindTimeUnit(std::string_view word);

}  // namespace circa
