#include "runtime/shard/messages.h"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "synopses/bytes.h"

namespace circa::shards {
namespace {

using synopses::Reader;
using synopses::Writer;

// No synopsis has these kinds. A change to a message's fields takes a new number.
constexpr uint8_t kQuestionKind = 130;
constexpr uint8_t kStateKind = 131;

void PutColumn(Writer& out, const Vector& column) {
  out.PutType(column.type);
  VisitPhysical(column.type, [&]<typename T>(T) {
    for (size_t row = 0; row < column.size; ++row) {
      out.PutVarint(column.IsNull(row) ? 0 : 1);
      if (column.IsNull(row)) continue;
      if constexpr (std::is_same_v<T, std::string_view>) {
        out.PutText(column.texts[row]);
      } else {
        out.Put(column.values<T>()[row]);
      }
    }
  });
}

Vector GetColumn(Reader& in, size_t rows) {
  const Type type = in.GetType();
  Vector column(type, in.Expect(rows, 1));
  TextArena& arena = column.NewArena();
  VisitPhysical(type, [&]<typename T>(T) {
    for (size_t row = 0; row < rows; ++row) {
      T& value = column.values<T>()[row] = {};
      if (in.GetVarint() == 0) {
        column.SetNull(row);
      } else if constexpr (std::is_same_v<T, std::string_view>) {
        value = arena.Copy(in.GetText());
      } else {
        value = in.Get<T>();
      }
    }
  });
  return column;
}

template <typename T, typename Put>
void PutList(Writer& out, const std::vector<T>& items, const Put& put) {
  out.PutVarint(items.size());
  for (const T& item : items) put(item);
}

template <typename Get>
auto GetList(Reader& in, const Get& get) {
  std::vector<decltype(get())> items;
  for (size_t left = in.Expect(in.GetVarint(), 1); left > 0; --left) items.push_back(get());
  return items;
}

// Of a struct that has only doubles.
template <typename T>
using Doubles = std::array<double, sizeof(T) / sizeof(double)>;

template <typename T>
void PutDoubles(Writer& out, const T& fields) {
  for (const double number : std::bit_cast<Doubles<T>>(fields)) out.Put(number);
}

template <typename T>
T GetDoubles(Reader& in) {
  Doubles<T> numbers;
  for (double& number : numbers) number = in.Get<double>();
  return std::bit_cast<T>(numbers);
}

void PutValues(Writer& out, const std::vector<Value>& values) {
  PutList(out, values, [&](const Value& value) { PutColumn(out, Vector::Repeat(value, 1)); });
}

std::vector<Value> GetValues(Reader& in) {
  return GetList(in, [&] { return GetColumn(in, 1).At(0); });
}

void PutRows(Writer& out, const Rows& rows) {
  out.PutVarint(rows.count);
  PutList(out, rows.columns, [&](const Vector& column) { PutColumn(out, column); });
}

Rows GetRows(Reader& in) {
  const size_t count = in.GetVarint();
  return {count, GetList(in, [&] { return GetColumn(in, count); })};
}

void PutSample(Writer& out, const Sample& sample) {
  PutRows(out, sample.groups);
  PutList(out, sample.tallies, [&](const Tally& tally) { PutDoubles(out, tally); });
  PutList(out, sample.reaches, [&](const Reach& reach) { PutDoubles(out, reach); });
  PutList(out, sample.shuffles, [&](uint64_t shuffle) { out.Put(shuffle); });
  out.PutVarint(sample.is_complete ? 1 : 0);
  for (const double number : {sample.most_groups, sample.least_share}) out.Put(number);
}

Sample GetSample(Reader& in) {
  Sample sample{.groups = GetRows(in),
                .tallies = GetList(in, [&] { return GetDoubles<Tally>(in); }),
                .reaches = GetList(in, [&] { return GetDoubles<Reach>(in); }),
                .shuffles = GetList(in, [&] { return in.Get<uint64_t>(); }),
                .is_complete = in.GetVarint() != 0,
                .most_groups = in.Get<double>(),
                .least_share = in.Get<double>()};
  Reader::Check(sample.tallies.size() == sample.groups.count * sample.reaches.size(),
                "its tallies do not fit its groups");
  return sample;
}

uint64_t GetBelow(Reader& in, uint64_t limit) {
  const uint64_t number = in.GetVarint();
  Reader::Check(number < limit, "a number is out of range");
  return number;
}

template <typename Read>
auto Decode(std::span<const uint8_t> bytes, uint8_t kind, const Read& read) try {
  Reader in(bytes);
  Reader::Check(static_cast<uint8_t>(in.kind()) == kind, "it is of another kind");
  auto message = read(in);
  Reader::Check(in.remaining() == 0, "bytes follow its fields");
  return message;
} catch (const Error&) {
  throw Error(
      fmt::format("cannot read a shard's {}: its bytes are damaged, or something else. Pass them "
                  "on unchanged, and run the same version of Circa everywhere",
                  kind == kStateKind ? "state" : "request"));
}

}  // namespace

void Rows::Append(const Rows& other) {
  for (size_t i = 0; i < other.columns.size(); ++i) {
    if (i == columns.size()) columns.emplace_back(other.columns[i].type, 0);
    columns[i].Append(other.columns[i]);
  }
  count += other.count;
}

ShardMessage Encode(const Question& question) {
  const ShardedQueryOptions& options = question.options;
  Writer out(synopses::Kind{kQuestionKind}, 0);
  out.PutText(question.sql);
  out.PutVarint(options.shards);
  PutList(out, options.sharded_tables, [&](const std::string& name) { out.PutText(name); });
  out.Put(options.seed);
  PutValues(out, options.parameters);
  out.PutText(options.time_zone);
  out.Put(options.round_seconds);
  out.PutVarint(question.shard);
  out.PutVarint(question.round);
  PutValues(out, question.subqueries);
  out.PutVarint(static_cast<uint64_t>(question.step));
  out.PutVarint(question.rung);
  out.PutVarint(question.sweeps ? 1 : 0);
  return std::move(out).Finish();
}

Question DecodeQuestion(std::span<const uint8_t> bytes) {
  return Decode(bytes, kQuestionKind, [](Reader& in) {
    return Question{
        .sql = std::string(in.GetText()),
        .options = {.shards = in.GetVarint(),
                    .sharded_tables = GetList(in, [&] { return std::string(in.GetText()); }),
                    .seed = in.Get<uint64_t>(),
                    .parameters = GetValues(in),
                    .time_zone = std::string(in.GetText()),
                    .round_seconds = in.Get<double>()},
        .shard = in.GetVarint(),
        .round = in.GetVarint(),
        .subqueries = GetValues(in),
        .step = static_cast<Step>(GetBelow(in, static_cast<uint64_t>(Step::kNothing) + 1)),
        .rung = GetBelow(in, kRungs),
        .sweeps = in.GetVarint() != 0};
  });
}

ShardMessage Encode(const State& state) {
  Writer out(synopses::Kind{kStateKind}, 0);
  out.PutVarint(state.shard);
  out.PutVarint(state.round);
  out.Put(state.request);
  PutList(out, state.tables, [&](const Snapshot& table) {
    out.PutText(table.name);
    PutList(out, table.fields, [&](const Field& field) {
      out.PutText(field.name);
      out.PutType(field.type);
    });
    for (const uint64_t number : {table.rows, table.contents}) out.Put(number);
  });
  const QueryInfo& info = state.info;
  out.PutText(info.stopped_by);
  out.Put(info.threads);
  for (const uint64_t number : {info.rows_read, info.rows_total, info.bytes_read}) out.Put(number);
  out.Put(info.joules);
  PutList(out, state.parts, [&](const Rows& rows) { PutRows(out, rows); });
  for (const bool flag : {state.has_rest, state.sample.has_value()}) out.PutVarint(flag ? 1 : 0);
  if (state.sample) PutSample(out, *state.sample);
  PutDoubles(out, state.seconds);
  return std::move(out).Finish();
}

State DecodeState(std::span<const uint8_t> bytes) {
  return Decode(bytes, kStateKind, [](Reader& in) {
    const auto field = [&] { return Field{std::string(in.GetText()), in.GetType()}; };
    const auto table = [&] {
      return Snapshot{std::string(in.GetText()), GetList(in, field), in.Get<uint64_t>(),
                      in.Get<uint64_t>()};
    };
    return State{.shard = in.GetVarint(),
                 .round = in.GetVarint(),
                 .request = in.Get<uint64_t>(),
                 .tables = GetList(in, table),
                 .info = {.stopped_by = std::string(in.GetText()),
                          .threads = in.Get<int>(),
                          .rows_read = in.Get<uint64_t>(),
                          .rows_total = in.Get<uint64_t>(),
                          .bytes_read = in.Get<uint64_t>(),
                          .joules = in.Get<double>()},
                 .parts = GetList(in, [&] { return GetRows(in); }),
                 .has_rest = in.GetVarint() != 0,
                 .sample = in.GetVarint() != 0 ? std::optional(GetSample(in)) : std::nullopt,
                 .seconds = GetDoubles<Seconds>(in)};
  });
}

}  // namespace circa::shards
