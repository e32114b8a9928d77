#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/stopwatch.h"
#include "circa/shards.h"
#include "planner/row_limit.h"
#include "planner/source.h"
#include "runtime/result_data.h"
#include "runtime/shard/exact_merge.h"
#include "runtime/shard/pooled_estimate.h"
#include "runtime/shard/waste.h"
#include "runtime/subquery/substitution.h"
#include "storage/checksums.h"
#include "storage/table.h"

namespace circa {
namespace {

using shards::Snapshot;
using shards::State;
using shards::Step;

template <typename... Arguments>
[[noreturn]] void Refuse(fmt::format_string<Arguments...> reason, Arguments&&... arguments) {
  throw Error("cannot merge the shards: " +
              fmt::format(reason, std::forward<Arguments>(arguments)...));
}

// The one answer to each request, by shard.
std::vector<State> Collect(std::span<const ShardMessage> messages,
                           std::span<const ShardMessage> requests, uint64_t round) {
  std::vector<std::optional<State>> found(requests.size());
  for (const ShardMessage& message : messages) {
    State state = shards::DecodeState(message);
    const uint64_t shard = state.shard;
    if (shard >= requests.size() || state.request != Checksum(requests[shard]))
      Refuse("the state of shard {} is stale, as it is of {}. Send it the current request", shard,
             state.round != round ? "another round" : "another query");
    if (found[shard]) Refuse("the state of shard {} is there twice. Pass each once", shard);
    found[shard] = std::move(state);
  }
  std::vector<State> states;
  for (std::optional<State>& state : found) {
    if (!state) Refuse("the state of shard {} is missing. Send its request again", states.size());
    states.push_back(std::move(*state));
  }
  return states;
}

void CheckTable(std::span<const State> states, size_t table, bool is_sharded) {
  const Snapshot& first = states[0].tables[table];
  const std::string name = Cite(first.name);
  std::map<uint64_t, uint64_t> holders;  // by contents
  for (const State& state : states) {
    if (table >= state.tables.size() || state.tables[table].fields != first.fields)
      Refuse("{} has other columns or types in shard {} than in shard 0. Load all parts alike",
             name, state.shard);
    const Snapshot& own = state.tables[table];
    if (!is_sharded && own.contents != first.contents)
      Refuse(
          "the copies of {} in shards 0 and {} differ. Name it as sharded, or load the same rows "
          "with the same seed into each",
          name, state.shard);
    const auto [holder, is_new] = holders.try_emplace(own.contents, state.shard);
    if (is_sharded && own.rows > 0 && !is_new)
      Refuse(
          "shards {} and {} hold the same part of {}. List each shard once, and load each part "
          "with a seed of its own",
          holder->second, state.shard, name);
  }
}

// Binding needs only the names and the types.
TableFinder FinderOf(std::span<const Snapshot> snapshots) {
  std::vector<std::shared_ptr<Table>> tables;
  for (const Snapshot& snapshot : snapshots) {
    Table& table = *tables.emplace_back(std::make_shared<Table>());
    table.name = snapshot.name;
    table.fields = snapshot.fields;
  }
  return [tables](std::string_view name) {
    const auto found = std::ranges::find_if(
        tables, [&](const auto& table) { return SameName(table->name, name); });
    if (found == tables.end())
      Refuse("shard 0 did not read {}. Run the same version of Circa everywhere", Cite(name));
    return *found;
  };
}

void CheckShape(const shards::Division& division, const State& state, Step step) {
  const auto fits = [](const shards::Rows& rows, const BoundQuery& part) {
    return std::ranges::equal(rows.columns, ColumnsOf(part, false), {}, &Vector::type,
                              &ResultColumn::type);
  };
  const bool answers = step == Step::kFirst || step == Step::kFinish;
  const BoundQuery& first = division.parts[0];
  if ((answers ? !std::ranges::equal(state.parts, division.parts, fits) : !state.parts.empty()) ||
      (state.has_rest && !division.estimates) ||
      (state.sample && (!fits(state.sample->groups, first) ||
                        state.sample->reaches.size() != first.aggregates.size())))
    Refuse("shard {} gave another kind of answer. Run the same version of Circa everywhere",
           state.shard);
}

Value ValueOfSubquery(const Answer& answer) {
  if (answer.rows > 1)
    throw Error(
        "a subquery gives more than one row where a value is needed. Use an aggregate, LIMIT 1 or "
        "IN");
  const Vector& column = answer.columns[answer.places[0]];
  return answer.rows == 0 ? Value::Null(column.type) : column.At(0);
}

// What the rounds of one query or subquery have brought so far.
struct Stage {
  std::vector<shards::Rows> parts;  // the exact answers of all shards, one after another
  std::vector<bool> has_rest;       // by shard, once a round is over
  shards::WasteAccount waste;
};

void CheckRowsRead(const Budget& budget, std::span<const State> states) {
  uint64_t read = 0;
  uint64_t total = 0;
  for (const State& state : states) {
    read += state.info.rows_read;
    total += state.info.rows_total;
  }
  if (static_cast<double>(read) > RowLimit(budget, total))
    throw Error(fmt::format(
        "cannot keep to the limit of {} rows: with their smallest samples, the shards need {}. "
        "Raise the limit",
        RowLimit(budget, total), read));
}

// The answer, or else it sets the step of the next round.
std::optional<Answer> Advance(const shards::Division& division, std::span<const State> states,
                              shards::Question& question, Stage& stage) {
  stage.parts.resize(division.parts.size());
  stage.has_rest.assign(question.options.shards, false);
  std::vector<const shards::Sample*> samples;
  for (const State& state : states) {
    for (size_t i = 0; i < state.parts.size(); ++i) stage.parts[i].Append(state.parts[i]);
    stage.has_rest[state.shard] = state.has_rest;
    if (state.has_rest) samples.push_back(state.sample ? &*state.sample : nullptr);
  }
  if (samples.empty()) return MergeExactly(division, stage.parts);
  stage.waste.Note(question, states);
  question.step = Step::kFinish;
  if (std::ranges::count(samples, nullptr) > 0) return std::nullopt;

  const shards::PooledEstimate estimate(division, stage.parts[0], samples, question.rung);
  if (division.whole.budget.is_limited()) {
    double rows = 0;
    for (const State& state : states) rows += static_cast<double>(state.info.rows_total);
    return estimate.SoFar(rows);
  }
  if (std::optional<Answer> answer = estimate.Final()) return answer;
  const bool sweeps = question.sweeps || !estimate.is_complete();
  const std::optional<uint64_t> rung = estimate.NextRung();
  if (!rung || !stage.waste.Affords(question, states, *rung, sweeps)) return std::nullopt;
  question.step = Step::kSample;
  question.rung = *rung;
  question.sweeps = sweeps;
  return std::nullopt;
}

Result ResultOf(const shards::Division& division, Answer answer) {
  if (division.asked.has_budget) subquery::LayOutAs(division.asked, division.whole, answer);
  return Result(std::make_shared<Result::Data>(
      Result::Data{std::make_shared<const std::vector<ResultColumn>>(
                       ColumnsOf(division.asked, division.asked.has_budget)),
                   std::move(answer), division.zone}));
}

}  // namespace

struct ShardedQuery::Progress {
  shards::Question QuestionFor(size_t shard) const {
    shards::Question own = question;
    own.shard = shard;
    if (!stage.has_rest.empty() && !stage.has_rest[shard]) own.step = Step::kNothing;
    return own;
  }

