#include "runtime/seek/seeker.h"

#include <algorithm>
#include <map>

#include "base/paced.h"
#include "expression/evaluate.h"
#include "expression/rewrite.h"
#include "planner/query_rewrite.h"
#include "runtime/join/join_order.h"
#include "runtime/seek/equalities.h"
#include "runtime/seek/seek_work.h"
#include "runtime/workers.h"
#include "storage/table_builder.h"

namespace circa {
namespace {

size_t PlaceOf(std::span<const int> columns, int column) {
  return std::ranges::lower_bound(columns, column) - columns.begin();
}

// `rows` ascend.
void SortAsLoaded(const Table& table, std::vector<RowId>& rows) {
  std::vector<std::pair<RowId, RowId>> ranked;
  std::vector<uint32_t> places;
  for (size_t begin = 0; begin < rows.size(); begin += places.size()) {
    const uint32_t number = rows[begin].segment;
    places.clear();
    for (size_t i = begin;
         i < std::min(rows.size(), begin + kTileRows) && rows[i].segment == number; ++i)
      places.push_back(rows[i].position);
    Spend(places.size());
    const Segment& segment = *table.segments[number];
    segment.ToInputOrder(places);
    for (size_t i = 0; i < places.size(); ++i)
      PacedPush(ranked, {{number - (segment.is_head ? 1 : 0), places[i]}, rows[begin + i]});
  }
  std::ranges::sort(ranked, Paced(std::less<>()));
  PacedFor(rows.size(), [&](size_t i) { rows[i] = ranked[i].second; });
}

}  // namespace

std::vector<std::vector<int>> ColumnsRead(BoundQuery query) {
  std::vector<ExpressionPtr> read;
  VisitRowExpressions(query, [&](ExpressionPtr& expression) { read.push_back(expression); });
  std::vector<std::vector<int>> columns(query.relations.size());
  for (const int input : InputsOfAll(std::move(read))) {
    const size_t i = RelationOf(query, input);
    if (input < query.relations[i].mark()) columns[i].push_back(input - query.relations[i].first);
  }
  return columns;
}

Seeker::Seeker(const BoundQuery& query, const BoundedPlan& plan,
               const std::vector<std::vector<int>>& columns, Workers& workers)
    : query_(query), plan_(plan), columns_(columns), workers_(workers), found_(columns.size()) {}

void Seeker::OnThreads(size_t rows, const std::function<void()>& work) {
  constexpr size_t kRowsForThreads = 2048;
  const int threads = rows < kRowsForThreads ? 1 : workers_.count();
  threads_ = std::max(threads_, threads);
  workers_.Run(threads, work);
}

// More than `limit` are not told apart.
size_t Seeker::CountKeys(const IndexProbe& probe, size_t limit) const {
  std::vector<bool> is_counted(found_.size());
  double keys = 1;
  for (const KeyPart& part : probe.parts) {
    if (part.constants != nullptr) {
      keys *= static_cast<double>(part.constants->size);
    } else if (const size_t source = RelationOf(query_, part.input); !is_counted[source]) {
      keys *= static_cast<double>(found_[source].rows);
      is_counted[source] = true;
    }
  }
  return static_cast<size_t>(std::min(keys, static_cast<double>(limit + 1)));
}

// A key's number has a digit for each list of constants, and one for each relation.
std::vector<Vector> Seeker::KeysFor(const IndexProbe& probe, size_t count) const {
  std::vector<Vector> keys;
  std::map<size_t, size_t> strides;  // by relation
  size_t next_stride = 1;
  auto picks = PacedZeros<uint32_t>(count);
  for (const KeyPart& part : probe.parts) {
    const Vector* values = part.constants.get();
    size_t stride = next_stride;
    if (values == nullptr) {
      const size_t source = RelationOf(query_, part.input);
      values =
          &found_[source]
               .columns[PlaceOf(columns_[source], part.input - query_.relations[source].first)];
      stride = strides.try_emplace(source, next_stride).first->second;
    }
    if (stride == next_stride) next_stride *= values->size;
    PacedFor(count,
             [&](size_t key) { picks[key] = static_cast<uint32_t>(key / stride % values->size); });
    const Type type = probe.index->table().fields[probe.index->columns()[keys.size()]].type;
    keys.push_back(AsKeys(*values, type).Take(picks));
  }
  return keys;
}

bool Seeker::Locate(const std::function<bool()>& may_go_on) {
  for (const RelationAccess& access : plan_.accesses) {
    const Table& table = *query_.relations[access.relation].table;
    Found& found = found_[access.relation];
    found.is_whole = access.probes.empty();
    for (const IndexProbe& probe : access.probes) {
      // With more keys than rows the bound is the whole table, which is quicker to read.
      const size_t most_keys = std::clamp<size_t>(table.rows, 1 << 16, UINT32_MAX);
      const size_t keys = CountKeys(probe, most_keys);
      found.is_whole = keys > most_keys;
      if (found.is_whole) break;
      work_.Add(ProbeWork(static_cast<double>(keys)));
      if (!may_go_on()) return false;
      spent_.Add(ProbeWork(static_cast<double>(keys)));
      auto& matches = found.matches.emplace_back(probe.index->Find(KeysFor(probe, keys)));
      const auto place = [](const SeekIndex::Match& match) {
        return std::pair(match.layer, match.first_place);
      };
      std::ranges::sort(matches, {}, Paced(place));
      matches.erase(std::ranges::unique(matches, {}, place).begin(), matches.end());
      PacedForEach(matches, [&](const SeekIndex::Match& match) { found.rows += match.rows; });
    }
    // A row that several probes find counts for each.
    found.rows = found.is_whole ? table.rows : std::min<uint64_t>(found.rows, table.rows);
    const auto rows = static_cast<double>(found.rows);
    rows_ += rows;
    const Work fetching = FetchWork(table, columns_[access.relation], rows);
    fetching_.Add(fetching);
    work_.Add(fetching).Add(RebuildWork(columns_[access.relation].size(), rows));
    if (!may_go_on()) return false;
    if (!access.feeds) continue;
    OnThreads(found.rows, [&] { Fetch(access); });
    Screen(access);
  }
  return true;
}

// In an order that does not depend on the layers.
std::vector<RowId> Seeker::RowsOf(const RelationAccess& access) const {
  const Table& table = *query_.relations[access.relation].table;
  const Found& found = found_[access.relation];
  std::vector<RowId> rows;
  rows.reserve(found.rows);
  for (uint32_t segment = 0; segment < table.segments.size() && found.is_whole; ++segment)
    PacedFor(table.segments[segment]->rows,
             [&](uint32_t position) { rows.push_back({segment, position}); });
  for (size_t i = 0; i < found.matches.size() && !found.is_whole; ++i) {
    for (const SeekIndex::Match& match : found.matches[i]) {
      const IndexLayer& layer = access.probes[i].index->layers()[match.layer];
      PacedFor(match.rows,
               [&](uint32_t row) { rows.push_back(layer.RowAt(match.first_place + row)); });
    }
  }
  if (!std::ranges::is_sorted(rows)) std::ranges::sort(rows, Paced(std::less<>()));
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  if (!query_.is_aggregation) SortAsLoaded(table, rows);
  return rows;
}

void Seeker::Fetch(const RelationAccess& access) {
  const Table& table = *query_.relations[access.relation].table;
  const std::vector<int>& columns = columns_[access.relation];
  const std::vector<RowId> rows = RowsOf(access);
  FetchedRows fetched = access.probes.empty()
                            ? RowReader(table).Fetch(columns, rows)
                            : access.probes[0].index->reader().Fetch(columns, rows);
  found_[access.relation].rows = rows.size();
  found_[access.relation].columns = std::move(fetched.columns);
  bytes_read_ += fetched.bytes;
  spent_.Add(FetchWork(table, columns, static_cast<double>(rows.size())));
}

// Rows that fail the relation's own conditions lead to no others.
void Seeker::Screen(const RelationAccess& access) {
  if (access.filter == nullptr) return;
  Found& found = found_[access.relation];
  std::vector<const Vector*> inputs(query_.relations[access.relation].fields.size());
  for (size_t i = 0; i < found.columns.size(); ++i)
    inputs[columns_[access.relation][i]] = &found.columns[i];
  std::vector<uint32_t> passed;
  try {
    passed = RowsWhere(Evaluate(*access.filter, inputs, found.rows));
  } catch (const Error&) {
    return;  // the query itself may never reach the row on which they fail
  }
  if (std::exchange(found.rows, passed.size()) == passed.size()) return;
  for (Vector& column : found.columns) column = column.Take(passed);
}

BoundQuery Seeker::Shrink() {
  BoundQuery small = query_;
  std::vector<bool> is_replaced(found_.size());
  for (const RelationAccess& access : plan_.accesses) {
    Found& found = found_[access.relation];
    if (found.is_whole && !access.feeds) continue;
    is_replaced[access.relation] = true;
    Relation& relation = small.relations[access.relation];
    OnThreads(found.rows, [&] {
      if (!access.feeds) Fetch(access);
      std::vector<Field> fields;
      std::vector<const Vector*> columns;
      for (const int column : columns_[access.relation]) {
        columns.push_back(&found.columns[fields.size()]);
        fields.push_back(relation.fields[column]);
      }
      relation.table = TableOf(std::move(fields), columns, found.rows);
    });
    relation.fields = relation.table->fields;
  }
  int next = 0;
  for (Relation& relation : small.relations) {
    relation.first = next;
    next = relation.mark() + 1;
  }
  VisitRowExpressions(small, [&](ExpressionPtr& expression) {
    expression = ReplaceInputs(expression, [&](const ExpressionPtr& input) {
      const size_t i = RelationOf(query_, input->index);
      if (input->index == query_.relations[i].mark()) return MarkInput(small.relations[i]);
      const int column = input->index - query_.relations[i].first;
      const int place = is_replaced[i] ? static_cast<int>(PlaceOf(columns_[i], column)) : column;
      return MakeInput(small.relations[i].first + place, input->type);
    });
  });
  spent_ = work_;
  return small;
}

}  // namespace circa
