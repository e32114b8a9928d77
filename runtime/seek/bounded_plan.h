// Decides from a query and its indexes' largest fan-outs whether a bounded number of rows answers
// it, as in BEAS.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "runtime/procedure/compiler.h"
#include "runtime/seek/seek_index.h"

namespace circa {

// Where the values for one column of an index come from.
struct KeyPart {
  std::shared_ptr<const Vector> constants;  // or else null, and then:
  int input = 0;                            // a column of a relation that is fetched earlier
};

// Every combination of its parts' values is looked up. Parts from one relation vary together.
struct IndexProbe {
  const StoredIndex* declaration = nullptr;
  std::shared_ptr<const SeekIndex> index;
  std::vector<KeyPart> parts;
};

// Finds all rows of a relation that can matter to the query, and perhaps more.
struct RelationAccess {
  size_t relation = 0;
  std::vector<IndexProbe>
      probes;            // their rows are united; a small table that is taken whole has none
  double bound = 0;      // on its rows
  ExpressionPtr filter;  // over its table: rows that fail cannot matter. May be null
  bool feeds = false;    // a later access takes its keys from it
};

struct BoundedPlan {
  // Every relation is stored, and the tables must outlive it. If the query is bounded, it opens
  // the indexes that can serve.
  BoundedPlan(const BoundQuery& query, const Compiler& compiler);

  double bound() const;
  // The chain of indexes, for EXPLAIN.
  std::string Describe(const BoundQuery& query) const;

  // One for each relation, in the order of fetching. If there are none, `obstacle` says why.
  std::vector<RelationAccess> accesses;
  std::string obstacle;
};

}  // namespace circa
