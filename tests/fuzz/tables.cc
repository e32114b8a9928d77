#include "tests/fuzz/tables.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <future>
#include <sstream>

#include "base/random.h"
#include "tests/storage/arrow_source.h"

namespace circa::fuzz {
namespace {

void Load(Database& database, std::string_view table, const ArrowSource& source) {
  ArrowArrayStream stream = StreamOf(source);
  database.Replace(table, &stream);
}

Values Integers(std::initializer_list<Int128> numbers) {
  Values values = {Value()};
  for (const Int128 number : numbers) values.push_back(Value::Integer(number));
  return values;
}

Values Reals(std::initializer_list<double> numbers) {
  Values values;
  for (const double number : numbers) values.push_back(Value::Real(number));
  values.emplace_back();
  return values;
}

}  // namespace

Database SmallDatabase(const std::filesystem::path& folder) {
  return Database({.path = folder, .threads = 1, .memory_limit = 64 << 20});
}

void LoadMixed(Database& database, std::string_view table) {
  constexpr Int128 kWide = Int128{1} << 100;
  ArrowSource source{{
      {"a", "i", Integers({1, 2, 3, 7, -4})},
      {"b", "l", Integers({10, INT64_MIN, 0, INT64_MAX})},
      {"s", "u", {Value::Text("x"), Value::Text(""), Value(), Value::Text("Ünï 12")}},
      {"price", "g", Reals({0.25, 19.5, -3, 1000})},
      {"x", "g", Reals({1 / 3.0, -0.0, 1e308, 5e-324, -HUGE_VAL, NAN})},
      {"y", "f", Reals({0.5, 0x1p100, -1})},
      {"f", "b", Integers({0, 1})},
      {"n", "d:9,2", Integers({150, -999'999'999, 0})},
      {"w", "d:38,4", Integers({kWide, -kWide, 1})},
      {"d", "tdD", Integers({0, 19'782, -700'000})},
      {"ts", "tsu:", Integers({0, 1'700'000'000'123'456, -1})},
      {"tz", "tsu:UTC", Integers({0, 1'711'846'800'000'000})},
  }};
  constexpr size_t kRows = 24;
  for (SourceColumn& column : source.columns) {
    const Values cycle = column.values;
    column.values = Generate(kRows, [&](size_t row) { return cycle[row % cycle.size()]; });
  }
  Load(database, table, source);
}

void LoadNarrow(Database& database, std::string_view table, size_t rows) {
  const auto a = [](size_t row) {
    return Value::Integer(row % 2000 == 7 ? 1'000'000 : Below(RandomAt(1, row), 8));
  };
  const auto s = [](size_t row) {
    return row % 5 == 0 ? Value() : Value::Text(row % 3 == 0 ? "east" : "west");
  };
  const auto x = [](size_t row) { return Value::Real(static_cast<double>(row % 4) / 2); };
  Load(database, table,
       {{{"a", "l", Generate(rows, a)},
         {"s", "u", Generate(rows, s)},
         {"x", "g", Generate(rows, x)}}});
}

void Ask(const Statement& statement) {
  std::atomic<bool> cancel = false;
  std::future<void> watch;
  std::promise<void> running;  // its end wakes the watch, whose own end waits for that
  watch = std::async(std::launch::async, [&cancel, ended = running.get_future()] {
    cancel = ended.wait_for(std::chrono::seconds(1)) == std::future_status::timeout;
  });
  const Result result =
      statement.Query({.parameters = std::vector(statement.parameter_count(), Value::Integer(2)),
                       .cancel = &cancel});
  for (size_t row = 0; row < std::min<size_t>(result.row_count(), 8); ++row) {
    for (size_t column = 0; column < result.columns().size(); ++column) result.TextAt(row, column);
  }
}

std::string ReadFile(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path, std::ios::binary);
  file << bytes << std::flush;
}

}  // namespace circa::fuzz
