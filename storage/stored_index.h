// What CREATE INDEX keeps with a table. runtime/seek makes and reads it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "circa/value.h"
#include "storage/arrays.h"
#include "storage/segment_image.h"
#include "storage/table.h"

namespace circa {

// How the values of an indexed column divide into a few common ones and the rest.
struct RareSplit {
  // The rare values' rows in the table's segments from where the part before ends up to `end`.
  struct Part {
    uint64_t end = 0;
    std::vector<SegmentFileId> files;
    std::vector<std::shared_ptr<const Segment>> segments;
  };

  // Of the rare values. It is 0 if there is no split, and then the rest means nothing.
  uint64_t rows = 0;
  std::vector<Value> common;
  // The fewest rows that a common value has, and that a rare one may have.
  uint64_t least_common = 0;
  uint64_t least_rare = 1;
  std::vector<Part> parts;
};

// In a folder, arrays and segments are missing until the table is opened. In memory, files are.
struct StoredIndex {
  struct Layer {
    std::shared_ptr<const Arrays> arrays;
    SegmentFileId file;

    bool operator==(const Layer& other) const { return file == other.file; }
  };

  std::string name;
  std::vector<int> columns;
  std::vector<Layer> layers;  // they cover all of the table's segments, in order
  RareSplit split;

  // The split changes only with the layers.
  bool operator==(const StoredIndex& other) const {
    return name == other.name && columns == other.columns && layers == other.layers;
  }
};

// Makes `index` cover the table, in memory and on the threads of the calling arena. Of the segments
// that it covered, the first `kept` are still the table's.
using IndexMaker =
    std::function<void(StoredIndex& index, const std::shared_ptr<const Table>& table, size_t kept)>;

}  // namespace circa
