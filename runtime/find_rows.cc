#include "runtime/find_rows.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "base/paced.h"
#include "base/parallel_copy.h"
#include "circa/error.h"
#include "kernels/reduce.h"
#include "runtime/input_order.h"
#include "runtime/scan/stripes.h"
#include "runtime/scan/tally.h"

namespace circa {
namespace {

constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();

// Adds the parts in order, with one allocation for each vector.
void AppendAll(std::vector<Found>& parts, Found& found) {
  size_t rows = found.rows.size();
  for (const Found& part : parts) rows += part.rows.size();
  for (Found& part : parts) {
    if (found.rows.empty()) {
      part.rows_read += found.rows_read;
      found = std::move(part);
      continue;
    }
    PacedReserve(found.rows, rows);
    for (Vector& key : found.keys)
      VisitPhysical(key.type, [&]<typename T>(T) { PacedReserve(key.values<T>(), rows); });
    found.Append(std::exchange(part, {}));
  }
}

}  // namespace

void Found::Append(const Found& other) {
  if (rows.size() + other.rows.size() > std::numeric_limits<uint32_t>::max()) {
    throw Error("the result has more than 2^32 rows. Add a filter or a LIMIT");
  }
  AppendInParallel(rows, other.rows);
  for (size_t i = 0; i < other.keys.size(); ++i) {
    i < keys.size() ? keys[i].Append(other.keys[i]) : keys.push_back(other.keys[i]);
  }
  rows_read += other.rows_read;
}

void Found::KeepLeading(std::span<const OrderKey> order, uint64_t limit) {
  if (rows.empty()) return;
  const std::vector<uint32_t> leading = RowsInOrder(order, keys, rows.size(), limit);
  Buffer<RowId> kept;
  GrowInParallel(kept, leading.size());
  ParallelRuns<RowId>(leading.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) kept[i] = rows[leading[i]];
  });
  rows = std::move(kept);
  if (limit == kNoLimit) keys.clear();
  for (Vector& key : keys) {
    key = key.Take(leading);
    key.OwnTexts();
  }
}

