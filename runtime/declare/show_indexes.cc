#include "runtime/declare/show_indexes.h"

#include "runtime/declare/declare.h"
#include "runtime/seek/seek_index.h"

namespace circa {
namespace {

uint64_t BytesOf(const RareSplit& split) {
  uint64_t bytes = 0;
  for (const RareSplit::Part& part : split.parts) {
    for (const auto& segment : part.segments) bytes += segment->image->size;
  }
  return bytes;
}

}  // namespace

Listing ShowIndexes(std::span<const std::shared_ptr<const Table>> tables) {
  using enum TypeId;
  Listing listing{{"name", kVarchar},         {"table", kVarchar},          {"columns", kVarchar},
                  {"distinct_keys", kBigInt}, {"largest_fan_out", kBigInt}, {"rare_rows", kBigInt},
                  {"bytes", kBigInt}};
  const auto count = [](uint64_t number) { return Value::Integer(static_cast<int64_t>(number)); };
  for (const auto& table : tables) {
    for (const auto& stored : table->indexes) {
      const SeekIndex index(table, *stored);
      listing.AddRow({Value::Text(stored->name), Value::Text(table->name),
                      Value::Text(ColumnList(*table, stored->columns)),
                      count(index.distinct_keys()), count(index.fan_out()),
                      count(stored->split.rows), count(index.bytes() + BytesOf(stored->split))});
    }
  }
  return listing;
}

}  // namespace circa
