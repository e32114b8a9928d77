#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/stopwatch.h"
#include "circa/shards.h"
#include "planner/source.h"
#include "runtime/result_data.h"
#include "runtime/shard/merge.h"
#include "storage/checksums.h"
#include "storage/table.h"

namespace circa {
namespace {

using shards::Snapshot;
using shards::State;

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

}  // namespace

struct ShardedQuery::Progress {
  shards::Question question;
  ParsedStatement statement;
  Stopwatch clock;
  std::vector<std::vector<Snapshot>> snapshots;  // by shard, once a round is over
  QueryInfo spent;
};

ShardedQuery::ShardedQuery(std::string sql, ShardedQueryOptions options)
    : progress_(std::make_unique<Progress>()) {
  if (options.shards == 0) throw Error("cannot query no shards. Give at least one");
  if (options.time_zone.empty()) options.time_zone = TimeZone::Local().name();
  if (options.time_zone == "localtime")
    throw Error("cannot tell the shards this machine's time zone, which has no name. Name one");
  progress_->statement = ParseStatement(sql);
  progress_->question = {std::move(sql), std::move(options)};
}

ShardedQuery::~ShardedQuery() = default;

std::vector<ShardMessage> ShardedQuery::Requests() const {
  std::vector<ShardMessage> requests;
  for (shards::Question question = progress_->question; question.shard < question.options.shards;
       ++question.shard)
    requests.push_back(Encode(question));
  return requests;
}

std::optional<Result> ShardedQuery::Merge(std::span<const ShardMessage> states) {
  auto& [question, statement, clock, snapshots, spent] = *progress_;
  const std::vector<State> all = Collect(states, Requests(), question.round);
  for (size_t shard = 0; shard < snapshots.size(); ++shard) {
    if (all[shard].tables != snapshots[shard])
      Refuse("a table of shard {} changed during the query. Run it again", shard);
  }
  for (size_t i = 0; i < all[0].tables.size(); ++i)
    CheckTable(all, i, shards::IsSharded(all[0].tables[i].name, question.options));

  const shards::Division division(question, statement, FinderOf(all[0].tables));
  const std::span<const State> parts = std::span(all).first(division.reads_shards ? all.size() : 1);
  const std::vector<ResultColumn> expected = ColumnsOf(division.part, division.estimates);
  for (const State& state : parts) {
    if (!std::ranges::equal(state.columns, expected, {}, &Vector::type, &ResultColumn::type) ||
        (!division.estimates && state.info.guarantee != Guarantee::kExact))
      Refuse("shard {} gave another kind of answer. Run the same version of Circa everywhere",
             state.shard);
  }
  std::optional<Answer> answer = MergeStates(division, parts);

  spent.rows_total = 0;
  for (const State& state : parts) {
    spent.rows_total += state.info.rows_total;
    spent.rows_read += state.info.rows_read;
    spent.bytes_read += state.info.bytes_read;
    spent.joules += state.info.joules;
    spent.threads = std::max(spent.threads, state.info.threads);
  }
  snapshots.clear();
  for (const State& state : all) snapshots.push_back(state.tables);
  spent.rounds = static_cast<int>(++question.round);
  if (!answer) return std::nullopt;

  spent.guarantee = answer->info.guarantee;
  spent.confidence = answer->info.confidence;
  spent.plan = "shards";
  spent.seconds = clock.Seconds();
  answer->info = spent;
  const BoundQuery& query = division.whole;
  return Result(std::make_shared<Result::Data>(Result::Data{
      std::make_shared<const std::vector<ResultColumn>>(ColumnsOf(query, query.has_budget)),
      std::move(*answer), division.zone}));
}

}  // namespace circa
