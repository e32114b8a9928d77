#pragma once

#include <memory>
#include <string>

#include <vector>

#include "circa/sketches.h"
#include "storage/stored_synopsis.h"

namespace circa {

// A stored synopsis, verified and ready to be asked. Immutable.
struct Summary {
  // Why it cannot be, if it has lapsed or its files are damaged. It then holds nothing.
  std::string fault;
  std::shared_ptr<const Table> cells;  // of a cube
  // Of another kind. They summarise different rows, and together all. There is at least one.
  std::vector<std::unique_ptr<const synopses::Synopsis>> layers;
  std::vector<synopses::FrequentItems::Item> items;  // of frequent items, by falling upper limit
};

// Read on first use, and valid while `stored` lives. `table` has the fields that it was made for.
const Summary& SummaryOf(const StoredSynopsis& stored, const Table& table);

}  // namespace circa
