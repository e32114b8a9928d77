#include "circa/database.h"

#include <fmt/core.h>

#include "kernels/dispatch.h"
#include "planner/source.h"
#include "runtime/engine.h"
#include "runtime/hybrid/adviser.h"
#include "storage/folder_check.h"

namespace circa {

Database::Database(const DatabaseOptions& options) : engine_(std::make_shared<Engine>(options)) {}

uint64_t Database::Load(std::string_view table, ArrowArrayStream* rows,
                        const LoadOptions& options) {
  return engine_->Load(table, LoadMode::kCreate, rows, options);
}

uint64_t Database::Replace(std::string_view table, ArrowArrayStream* rows,
                           const LoadOptions& options) {
  return engine_->Load(table, LoadMode::kReplace, rows, options);
}

uint64_t Database::Append(std::string_view table, ArrowArrayStream* rows,
                          const LoadOptions& options) {
  return engine_->Load(table, LoadMode::kAppend, rows, options);
}

uint64_t Database::ReplaceWhere(std::string_view table, std::string_view condition,
                                ArrowArrayStream* rows, const LoadOptions& options,
                                const std::vector<Value>& parameters) {
  if (rows == nullptr) throw Error("cannot replace rows by a null stream. Use DELETE to add none");
  // The load takes the stream over, but only if the condition parses.
  const auto release = [](ArrowArrayStream* stream) {
    if (stream->release != nullptr) stream->release(stream);
  };
  const std::unique_ptr<ArrowArrayStream, decltype(release)> owner(rows);
  const ParsedStatement deletion =
      ParseStatement(fmt::format("DELETE FROM {} WHERE {}", Quote(table, '"'), condition));
  return engine_->Delete(deletion, parameters, rows, options).added;
}

PlacementReport Database::Place(std::string_view table, const Placement& placement) {
  return engine_->Place(table, placement);
}

void Database::Unplace(std::string_view table) { engine_->Unplace(table); }

Advice Database::Advise(const std::vector<std::string>& queries,
                        const AdviceOptions& options) const {
  std::vector<std::shared_ptr<const QueryPlan>> plans;
  for (const std::string& sql : queries) {
    const Engine::ParsedPtr parsed = engine_->Parse(sql);
    if (parsed->statement.kind != StatementKind::kSelect)
      throw Error("only a SELECT can be advised on");
    const auto compiled = engine_->Plan(*parsed, {});
    plans.emplace_back(compiled, &compiled->OnlyScan("advise on"));
  }
  Advice advice;
  engine_->workers().Run(engine_->workers().count(), [&] { advice = AdviseOn(plans, options); });
  return advice;
}

Database::Database(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

Database Database::Fork(int threads) const {
  return Database(std::make_shared<Engine>(*engine_, threads));
}

void Database::Drop(std::string_view table) { engine_->Drop(table); }

std::vector<TableInfo> Database::Tables() const { return engine_->Tables(); }

std::optional<TableInfo> Database::FindTable(std::string_view table) const {
  return engine_->catalog().Describe(table);
}

CheckReport Database::Check(const std::atomic<bool>* cancel) const {
  const std::filesystem::path folder = engine_->catalog().folder();
  return folder.empty() ? CheckReport() : CheckDatabase(folder, engine_->workers().count(), cancel);
}

CheckReport CheckDatabase(const std::filesystem::path& folder, int threads,
                          const std::atomic<bool>* cancel) {
  Workers workers(threads);
  CheckReport report;
  workers.Run(workers.count(), [&] { report = CheckFolder(folder, cancel); });
  return report;
}

Result Database::Query(const QueryDescription& query, const QueryOptions& options) const {
  DescribedStatement described = Describe(query);
  QueryOptions with_parameters = options;
  with_parameters.parameters = std::move(described.parameters);
  return Query(described.sql, with_parameters);
}

std::string EnergyProfileText(std::string_view name) {
  return std::string(BuiltInProfileText(name));
}

std::string SimdTarget() {
  ApplyTargetFromEnvironment();
  return CurrentTarget();
}

std::vector<std::string> SimdTargets() { return SupportedTargets(); }

}  // namespace circa
