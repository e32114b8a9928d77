#include "runtime/engine.h"

#include <algorithm>

#include "base/coroutine.h"
#include "kernels/dispatch.h"
#include "runtime/deletion.h"
#include "runtime/join/derived_cache.h"
#include "runtime/route/calibration.h"
#include "runtime/seek/index_maker.h"
#include "runtime/stored/sample_maker.h"
#include "runtime/summary/synopsis_maker.h"

namespace circa {
namespace {

constexpr size_t kMostRecentStatements = 128;
// Of their text. With its plan, a statement can take a hundred times that.
constexpr size_t kMostRecentBytes = size_t{1} << 20;

}  // namespace

Engine::Engine(const DatabaseOptions& options)
    : catalog_(std::make_shared<Catalog>(
          options.path, options.memory_limit > 0 ? options.memory_limit : UINT64_MAX)),
      cache_(std::make_shared<DerivedCache>(options.memory_limit, [this] { ForgetPlans(); })),
      workers_(options.threads),
      profile_(LoadEnergyProfile(options.energy_profile)),
      zone_(TimeZone::Local()) {
  ApplyTargetFromEnvironment();
}

Engine::Engine(Engine& other, int threads)
    : catalog_(other.catalog_),
      cache_(std::make_shared<DerivedCache>(other.cache_->limit(), [this] { ForgetPlans(); })),
      workers_(threads),
      profile_(other.profile_) {
  const std::scoped_lock lock(other.mutex_);
  zone_ = other.zone_;
}

uint64_t Engine::Load(std::string_view table, LoadMode mode, ArrowArrayStream* rows,
                      const LoadOptions& options) {
  uint64_t loaded = 0;
  const SampleMaker maker;
  workers_.Run(workers_.count(), [&] {
    loaded =
        catalog_->Load(table, mode, rows, options, &maker, IndexMakerWithin(*cache_), MakeSynopsis);
  });
  mode == LoadMode::kAppend ? ForgetPlans() : Unplace(table);
  // After an append, the next query of the table finds what still holds.
  if (mode != LoadMode::kAppend) cache_->Renew(table, nullptr);
  return loaded;
}

Engine::Changed Engine::Delete(const ParsedStatement& deletion,
                               const std::vector<Value>& parameters, ArrowArrayStream* rows,
                               const LoadOptions& options) {
  Changed changed;
  const SampleMaker maker;
  const TimeZone zone = CompilerFor({}).zone;
  workers_.Run(workers_.count(), [&] {
    changed.added = catalog_->Load(deletion.table, LoadMode::kAppend, rows, options, &maker,
                                   IndexMakerWithin(*cache_), MakeSynopsis,
                                   RemoverFor(deletion, parameters, zone, changed.removed));
  });
  ForgetPlans();
  return changed;
}

void Engine::Drop(std::string_view table) {
  catalog_->Drop(table);
  cache_->Renew(table, nullptr);
  Unplace(table);
}

PlacementReport Engine::Place(std::string_view table, const Placement& placement) {
  const auto replica = std::make_shared<const Replica>(catalog_->Find(table), placement);
  PlacementReport report;
  workers_.Run(workers_.count(), [&] { report = replica->Report(); });
  ForgetPlans();
  const std::scoped_lock lock(mutex_);
  replicas_[FoldCase(table)] = replica;
  return report;
}

void Engine::Unplace(std::string_view table) {
  ForgetPlans();
  const std::scoped_lock lock(mutex_);
  replicas_.erase(FoldCase(table));
}

std::shared_ptr<const Replica> Engine::ReplicaOf(const std::shared_ptr<const Table>& table) {
  const auto found = replicas_.empty() ? replicas_.end() : replicas_.find(FoldCase(table->name));
  if (found == replicas_.end()) return nullptr;
  std::shared_ptr<const Replica>& replica = found->second;
  if (&replica->table() == table.get()) return replica;
  // Another process or fork may have replaced the table by one with other columns.
  if (replica->table().fields != table->fields) {
    replicas_.erase(found);
    return nullptr;
  }
  return replica = std::make_shared<const Replica>(table, replica->placement(), replica.get());
}

Speeds Engine::speeds() const {
  const std::scoped_lock lock(speeds_mutex_);
  return speeds_;
}

void Engine::Calibrate() {
  const std::scoped_lock turn(calibration_mutex_);
  if (is_calibrated_) return;
  const Speeds measured = MeasureSpeeds(workers_, profile_);
  const std::scoped_lock lock(speeds_mutex_);
  speeds_ = measured;
  is_calibrated_ = true;
}

void Engine::Learn(const Timing& timing) {
  const std::scoped_lock lock(speeds_mutex_);
  speeds_.Learn(timing);
}

void Engine::ForgetPlans() {
  const std::scoped_lock lock(mutex_);
  for (auto& [sql, recent] : recent_) recent.plan = nullptr;
}

Engine::ParsedPtr Engine::Parse(std::string_view sql) {
  std::unique_lock lock(mutex_);
  if (const auto found = recent_.find(sql); found != recent_.end()) {
    found->second.last_use = ++uses_;
    return found->second.parsed;
  }
  lock.unlock();
  auto parsed = std::make_shared<const Statement::Parsed>(
      Statement::Parsed{std::string(sql), ParseStatement(sql)});
  lock.lock();
  size_t bytes = 0;
  for (const auto& [text, recent] : recent_) bytes += text.size();
  while (recent_.size() >= kMostRecentStatements || bytes > kMostRecentBytes) {
    const auto oldest = std::ranges::min_element(
        recent_, {}, [](const auto& entry) { return entry.second.last_use; });
    bytes -= oldest->first.size();
    recent_.erase(oldest);
  }
  recent_.try_emplace(parsed->sql, Recent{parsed, nullptr, ++uses_});
  return parsed;
}

void Engine::Execute(const ParsedStatement& statement) {
  if (statement.kind == StatementKind::kSetTimeZone) {
    const std::string& name = statement.time_zone;
    TimeZone zone = name.empty() ? TimeZone::Local() : TimeZone::Named(name);
    const std::scoped_lock lock(mutex_);
    zone_ = std::move(zone);
    return;
  }
  if (!statement.if_exists || catalog_->Describe(statement.table)) Drop(statement.table);
}

Compiler Engine::CompilerFor(const std::vector<std::shared_ptr<const Table>>& tables) {
  const std::scoped_lock lock(mutex_);
  Compiler compiler{zone_, &workers_, cache_};
  for (const auto& table : tables) {
    if (auto replica = ReplicaOf(table)) compiler.replicas.push_back(std::move(replica));
  }
  return compiler;
}

std::shared_ptr<const CompiledSelect> Engine::Plan(const Statement::Parsed& parsed,
                                                   const std::vector<Value>& parameters) {
  const TableFinder current = [&](std::string_view name) { return catalog_->Find(name); };
  std::unique_lock lock(mutex_);
  auto found = recent_.find(parsed.sql);
  const auto known = found != recent_.end() ? found->second.plan : nullptr;
  lock.unlock();
  if (known != nullptr && known->Serves(current, parameters, CompilerFor(known->tables)))
    return known;

  auto plan = Compile(parsed, parameters, workers_);
  lock.lock();
  found = recent_.find(parsed.sql);
  if (found != recent_.end()) found->second.plan = plan;
  return plan;
}

std::shared_ptr<const CompiledSelect> Engine::Compile(const Statement::Parsed& parsed,
                                                      const std::vector<Value>& parameters,
                                                      Workers& workers) {
  const TimeZone zone = CompilerFor({}).zone;
  auto plan = std::make_shared<CompiledSelect>();
  const TableFinder pin = [&](std::string_view name) {
    for (const auto& table : plan->tables) {
      if (SameName(table->name, name)) return table;
    }
    const Unpaused unpaused;
    return plan->tables.emplace_back(catalog_->Find(name));
  };
  BoundQuery query = Bind(parsed.statement, pin, parameters, zone);
  for (const auto& table : plan->tables) cache_->Renew(table->name, table);
  plan->parameters = parameters;
  plan->compiler = CompilerFor(plan->tables);
  plan->compiler.zone = zone;
  plan->compiler.workers = &workers;
  plan->budget = query.budget;
  plan->column_set = ColumnSetOf(query);
  plan->has_budget = query.has_budget;
  for (size_t i = 0; i < plan->columns.size(); ++i)
    plan->columns[i] = std::make_shared<const std::vector<ResultColumn>>(ColumnsOf(query, i == 1));
  plan->procedure = plan->compiler.Compile(std::move(query));
  return plan;
}

}  // namespace circa
