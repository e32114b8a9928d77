#include "storage/loader.h"

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <unordered_map>

#include "storage/arrow_import.h"
#include "storage/column_error.h"
#include "storage/convert.h"

namespace circa {
namespace {

// The most rows taken between two reports of progress.
constexpr size_t kSliceRows = size_t{1} << 16;
// Fewer values than this are not worth sharing among threads.
constexpr size_t kParallelValues = size_t{1} << 14;

// For each field, its place among the stream's columns.
std::vector<size_t> MatchColumns(const std::vector<Field>& fields,
                                 const std::vector<ArrowColumn>& columns) {
  std::unordered_map<std::string, size_t> unmatched;
  for (size_t i = 0; i < columns.size(); ++i) unmatched[FoldCase(columns[i].field.name)] = i;
  std::vector<size_t> places;
  for (const Field& field : fields) {
    const auto match = unmatched.extract(FoldCase(field.name));
    if (!match) RefuseColumn(field.name, "the new rows lack it. Add it, with NULLs if need be");
    places.push_back(match.mapped());
  }
  for (const ArrowColumn& column : columns) {
    if (unmatched.contains(FoldCase(column.field.name))) {
      RefuseColumn(column.field.name,
                   "the table has no such column. Leave it out, or replace the table");
    }
  }
  return places;
}

class Loader {
 public:
  Loader(const std::vector<ArrowColumn>& columns, RunTarget& target)
      : columns_(columns),
        places_(MatchColumns(target.fields, columns)),
        has_text_(std::ranges::any_of(target.fields, IsText, &Field::type)),
        most_rows_(MostRunRows(target.fields)),
        pipeline_(target) {}

  // Takes some rows from `first` on, and returns how many. It takes none only if it ended a run.
  size_t TakeSlice(const ArrowArray& batch, size_t first) {
    StagedRun& run = pipeline_.run();
    const size_t left = static_cast<size_t>(batch.length) - first;
    size_t count = std::min({left, kSliceRows, most_rows_ - run.rows()});
    uint64_t bytes = TextBytes(batch, first, count);
    // Halving, repeated by later slices, finds the exact row at which the run is full.
    const size_t fewest = run.rows() == 0 ? 1 : 0;
    while (count > fewest && run.text_bytes + bytes > kRunTextBytes) {
      count /= 2;
      bytes = TextBytes(batch, first, count);
    }
    ForEachColumn(batch, count, [&](const BatchColumn& source, size_t i) {
      Stage(source, first, count, run.columns[i]);
    });
    run.text_bytes += bytes;
    if (count == 0 || run.rows() == most_rows_) pipeline_.Cut();
    return count;
  }

  Segments Finish() { return pipeline_.Finish(); }

 private:
  void ForEachColumn(const ArrowArray& batch, size_t rows,
                     const std::function<void(const BatchColumn&, size_t)>& function) const {
    const auto visit = [&](size_t i) { function({columns_[places_[i]], batch, places_[i]}, i); };
    if (rows * places_.size() >= kParallelValues) {
      tbb::parallel_for(size_t{0}, places_.size(), visit);
    } else {
      for (size_t i = 0; i < places_.size(); ++i) visit(i);
    }
  }

  uint64_t TextBytes(const ArrowArray& batch, size_t first, size_t count) const {
    if (!has_text_) return 0;
    std::atomic<uint64_t> bytes = 0;
    ForEachColumn(batch, count, [&](const BatchColumn& source, size_t /*column*/) {
      bytes += source.TextBytes(first, count);
    });
    return bytes;
  }

  static void Stage(const BatchColumn& source, size_t first, size_t count, StagedColumn& column) {
    Vector values;
    for (size_t done = 0; done < count; done += kImportRows) {
      source.Read(first + done, std::min(kImportRows, count - done), values);
      if (values.type != column.field.type) values = ConvertLosslessly(values, column.field);
      column.Append(values);
    }
  }

  const std::vector<ArrowColumn>& columns_;
  std::vector<size_t> places_;
  bool has_text_;
  size_t most_rows_;
  RunPipeline pipeline_;
};

}  // namespace

void ReportProgress(const LoadOptions& options, uint64_t rows) {
  if (options.on_progress && !options.on_progress(rows))
    throw Error("the load was abandoned by its progress callback");
}

Segments LoadSegments(ArrowStream& stream, RunTarget& target, const LoadOptions& options) {
  Loader loader(stream.columns(), target);
  uint64_t rows = 0;
  while (const ArrowArray* batch = stream.Next()) {
    for (size_t first = 0; first < static_cast<size_t>(batch->length);) {
      const size_t taken = loader.TakeSlice(*batch, first);
      first += taken;
      rows += taken;
      if (taken > 0) ReportProgress(options, rows);
    }
  }
  return loader.Finish();
}

}  // namespace circa
