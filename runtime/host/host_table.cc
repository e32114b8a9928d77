#include "runtime/host/host_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "runtime/engine.h"
#include "runtime/host/run_column.h"
#include "runtime/scan/stripes.h"
#include "storage/arrow_field.h"

namespace circa {
namespace {

// A batch is the unit of the host's parallelism.
constexpr size_t kBatchRows = size_t{1} << 15;

struct BatchData : ArrowParent<ArrowArray> {
  using ArrowParent::ArrowParent;
  const void* validity = nullptr;
};

}  // namespace

class HostTable::Stream {
 public:
  Stream(std::shared_ptr<HostTable> source, std::vector<int> columns)
      : source_(std::move(source)), table_(*source_->table_), columns_(std::move(columns)) {
    for (const int column : columns_) as_dictionary_.push_back(HasFewTexts(table_, column));
  }

  void GetSchema(ArrowSchema& out) const { source_->ExportSchema(columns_, out); }

  void GetNext(ArrowArray& out) try {
    out = {};
    if (ready_.empty()) Refill();
    if (ready_.empty()) return;
    const Decoded& decoded = ready_.front();
    const size_t rows = std::min(kBatchRows, decoded.run.rows - next_row_);
    auto batch = std::make_unique<BatchData>(columns_.size());
    for (size_t i = 0; i < columns_.size(); ++i)
      RunColumn::Export(decoded.columns[i], next_row_, rows, spares_, *batch->pointers[i]);
    out = {.length = static_cast<int64_t>(rows),
           .n_buffers = 1,
           .n_children = std::ssize(columns_),
           .buffers = &batch->validity,
           .children = batch->pointers.data()};
    HandOver(std::move(batch), out);
    Advance(rows);
  } catch (...) {
    const std::scoped_lock lock(source_->mutex_);
    source_->failure_ = std::current_exception();
    throw;
  }

  void DecodeAhead(const std::function<bool()>& is_over) {
    while (next_segment_ < table_.segments.size()) {
      const SegmentRun run = NextRun();
      Buffer<uint32_t> places;
      for (size_t i = 0; i < columns_.size(); ++i) {
        if (is_over()) return;
        if (source_->engine_->cache().Find<RunColumn>(LineageOf(run, i)) != nullptr) continue;
        if (places.empty()) places = InputPlacesOf(table_, run);
        Decode(run, i, places);
      }
    }
  }

  std::string error;

 private:
  struct Decoded {
    SegmentRun run;
    std::vector<std::shared_ptr<const RunColumn>> columns;
  };

  void Advance(size_t rows) {
    rows_given_ += rows;
    {
      const std::scoped_lock lock(source_->mutex_);
      source_->rows_read_ = std::max(source_->rows_read_.load(), rows_given_);
    }
    if ((next_row_ += rows) < ready_.front().run.rows) return;
    ready_.pop_front();
    next_row_ = 0;
  }

  SegmentRun NextRun() {
    SegmentRun run{.first = next_segment_};
    do {
      run.rows += table_.segments[next_segment_++]->rows;
    } while (next_segment_ < table_.segments.size() && table_.segments[next_segment_]->is_head);
    run.end = next_segment_;
    return run;
  }

  Lineage LineageOf(SegmentRun run, size_t i) const {
    Lineage lineage{fmt::format("host {} {} ", columns_[i], as_dictionary_[i] ? "few" : "plain")};
    for (size_t segment = run.first; segment < run.end; ++segment)
      lineage += Lineage::Of(table_, segment);
    return lineage;
  }

  std::shared_ptr<const RunColumn> Decode(SegmentRun run, size_t i,
                                          std::span<const uint32_t> places) const {
    auto column = std::make_shared<RunColumn>(table_, run, columns_[i], as_dictionary_[i], places);
    DerivedCache& cache = source_->engine_->cache();
    try {
      column->lease = cache.Reserve(static_cast<double>(column->bytes()), "a decoded column");
    } catch (const OverMemoryLimit&) {
      return column;  // which then lasts only until the host has read it
    }
    cache.Keep(LineageOf(run, i), column);
    return column;
  }

