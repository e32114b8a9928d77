#pragma once

#include <memory>
#include <vector>

#include "planner/bound_query.h"
#include "runtime/procedure/procedure.h"

namespace circa {

class DerivedCache;
class Replica;
class Workers;

// What queries are compiled against. A procedure may keep a copy, to compile its parts as it runs.
struct Compiler {
  // Takes the query apart, a feature at a time, until each part is a scan of one table.
  ProcedurePtr Compile(BoundQuery query) const;

  TimeZone zone;
  Workers* workers = nullptr;
  std::shared_ptr<DerivedCache> cache;
  std::vector<std::shared_ptr<const Replica>> replicas;  // of those tables that have a placement
  // Each is false below the procedure that has weighed them.
  bool uses_indexes = true;
  bool uses_synopses = true;
};

}  // namespace circa
