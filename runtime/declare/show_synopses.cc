#include "runtime/declare/show_synopses.h"

#include "runtime/declare/declare.h"
#include "runtime/summary/summary.h"

namespace circa {

Listing ShowSynopses(std::span<const std::shared_ptr<const Table>> tables) {
  using enum TypeId;
  Listing listing{{"name", kVarchar},    {"table", kVarchar},  {"kind", kVarchar},
                  {"columns", kVarchar}, {"summed", kVarchar}, {"size", kBigInt},
                  {"seed", kBigInt},     {"cells", kBigInt},   {"layers", kBigInt},
                  {"bytes", kBigInt},    {"fault", kVarchar}};
  for (const auto& table : tables) {
    for (const auto& stored : table->synopses) {
      const SynopsisRecord& record = stored->record;
      const Summary& summary = SummaryOf(*stored, *table);
      uint64_t bytes = 0;
      for (const auto& segment : record.cells) bytes += segment->image->size;
      for (const SynopsisRecord::Layer& layer : record.layers)
        bytes += layer.arrays != nullptr ? layer.arrays->bytes().size() : 0;
      listing.AddRow({Value::Text(record.name), Value::Text(table->name),
                      Value::Text(std::string(RulesOf(record.kind).name)),
                      Value::Text(ColumnList(*table, record.columns)),
                      TextOrNull(ColumnList(*table, record.summed)), Value::Integer(record.size),
                      Value::Integer(record.seed),
                      summary.cells != nullptr ? Value::Integer(summary.cells->rows) : Value(),
                      summary.cells != nullptr ? Value() : Value::Integer(record.layers.size()),
                      Value::Integer(bytes), TextOrNull(summary.fault)});
    }
  }
  return listing;
}

}  // namespace circa
