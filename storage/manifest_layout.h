// The fields of a manifest in the order in which they are stored, and the files that they name.
#pragma once

#include <type_traits>

#include "storage/folder.h"

namespace circa::manifest_layout {

void TransferList(auto& record, auto& items) {
  record.List(items, [&](auto& item) { record(item); });
}

void TransferSample(auto& record, auto& sample) {
  record(sample.name, sample.bias, sample.size.share, sample.size.rows, sample.size.error);
  TransferList(record, sample.columns);
  record.List(sample.layers, [&](auto& layer) {
    record(layer.rows, layer.balance, layer.error);
    TransferList(record, layer.absent);
    record.List(layer.biases, [&](auto& range) { record(range.lo, range.hi); });
    TransferList(record, layer.files);
  });
}

void TransferIndex(auto& record, auto& index) {
  record(index.name, index.split.rows, index.split.least_common, index.split.least_rare);
  TransferList(record, index.columns);
  record.List(index.layers, [&](auto& layer) { record(layer.file); });
  TransferList(record, index.split.common);
  record.List(index.split.parts, [&](auto& part) {
    record(part.end);
    TransferList(record, part.files);
  });
}

void TransferSynopsis(auto& record, auto& synopsis) {
  record(synopsis.name, synopsis.kind, synopsis.size, synopsis.seed, synopsis.lapse);
  TransferList(record, synopsis.columns);
  TransferList(record, synopsis.summed);
  record.List(synopsis.layers, [&](auto& layer) { record(layer.end, layer.file); });
  TransferList(record, synopsis.files);
}

inline TableRecord& TableAt(TableRecord& table) { return table; }
inline const TableRecord& TableAt(const TableRecord* table) { return *table; }

// Reads into a vector of tables, or writes from one of pointers to them.
void Transfer(auto& record, auto& next_file, auto& tables) {
  record(next_file);
  record.List(tables, [&](auto& item) {
    auto& table = TableAt(item);
    record(table.name, table.rows, table.bytes, table.runs);
    record.List(table.fields, [&](auto& field) { record(field.name, field.type); });
    TransferList(record, table.files);
  });
  const auto transfer_all = [&](auto list, const auto& transfer) {
    if (!record.Continues()) return;
    for (auto& item : tables) record.List(TableAt(item).*list, transfer);
  };
  transfer_all(&TableRecord::indexes, [&](auto& one) { TransferIndex(record, one); });
  transfer_all(&TableRecord::samples, [&](auto& one) { TransferSample(record, one); });
  transfer_all(&TableRecord::synopses, [&](auto& one) { TransferSynopsis(record, one); });
}

// Calls on_arrays(file, arrays) for each file of arrays that an index, a sample or a synopsis has,
// and on_segments(files, segments) for each list of segments.
template <typename Declared>
void VisitFiles(Declared& declared, const auto& on_arrays, const auto& on_segments) {
  using Kind = std::remove_const_t<Declared>;
  for (auto& layer : declared.layers) {
    if constexpr (std::is_same_v<Kind, SampleRecord>) {
      on_segments(layer.files, layer.bins);
    } else {
      on_arrays(layer.file, layer.arrays);
    }
  }
  if constexpr (std::is_same_v<Kind, StoredIndex>) {
    for (auto& part : declared.split.parts) on_segments(part.files, part.segments);
  }
  if constexpr (std::is_same_v<Kind, SynopsisRecord>) on_segments(declared.files, declared.cells);
}

}  // namespace circa::manifest_layout
