#include "storage/catalog.h"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "circa/error.h"
#include "storage/loader.h"
#include "storage/segment_image.h"

namespace circa {

struct Catalog::State {
  struct Entry {
    std::shared_ptr<const Table> table;
    uint64_t runs = 0;
  };
  std::mutex writer;
  std::mutex mutex;
  std::map<std::string, Entry> tables;
};

Catalog::Catalog(const std::filesystem::path& folder) : state_(std::make_unique<State>()) {
  if (!folder.empty()) throw Error("database folders are not supported");
}
Catalog::~Catalog() = default;

std::shared_ptr<const Table> Catalog::Find(std::string_view name) const {
  const std::scoped_lock lock(state_->mutex);
  const auto entry = state_->tables.find(FoldCase(name));
  if (entry == state_->tables.end()) throw Error(fmt::format("there is no table \"{}\"", name));
  return entry->second.table;
}

std::vector<TableInfo> Catalog::List() const {
  const std::scoped_lock lock(state_->mutex);
  std::vector<TableInfo> list;
  for (const auto& [key, entry] : state_->tables) {
    list.push_back({entry.table->name, entry.table->fields, entry.table->rows});
    for (const auto& segment : entry.table->segments) list.back().bytes += segment->image->size;
  }
  return list;
}

uint64_t Catalog::Load(std::string_view name, LoadMode mode, ArrowArrayStream* rows,
                       const LoadOptions& options) {
  ArrowStream stream(rows);
  const std::scoped_lock writing(state_->writer);
  auto table = std::make_shared<Table>();
  table->name = name;
  RunTarget target{.seed = options.seed};
  if (mode == LoadMode::kAppend) {
    const auto old = Find(name);
    table->name = old->name;
    table->fields = old->fields;
    table->segments = old->segments;
    table->rows = old->rows;
    target.runs = state_->tables.at(FoldCase(name)).runs;
  } else {
    if (mode == LoadMode::kCreate && state_->tables.contains(FoldCase(name))) {
      throw Error(fmt::format("table \"{}\" already exists", name));
    }
    for (const ArrowColumn& column : stream.columns()) table->fields.push_back(column.field);
  }
  target.fields = table->fields;
  uint64_t added = 0;
  for (auto& segment : LoadSegments(stream, target, options)) {
    added += segment->rows;
    table->segments.push_back(std::move(segment));
  }
  table->rows += added;
  const std::scoped_lock lock(state_->mutex);
  state_->tables[FoldCase(name)] = {std::move(table), target.runs};
  return added;
}

void Catalog::Drop(std::string_view name) {
  const std::scoped_lock writing(state_->writer);
  Find(name);
  const std::scoped_lock lock(state_->mutex);
  state_->tables.erase(FoldCase(name));
}

}  // namespace circa