namespace {

// Calls `visit(tile, batch, rows)` for each tile of the pieces in which a row passes. Before the
// filter, `screen(tile, rows)` may remove rows, and returns how many are left.
template <typename Screen, typename Visit>
void ForPassingRows(const SelectionPlan& plan, std::span<const Piece> pieces, Found& found,
                    const Screen& screen, const Visit& visit) {
  Tile tile(plan.program.table());
  Tally tally(plan.program.table(), tile, plan.columns);
  Batch batch(plan.program, tile);
  for (const Piece& piece : pieces) {
    tile.ForEach(piece, [&] {
      tally.Enter(tile.rows());
      Mask rows;
      rows.Fill(tile.rows());
      const size_t count = plan.filter.Apply(tile, batch, rows, screen(tile, rows));
      tally.Count(tile.rows(), count);
      if (count > 0) visit(tile, batch, RowChoice{&rows, count});
    });
  }
  found.rows_read += tally.cost().rows;
}

RowId IdOf(const Tile& tile, size_t row) {
  return {static_cast<uint32_t>(tile.segment()), static_cast<uint32_t>(tile.first_row() + row)};
}

// The places in `values` of the rows that may come before row `last` of `leading`, a first key.
[[gnu::flatten]] std::vector<uint32_t> Contenders(const Vector& values, const OrderKey& key,
                                                  bool ties_lose, const Vector& leading,
                                                  size_t last) {
  std::vector<uint32_t> places;
  VisitPhysical(values.type, [&]<typename T>(T) {
    const T* items = values.values<T>().data();
    const T bar = leading.values<T>()[last];
    const bool bar_is_null = leading.IsNull(last);
    if constexpr (sizeof(T) == sizeof(uint64_t)) {
      if (!bar_is_null && (values.valid.empty() || !key.nulls_first)) {
        Mask all;
        all.Fill(values.size);
        const uint64_t flip = key.descending ? 0 : ~uint64_t{0};
        const uint64_t best = LargestSelected(items, all, values.size, flip);
        const uint64_t needed = OrderedBits(bar) ^ flip;
        // The zeros tie, and their bits are 1 apart.
        if (ties_lose ? best <= needed : best < needed && needed - best > 1) return;
      }
    }
    if (!bar_is_null && values.valid.empty()) {
      const auto keep = [&, size = values.size](const auto& contends) {
        for (uint32_t row = 0; row < size; ++row) {
          if (contends(items[row])) [[unlikely]]
            places.push_back(row);
        }
      };
      // SqlLess takes a second branch for a real. One comparison rules out most of them.
      constexpr bool kIsReal = std::is_floating_point_v<T>;
      if (key.descending) {
        return keep([=](T item) {
          return !(kIsReal && item < bar) && (ties_lose ? SqlLess(bar, item) : !SqlLess(item, bar));
        });
      }
      return keep([=](T item) {
        return !(kIsReal && bar < item) && (ties_lose ? SqlLess(item, bar) : !SqlLess(bar, item));
      });
    }
    for (uint32_t row = 0; row < values.size; ++row) {
      const bool is_null = values.IsNull(row);
      bool before = is_null != bar_is_null && is_null == key.nulls_first;
      bool after = is_null != bar_is_null && !before;
      if (!is_null && !bar_is_null) {
        before = SqlLess(items[row], bar);
        after = SqlLess(bar, items[row]);
        if (key.descending) std::swap(before, after);
      }
      if (ties_lose ? before : !after) places.push_back(row);
    }
  });
  return places;
}

// The same on the planes of a plain column, where its top ones decide most rows. It may keep ties.
size_t KeepContenders(Tile& tile, int column, const OrderKey& key, const Vector& leading,
                      size_t last, Mask& rows) {
  const uint64_t bar =
      IsReal(leading.type) ? OrderedBits(leading.reals[last]) : OrderedBits(leading.integers[last]);
  const bool has_nulls = tile.chunk(column).null_count > 0;
  Mask values = rows;
  if (has_nulls) CombineMasks(MaskOp::kAnd, rows, tile.ValidRows(column), tile.blocks(), values);
  // The zeros tie, and their bits are 1 apart.
  const uint64_t flip = key.descending ? 0 : ~uint64_t{0};
  if ((bar ^ flip) < 2) return tile.rows();
  Mask ahead;
  tile.SelectBeyond(column, ((bar ^ flip) - 2) ^ flip, key.descending, values, ahead);
  CombineMasks(MaskOp::kAndNot, rows, key.nulls_first ? values : rows, tile.blocks(), rows);
  return CombineMasks(MaskOp::kOr, rows, ahead, tile.blocks(), rows);
}

// Under a LIMIT it keeps few rows: once it has enough, the last of them is the one to beat.
Found FindLeading(const SelectionPlan& plan, std::span<const Piece> pieces, uint64_t limit) {
  const std::vector<OrderKey>& order = plan.query.order;
  Found found;
  bool has_bar = false;
  const bool is_searchable = plan.program.IsSearchable(plan.order_nodes[0]);
  const auto screen = [&](Tile& tile, Mask& rows) {
    if (!has_bar || !is_searchable || found.keys[0].IsNull(limit - 1)) return tile.rows();
    return KeepContenders(tile, plan.program[plan.order_nodes[0]].column, order[0], found.keys[0],
                          limit - 1, rows);
  };
  ForPassingRows(plan, pieces, found, screen, [&](Tile& tile, Batch& batch, RowChoice rows) {
    batch.Choose(*rows.mask, rows.count, true);
    std::vector<uint32_t> places;
    if (has_bar) {
      places = Contenders(batch.Values(plan.order_nodes[0]), order[0], order.size() == 1,
                          found.keys[0], limit - 1);
      if (places.empty()) return;
    }
    Found added;
    std::array<uint16_t, kTileRows> chosen;
    uint16_t* next = chosen.data();
    ForChosenRows(rows, [&](size_t row) { *next++ = row; });
    added.rows.resize(has_bar ? places.size() : rows.count);
    for (size_t i = 0; i < added.rows.size(); ++i)
      added.rows[i] = IdOf(tile, chosen[has_bar ? places[i] : i]);
    for (const int node : plan.order_nodes) {
      added.keys.push_back(has_bar ? batch.Values(node).Take(places) : batch.Values(node));
      added.keys.back().OwnTexts();
    }
    found.Append(added);
    if (found.rows.size() / 2 < limit) return;
    found.KeepLeading(order, limit);
    has_bar = true;
  });
  return found;
}

// `found` has the leading ones of the rows that are stored before the pieces.
Found FindInOrder(const SelectionPlan& plan, std::span<const Piece> pieces, uint64_t limit,
                  Found found) {
  uint64_t rows = 0;
  for (const Piece& piece : pieces) rows += RowsIn(plan.program.table(), piece);
  // Ties go to the row that is stored first, so the result does not depend on the stripes.
  const size_t threads = tbb::this_task_arena::max_concurrency();
  const auto stripes = CutIntoStripes(
      pieces, std::min(plan.program.StripesFor(rows), threads == 1 ? 1 : 2 * threads));
  std::vector<Found> parts(stripes.size());
  ForEachStripe(plan.program.table(), stripes,
                [&](size_t i) { parts[i] = FindLeading(plan, stripes[i], limit); });
  AppendAll(parts, found);
  found.KeepLeading(plan.query.order, limit);
  return found;
}

bool IsHeadOf(const SelectionPlan& plan, const Piece& piece, const Piece& body) {
  return piece.segment == body.segment + 1 && plan.program.table().segments[piece.segment]->is_head;
}

// The rows of a body and of its head, or of either, as they were loaded.
Found FindInRun(const SelectionPlan& plan, std::span<const Piece> pieces, uint64_t limit) {
  Found found;
  std::vector<ChosenRows> chosen;
  for (const Piece& piece : pieces) {
    ChosenRows& own = chosen.emplace_back(plan.program.table(), piece.segment);
    const auto all = [](Tile& tile, Mask& /*rows*/) { return tile.rows(); };
    ForPassingRows(plan, {&piece, 1}, found, all,
                   [&](Tile& tile, Batch& /*batch*/, RowChoice rows) { own.Add(tile, rows); });
  }
  found.rows = InInputOrder(chosen, limit);
  return found;
}

Found FindAsLoaded(const SelectionPlan& plan, std::span<const Piece> pieces, uint64_t limit) {
  std::vector<std::span<const Piece>> runs;
  for (size_t i = 0; i < pieces.size(); i += runs.back().size())
    runs.push_back(pieces.subspan(
        i, i + 1 < pieces.size() && IsHeadOf(plan, pieces[i + 1], pieces[i]) ? 2 : 1));
  Found found;
  // Ever more runs at a time, since the first few often fill a LIMIT.
  for (size_t done = 0; done < runs.size() && found.rows.size() < limit;) {
    const size_t wave = plan.query.limit ? std::max<size_t>(done, 1) : runs.size();
    std::vector<Found> parts(std::min(wave, runs.size() - done));
    const auto reads = [&](size_t i) {
      return plan.program.table().segments[runs[done + i][0].segment].get();
    };
    ForEachInParallel(parts.size(), reads,
                      [&](size_t i) { parts[i] = FindInRun(plan, runs[done + i], limit); });
    AppendAll(parts, found);
    done += parts.size();
  }
  found.rows.resize(std::min<uint64_t>(found.rows.size(), limit));
  return found;
}

}  // namespace

