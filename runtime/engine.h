#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "circa/database.h"
#include "planner/cost/cost_model.h"
#include "planner/statement.h"
#include "runtime/compiled_select.h"
#include "runtime/workers.h"
#include "storage/catalog.h"

namespace circa {

struct Statement::Parsed {
  std::string sql;
  ParsedStatement statement;
};

// What the copies of a Database share: its tables, its threads, its settings and its recent plans.
// Thread-safe.
class Engine {
 public:
  using ParsedPtr = std::shared_ptr<const Statement::Parsed>;

  explicit Engine(const DatabaseOptions& options);
  // Shares the other's tables.
  Engine(Engine& other, int threads);

  uint64_t Load(std::string_view table, LoadMode mode, ArrowArrayStream* rows,
                const LoadOptions& options);
  struct Changed {
    uint64_t removed = 0;
    uint64_t added = 0;
  };
  // Carries out a DELETE and, unless `rows` is null, appends those in the same change.
  Changed Delete(const ParsedStatement& deletion, const std::vector<Value>& parameters,
                 ArrowArrayStream* rows = nullptr, const LoadOptions& options = {});
  void Drop(std::string_view table);
  std::vector<TableInfo> Tables() const { return catalog_->List(); }

  PlacementReport Place(std::string_view table, const Placement& placement);
  void Unplace(std::string_view table);

  ParsedPtr Parse(std::string_view sql);
  // Carries out a statement that is no SELECT.
  void Execute(const ParsedStatement& statement);
  std::shared_ptr<const CompiledSelect> Plan(const Statement::Parsed& parsed,
                                             const std::vector<Value>& parameters);
  // A plan that is not kept, and so is shared with no other query.
  std::shared_ptr<const CompiledSelect> Compile(const Statement::Parsed& parsed,
                                                const std::vector<Value>& parameters,
                                                Workers& workers);

  // Plans pin their snapshots, which a change to a table must free.
  void ForgetPlans();

  Catalog& catalog() { return *catalog_; }
  DerivedCache& cache() { return *cache_; }
  QueryLog& log() { return log_; }
  Workers& workers() { return workers_; }
  const EnergyProfile& profile() const { return profile_; }

  // The fixed constants, until they are calibrated or learn from a timing.
  Speeds speeds() const;
  // Does nothing the second time.
  void Calibrate();
  void Learn(const Timing& timing);

 private:
  struct Recent {
    ParsedPtr parsed;
    std::shared_ptr<const CompiledSelect> plan;
    uint64_t last_use = 0;
  };

  // What a query of these tables is compiled against.
  Compiler CompilerFor(const std::vector<std::shared_ptr<const Table>>& tables);
  // Null if the table has no placement. The caller holds `mutex_`.
  std::shared_ptr<const Replica> ReplicaOf(const std::shared_ptr<const Table>& table);

  std::shared_ptr<Catalog> catalog_;
  std::shared_ptr<DerivedCache> cache_;
  QueryLog log_;
  Workers workers_;
  EnergyProfile profile_;
  std::mutex calibration_mutex_;
  bool is_calibrated_ = false;
  mutable std::mutex speeds_mutex_;
  Speeds speeds_;
  std::mutex mutex_;
  TimeZone zone_;
  std::map<std::string, Recent, std::less<>> recent_;
  uint64_t uses_ = 0;
  std::map<std::string, std::shared_ptr<const Replica>> replicas_;  // by the table's folded name
};

}  // namespace circa