  void Count(std::span<const State> states, bool is_first) {
    uint64_t rows_total = 0;
    for (const State& state : states) {
      rows_total += state.info.rows_total;
      spent.rows_read += state.info.rows_read;
      spent.bytes_read += state.info.bytes_read;
      spent.joules += state.info.joules;
      spent.threads = std::max(spent.threads, state.info.threads);
      if (spent.stopped_by.empty()) spent.stopped_by = state.info.stopped_by;
    }
    if (is_first) spent.rows_total = std::max(spent.rows_total, rows_total);
    spent.rounds = static_cast<int>(++question.round);
  }

  // Adds the costs to what an answer says of itself.
  QueryInfo Describe(const QueryInfo& own, const Budget& budget) const {
    QueryInfo info = spent;
    info.plan = "shards";
    info.seconds = clock.Seconds();
    info.guarantee = own.guarantee;
    info.confidence = own.confidence;
    info.all_groups = own.all_groups;
    info.unlisted_group_rows = own.unlisted_group_rows;
    if (budget.error && own.budget_met) info.stopped_by.clear();
    info.budget_met =
        own.budget_met && info.seconds <= 1.1 * budget.seconds.value_or(kInfinity) + 0.5e-3;
    return info;
  }

  shards::Question question;
  ParsedStatement statement;
  Stopwatch clock;
  std::vector<std::vector<Snapshot>> snapshots;  // by shard, once a round is over
  Stage stage;
  QueryInfo spent;
};

ShardedQuery::ShardedQuery(std::string sql, ShardedQueryOptions options)
    : progress_(std::make_unique<Progress>()) {
  if (options.shards == 0) throw Error("cannot query no shards. Give at least one");
  if (!(options.round_seconds >= 0) || !std::isfinite(options.round_seconds))
    throw Error(fmt::format("cannot use {} as the seconds of a round. Give a number from 0 up",
                            options.round_seconds));
  if (options.time_zone.empty()) options.time_zone = TimeZone::Local().name();
  if (options.time_zone == "localtime")
    throw Error("cannot tell the shards this machine's time zone, which has no name. Name one");
  progress_->statement = ParseStatement(sql);
  progress_->question = {std::move(sql), std::move(options)};
}

ShardedQuery::~ShardedQuery() = default;

std::vector<ShardMessage> ShardedQuery::Requests() const {
  std::vector<ShardMessage> requests;
  for (size_t shard = 0; shard < progress_->question.options.shards; ++shard)
    requests.push_back(Encode(progress_->QuestionFor(shard)));
  return requests;
}

std::optional<Result> ShardedQuery::Merge(std::span<const ShardMessage> states) {
  Progress& now = *progress_;
  const std::vector<State> all = Collect(states, Requests(), now.question.round);
  for (size_t shard = 0; shard < now.snapshots.size(); ++shard) {
    if (all[shard].tables != now.snapshots[shard])
      Refuse("a table of shard {} changed during the query. Run it again", shard);
  }
  for (size_t i = 0; i < all[0].tables.size(); ++i)
    CheckTable(all, i, shards::IsSharded(all[0].tables[i].name, now.question.options));
  const shards::Division division(now.question, now.statement, FinderOf(all[0].tables));
  const std::span<const State> used = std::span(all).first(division.shards);
  for (const State& state : used) CheckShape(division, state, now.QuestionFor(state.shard).step);
  CheckRowsRead(division.whole.budget, used);

  // Copies, so that an error leaves the round as it was.
  shards::Question question = now.question;
  Stage stage = now.stage;
  std::optional<Answer> answer = Advance(division, used, question, stage);
  if (answer && division.is_subquery) {
    question.subqueries.push_back(ValueOfSubquery(*answer));
    answer.reset();
    stage = {};
  }
  const bool was_first = now.question.step == Step::kFirst;
  now.question = std::move(question);
  now.stage = std::move(stage);
  now.snapshots.clear();
  for (const State& state : all) now.snapshots.push_back(state.tables);
  now.Count(used, was_first);
  if (!answer) return std::nullopt;
  answer->info = now.Describe(answer->info, division.asked.budget);
  return ResultOf(division, std::move(*answer));
}

}  // namespace circa
