// What CREATE SYNOPSIS keeps with a table. runtime/summary makes and reads it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/arrays.h"
#include "storage/segment_image.h"
#include "storage/synopsis_declaration.h"
#include "storage/table.h"

namespace circa {

struct Summary;

// In a folder, arrays and cells are missing until the table is opened. In memory, files are.
struct SynopsisRecord : SynopsisDeclaration {
  // Serialised, of the table's segments from where the layer before ends up to `end`.
  struct Layer {
    uint64_t end = 0;
    std::shared_ptr<const Arrays> arrays;
    SegmentFileId file;

    bool operator==(const Layer& other) const { return end == other.end && file == other.file; }
  };

  std::vector<Layer> layers;
  // In place of layers, a cube has the segments of a table with a row for each cell.
  std::vector<SegmentFileId> files;
  std::vector<std::shared_ptr<const Segment>> cells;
  // If it could not follow a change, and so holds nothing: why.
  std::string lapse;

  void Clear() { *this = {static_cast<const SynopsisDeclaration&>(*this)}; }
  bool operator==(const SynopsisRecord& other) const {
    return SynopsisDeclaration::operator==(other) && layers == other.layers &&
           files == other.files && lapse == other.lapse;
  }
};

// A synopsis as the queries of one snapshot see it.
struct StoredSynopsis {
  SynopsisRecord record;
  // Why its files could not be opened. That does not keep the table from being read or changed.
  std::string damage;

  // Filled on demand by SummaryOf.
  mutable std::mutex mutex;
  mutable std::shared_ptr<const Summary> summary;
};

// How a table has come from the snapshot that a synopsis was made for.
struct Growth {
  const StoredSynopsis& before;
  size_t kept = 0;     // how many of its first segments are the same
  const Table& added;  // the new rows
};

// Makes the synopsis cover the table, in memory and on the threads of the calling arena. Without
// `growth` it starts afresh. Where it cannot, it sets the lapse and throws no Error.
using SynopsisMaker =
    std::function<void(SynopsisRecord& synopsis, const Table& table, const Growth* growth)>;

}  // namespace circa