  // Takes a run for each thread.
  void Refill() {
    Engine& engine = *source_->engine_;
    const int threads = engine.workers().count();
    std::vector<std::pair<size_t, size_t>> missing;  // each a run and a column
    std::deque<Decoded> runs;
    while (next_segment_ < table_.segments.size() && std::ssize(runs) < threads) {
      Decoded& decoded = runs.emplace_back(Decoded{NextRun()});
      for (size_t i = 0; i < columns_.size(); ++i) {
        decoded.columns.push_back(engine.cache().Find<RunColumn>(LineageOf(decoded.run, i)));
        if (decoded.columns[i] == nullptr) missing.emplace_back(runs.size() - 1, i);
      }
    }
    if (!missing.empty()) {
      engine.workers().Run(threads, [&] {
        std::vector<Buffer<uint32_t>> places(runs.size());
        ForEachInParallel(runs.size(), [&](size_t run) {
          if (std::ranges::count(runs[run].columns, nullptr) > 0)
            places[run] = InputPlacesOf(table_, runs[run].run);
        });
        ForEachInParallel(missing.size(), [&](size_t task) {
          const auto [run, i] = missing[task];
          runs[run].columns[i] = Decode(runs[run].run, i, places[run]);
        });
      });
    }
    for (const Decoded& decoded : runs) {
      for (const auto& column : decoded.columns) source_->bytes_read_ += column->bytes();
    }
    ready_ = std::move(runs);
  }

  std::shared_ptr<HostTable> source_;
  const Table& table_;
  std::vector<int> columns_;
  std::vector<bool> as_dictionary_;
  std::shared_ptr<SpareBuffers> spares_ = std::make_shared<SpareBuffers>();
  std::deque<Decoded> ready_;
  size_t next_segment_ = 0;
  size_t next_row_ = 0;  // of the first ready run
  uint64_t rows_given_ = 0;
};

HostTable::HostTable(std::shared_ptr<Engine> engine, std::shared_ptr<const Table> table,
                     std::string time_zone)
    : engine_(std::move(engine)), table_(std::move(table)), time_zone_(std::move(time_zone)) {
  engine_->cache().Renew(table_->name, table_);
}

void HostTable::Export(std::vector<int> columns, ArrowArrayStream& out) {
  for (const int column : columns) {
    if (column < 0 || column >= std::ssize(table_->fields))
      throw Error(fmt::format("table \"{}\" has no column number {}", table_->name, column));
  }
  is_scanned_ = true;
  HandOverStream(std::make_unique<Stream>(shared_from_this(), std::move(columns)), out);
}

void HostTable::DecodeAhead(std::vector<int> columns, const std::function<bool()>& is_over) {
  Stream(shared_from_this(), std::move(columns)).DecodeAhead(is_over);
}

void HostTable::ExportSchema(const std::vector<int>& columns, ArrowSchema& out) const {
  Released<ArrowSchema> schema;
  SchemaData& data = MakeSchema("+s", "", columns.size(), schema);
  for (size_t i = 0; i < columns.size(); ++i) {
    const Field& field = table_->fields.at(columns[i]);
    const std::string format = RunFormatOf(field.type, time_zone_);
    ArrowSchema& child = data.children[i];
    if (HasFewTexts(*table_, columns[i])) {
      child.dictionary = MakeSchema(kRunIndexFormat, field.name, 1, child).pointers[0];
      child.n_children = 0;
      MakeSchema(format, "", 0, *child.dictionary);
    } else {
      MakeSchema(format, field.name, 0, child);
    }
  }
  out = schema;
  schema.release = nullptr;
}

void HostTable::RethrowFailure() const {
  const std::scoped_lock lock(mutex_);
  if (failure_ != nullptr) std::rethrow_exception(failure_);
}

}  // namespace circa
