#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "circa/types.h"
#include "storage/segment.h"

namespace circa {

class Domain;
struct StoredIndex;
struct StoredSample;
struct StoredSynopsis;

// An immutable snapshot of a table. Every change makes a new one, which shares segments with the
// old one.
struct Table {
  std::string name;
  std::vector<Field> fields;
  // In input order. A head directly follows its body.
  std::vector<std::shared_ptr<const Segment>> segments;
  uint64_t rows = 0;
  std::vector<std::shared_ptr<const StoredIndex>> indexes;
  std::vector<std::shared_ptr<const StoredSample>> samples;
  std::vector<std::shared_ptr<const StoredSynopsis>> synopses;

  // If columns were attached to make this table: the one that it shares its leading columns with.
  std::shared_ptr<const Table> base;

  // Filled on demand by DomainOf.
  mutable std::mutex domains_mutex;
  mutable std::map<size_t, std::shared_ptr<const Domain>> domains;
};

}  // namespace circa