Buffer<RowId> RowFinder::Find(double reach, QueryInfo& info) {
  const BoundQuery& query = plan_.query;
  if (query.limit == 0) return {};
  const uint64_t limit = RowsReached(query.offset, query.limit);
  std::vector<Piece> pieces;
  std::optional<size_t> first_unfinished;  // the body of the first run that is out of reach
  uint64_t done = leading_.rows_read;
  for (Piece piece : plan_.scanned) {
    const Segment& segment = *plan_.program.table().segments[piece.segment];
    if (segment.rows > reach) {
      piece.blocks = static_cast<size_t>(reach) / kBlockRows;
      first_unfinished = piece.segment - (segment.is_head ? 1 : 0);
    }
    piece.first = std::min(BlocksFor(done), piece.blocks);
    piece.blocks -= piece.first;
    if (piece.blocks > 0) pieces.push_back(piece);
    if (first_unfinished) break;
    reach -= segment.rows;
    done -= std::min<uint64_t>(done, segment.rows);
  }
  Found found = query.order.empty() ? FindAsLoaded(plan_, pieces, limit)
                                    : FindInOrder(plan_, pieces, limit, std::move(leading_));
  if (first_unfinished && limit != kNoLimit && !query.order.empty()) {
    leading_ = found;
  } else {
    leading_ = {};
  }
  info.rows_read = found.rows_read;
  info.all_groups = !first_unfinished || (query.order.empty() && found.rows.size() == limit &&
                                          found.rows.back().segment < *first_unfinished);
  for (const Piece& piece : info.all_groups ? std::span<const Piece>() : plan_.scanned)
    info.unlisted_group_rows += RowsIn(plan_.program.table(), piece);
  if (!info.all_groups) info.unlisted_group_rows -= found.rows_read;
  const auto skipped = static_cast<ptrdiff_t>(std::min<uint64_t>(query.offset, found.rows.size()));
  found.rows.erase(found.rows.begin(), found.rows.begin() + skipped);
  return std::move(found.rows);
}

}  // namespace circa
