#include "runtime/shard/messages.h"

#include <fmt/core.h>

#include "synopses/bytes.h"

namespace circa::shards {
namespace {

using synopses::Reader;
using synopses::Writer;

// No synopsis has these kinds. A change to a message's fields takes a new number.
constexpr uint8_t kQuestionKind = 128;
constexpr uint8_t kStateKind = 129;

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

Guarantee GetGuarantee(Reader& in) {
  const auto guarantee = static_cast<Guarantee>(in.Get<uint8_t>());
  Reader::Check(guarantee <= Guarantee::kAsymptotic, "it names no guarantee");
  return guarantee;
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

ShardMessage Encode(const Question& question) {
  const ShardedQueryOptions& options = question.options;
  Writer out(synopses::Kind{kQuestionKind}, 0);
  out.PutText(question.sql);
  out.PutVarint(options.shards);
  PutList(out, options.sharded_tables, [&](const std::string& name) { out.PutText(name); });
  out.Put(options.seed);
  PutList(out, options.parameters,
          [&](const Value& value) { PutColumn(out, Vector::Repeat(value, 1)); });
  out.PutText(options.time_zone);
  out.PutVarint(question.shard);
  out.PutVarint(question.round);
  return std::move(out).Finish();
}

Question DecodeQuestion(std::span<const uint8_t> bytes) {
  return Decode(bytes, kQuestionKind, [](Reader& in) {
    return Question{
        .sql = std::string(in.GetText()),
        .options = {.shards = in.GetVarint(),
                    .sharded_tables = GetList(in, [&] { return std::string(in.GetText()); }),
                    .seed = in.Get<uint64_t>(),
                    .parameters = GetList(in, [&] { return GetColumn(in, 1).At(0); }),
                    .time_zone = std::string(in.GetText())},
        .shard = in.GetVarint(),
        .round = in.GetVarint()};
  });
}

ShardMessage Encode(const State& state) {
  Writer out(synopses::Kind{kStateKind}, state.rows);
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
  out.Put(static_cast<uint8_t>(info.guarantee));
  for (const bool flag : {info.budget_met, info.all_groups}) out.PutVarint(flag ? 1 : 0);
  out.Put(info.threads);
  for (const uint64_t number : {info.rows_read, info.rows_total, info.bytes_read}) out.Put(number);
  out.Put(info.joules);
  PutList(out, state.columns, [&](const Vector& column) { PutColumn(out, column); });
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
                 .info = {.guarantee = GetGuarantee(in),
                          .budget_met = in.GetVarint() != 0,
                          .all_groups = in.GetVarint() != 0,
                          .threads = in.Get<int>(),
                          .rows_read = in.Get<uint64_t>(),
                          .rows_total = in.Get<uint64_t>(),
                          .bytes_read = in.Get<uint64_t>(),
                          .joules = in.Get<double>()},
                 .rows = in.rows(),
                 .columns = GetList(in, [&] { return GetColumn(in, in.rows()); })};
  });
}

}  // namespace circa::shards
