#include "storage/table_builder.h"

#include <algorithm>
#include <numeric>

#include "base/interrupt.h"
#include "storage/run_pipeline.h"

namespace circa {
namespace {

// Returns the bytes of its texts.
uint64_t Stage(const Vector& column, std::span<const uint32_t> rows, StagedColumn& staged) {
  Vector values = column.Take(rows);
  uint64_t bytes = 0;
  TextArena arena;
  for (size_t row = 0; row < values.texts.size(); ++row) {
    const std::string_view text = values.IsNull(row) ? "" : values.texts[row];
    char* padded = arena.Allocate(std::max(text.size(), StringPool::kPadding));
    values.texts[row] = {padded, text.copy(padded, text.size())};
    bytes += text.size();
  }
  staged.Append(values);
  return bytes;
}

}  // namespace

std::shared_ptr<Table> TableOf(std::vector<Field> fields, std::span<const Vector* const> columns,
                               size_t rows, uint64_t seed) {
  // A segment needs a column to know its rows by.
  const Vector flags = Vector::Repeat(Value::Boolean(true), columns.empty() ? rows : 0);
  const Vector* only = &flags;
  if (columns.empty()) {
    fields = {{"", flags.type}};
    columns = {&only, 1};
  }
  RunTarget target{fields, seed};
  RunPipeline pipeline(target);
  const size_t most_rows = MostRunRows(fields);
  std::vector<uint32_t> tile;
  for (size_t first = 0; first < rows; first += tile.size()) {
    Checkpoint();
    StagedRun& run = pipeline.run();
    tile.resize(std::min({kTileRows, rows - first, most_rows - run.rows()}));
    std::iota(tile.begin(), tile.end(), static_cast<uint32_t>(first));
    for (size_t i = 0; i < columns.size(); ++i)
      run.text_bytes += Stage(*columns[i], tile, run.columns[i]);
    if (run.rows() == most_rows || run.text_bytes >= kRunTextBytes) pipeline.Cut();
  }
  auto table = std::make_shared<Table>();
  table->segments = pipeline.Finish();
  table->fields = std::move(fields);
  table->rows = rows;
  return table;
}

}  // namespace circa
