// Merges what the workers of a round have drawn, and turns that into bytes.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "circa/estimator.h"
#include "runtime/estimator/total.h"
#include "synopses/bytes.h"

namespace circa::estimator {
namespace {

// It shares the frame of the synopses, far from their own kinds and after those of shards.
constexpr uint8_t kFrameKind = 130;
constexpr uint64_t kMostCells = uint64_t{1} << 24;

}  // namespace

void RoundState::Cell::Merge(const Cell& other) {
  if (other.count == 0) return;
  const double gap = other.mean() - mean();
  scatter += other.scatter + gap * (count * other.count / (count + other.count)) * gap;
  count += other.count;
  sum += other.sum;
  least = std::min(least, other.least);
  greatest = std::max(greatest, other.greatest);
}

RoundState::RoundState(uint64_t query, uint32_t round, int32_t groups,
                       std::vector<Measure> measures)
    : query_(query), round_(round), groups_(groups), measures_(std::move(measures)) {
  if (groups < 1 || measures_.empty() || cell_count() > kMostCells) {
    throw Error(
        fmt::format("cannot estimate {} measures of {} groups. Declare at least one of each, and "
                    "at most {} values in all",
                    measures_.size(), groups, kMostCells));
  }
  if (std::ranges::max(measures_) > Measure::kMean)
    throw Error("cannot estimate a measure of an unknown kind. Use a count, a sum or a mean");
}

void RoundState::RequireLike(const RoundState& other) const {
  if (other.query_ != query_ || other.groups_ != groups_ || other.measures_ != measures_)
    throw Error(
        "cannot take a state of another query or design. Start it from this one's NewState");
  if (other.round_ != round_) {
    throw Error(
        fmt::format("cannot take a state of round {} in round {}. Make new states for each round",
                    other.round_, round_));
  }
}

void RoundState::RequireNew(size_t stratum, uint64_t first, uint64_t end) const {
  const auto part = parts_.find(stratum);
  if (part == parts_.end()) return;
  const auto after = part->second.runs.lower_bound(end);
  if (after == part->second.runs.begin() || std::prev(after)->second <= first) return;
  throw Error(
      fmt::format("cannot take row {} of stratum {} twice. Merge each state once, and give each "
                  "batch the place of its first row",
                  std::max(first, std::prev(after)->first), stratum));
}

void RoundState::AddCells(Place place, uint64_t rows, std::vector<Cell> cells) {
  if (rows == 0) return;
  if (rows > kMostRows || place.first > kMostRows - rows)
    throw Error(fmt::format(
        "cannot add {} rows from row {} on: no stratum has over 2^53. Check their place", rows,
        place.first));
  RequireNew(place.stratum, place.first, place.first + rows);
  MergePart(place.stratum, {{{place.first, place.first + rows}}, std::move(cells)});
}

void RoundState::MergePart(size_t stratum, const Part& part) {
  Part& own = parts_[stratum];
  own.cells.resize(cell_count());
  for (size_t i = 0; i < own.cells.size(); ++i) own.cells[i].Merge(part.cells[i]);
  for (const auto& [first, last] : part.runs) {
    const auto next = own.runs.extract(last);
    const uint64_t end = next ? next.mapped() : last;
    const auto after = own.runs.lower_bound(first);
    const bool continues = after != own.runs.begin() && std::prev(after)->second == first;
    own.runs[continues ? std::prev(after)->first : first] = end;
  }
}

void RoundState::Merge(const RoundState& other) {
  RequireLike(other);
  for (const auto& [stratum, part] : other.parts_) {
    for (const auto& [first, end] : part.runs) RequireNew(stratum, first, end);
  }
  for (const auto& [stratum, part] : other.parts_) MergePart(stratum, part);
}

std::vector<uint8_t> RoundState::Serialize() const {
  // Every field has a fixed width, so the frame's count of rows stays unused.
  synopses::Writer out(synopses::Kind{kFrameKind}, 0);
  out.Put(query_);
  out.Put(round_);
  out.Put(groups_);
  out.Put<uint64_t>(measures_.size());
  for (const Measure measure : measures_) out.Put(static_cast<uint8_t>(measure));
  out.Put<uint64_t>(parts_.size());
  for (const auto& [stratum, part] : parts_) {
    out.Put<uint64_t>(stratum);
    out.Put<uint64_t>(part.runs.size());
    for (const auto& [first, end] : part.runs) {
      out.Put(first);
      out.Put(end);
    }
    for (const Cell& cell : part.cells) {
      for (const double field : {cell.count, cell.sum, cell.scatter, cell.least, cell.greatest})
        out.Put(field);
    }
  }
  return std::move(out).Finish();
}

RoundState RoundState::Deserialize(std::span<const uint8_t> bytes) try {
  using synopses::Reader;
  Reader in(bytes);
  if (in.kind() != synopses::Kind{kFrameKind})
    throw Error("the bytes hold a synopsis. Pass what serialising a round state gave");
  const auto query = in.Get<uint64_t>();
  const auto round = in.Get<uint32_t>();
  const auto groups = in.Get<int32_t>();
  std::vector<Measure> measures;
  for (const uint8_t measure : in.Take(in.Get<uint64_t>())) measures.push_back(Measure{measure});
  RoundState state(query, round, groups, std::move(measures));
  for (auto parts = in.Get<uint64_t>(); parts > 0; --parts) {
    const auto stratum = in.Get<uint64_t>();
    Reader::Check(!state.parts_.contains(stratum), "it lists a stratum twice");
    Part& part = state.parts_[stratum];
    uint64_t rows = 0;
    for (auto runs = in.Get<uint64_t>(); runs > 0; --runs) {
      const auto first = in.Get<uint64_t>();
      const auto end = in.Get<uint64_t>();
      const bool follows = part.runs.empty() || part.runs.rbegin()->second < first;
      Reader::Check(follows && first < end && end <= kMostRows, "its rows are out of order");
      part.runs[first] = end;
      rows += end - first;
    }
    Reader::Check(rows > 0, "it lists a stratum without rows");
    part.cells.resize(in.Expect(state.cell_count(), sizeof(Cell)));
    for (Cell& cell : part.cells) {
      for (double* field : {&cell.count, &cell.sum, &cell.scatter, &cell.least, &cell.greatest})
        *field = in.Get<double>();
      Reader::Check(
          cell.count >= 0 && cell.count <= static_cast<double>(rows) && !(cell.scatter < 0),
          "a count or a spread is impossible");
    }
  }
  Reader::Check(in.remaining() == 0, "more follows its last field");
  return state;
} catch (const Error& error) {
  // The frame's messages name a synopsis as the thing that was read.
  std::string_view reason = error.what();
  if (reason.starts_with("cannot read")) reason.remove_prefix(reason.find(": ") + 2);
  throw Error(fmt::format("cannot read the round state: {}", reason));
}

}  // namespace circa::estimator
