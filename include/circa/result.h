#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "circa/arrow.h"
#include "circa/types.h"
#include "circa/value.h"

namespace circa {

enum class Guarantee : uint8_t {
  kExact,
  kDeterministic,  // the intervals surely hold
  kProbabilistic,  // all intervals together hold at the stated confidence, on any data
  kAsymptotic,     // they hold only in the limit of large samples
};

// "exact", "deterministic", "probabilistic" or "asymptotic".
std::string_view GuaranteeName(Guarantee guarantee);

struct QueryInfo {
  Guarantee guarantee = Guarantee::kExact;
  double confidence = 1;
  // False for an interim result, if a limit came before the error budget was met, if it left room
  // for no sample, and if the deadline was missed.
  bool budget_met = true;
  bool is_final = true;    // false for the interim results of a running query
  std::string stopped_by;  // "time", "energy" or "rows", if that limit ended the query
  bool all_groups = true;  // whether the list of rows is proven to be the right one
  // If all_groups is false: the most rows that a group which was never seen can have.
  uint64_t unlisted_group_rows = 0;
  std::string limited_by;  // the value that took the most reading; empty without a budget
  std::string plan;        // as EXPLAIN names it
  int threads = 1;         // the most that a round used
  int rounds = 0;
  uint64_t rows_read = 0;
  uint64_t rows_total = 0;
  uint64_t bytes_read = 0;
  uint64_t synopsis_bytes = 0;  // of the indexes and join synopses that the plan holds
  // Measured: in all, before the first row was read, and in rounds that were not cut short.
  double seconds = 0;
  double planning_seconds = 0;
  double round_seconds = 0;
  double joules = 0;  // estimated from the work done, never measured
  // What the whole machine used meanwhile, where it has counters and the query took long enough.
  std::optional<double> measured_joules;
  // If the query reads a placed column: what the simulated memory under such columns takes to read
  // them, with the query's share of writing and keeping them. Modelled.
  std::optional<double> simulated_seconds;
  std::optional<double> simulated_joules;
  double simulated_bytes = 0;
};

// In a budgeted or streamed result, each aggregate column `x` is followed by `x_lo` and `x_hi`.
enum class ColumnRole : uint8_t { kValue, kLower, kUpper };

struct ResultColumn {
  std::string name;
  Type type;
  ColumnRole role = ColumnRole::kValue;
  // If set, each cell is a list of such values, which `type` spells as text.
  std::optional<Type> element;
};

// An immutable table of answers. Copies share their data, outlive the database, and may be read
// from any thread.
class Result {
 public:
  struct Data;
  explicit Result(std::shared_ptr<const Data> data);

  const std::vector<ResultColumn>& columns() const;
  size_t row_count() const;
  const QueryInfo& info() const;

  // These throw Error for a position outside the result. The value of a list is its text.
  Value At(size_t row, size_t column) const;
  // The cell as CAST(… AS VARCHAR) spells it in the query's time zone; empty for NULL.
  std::string TextAt(size_t row, size_t column) const;
  // The values of a list, as the rows of one column. Nothing for NULL. Throws Error if the column
  // holds no lists.
  std::optional<Result> ListAt(size_t row, size_t column) const;

  // Fills `out` with a stream of all rows, which the caller releases. May be called repeatedly.
  void Export(ArrowArrayStream* out) const;

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace circa
