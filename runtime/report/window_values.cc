#include "runtime/report/window_values.h"

#include <algorithm>

#include "expression/build.h"
#include "runtime/answer.h"
#include "runtime/report/stretch_values.h"

namespace circa::reports {
namespace {

Vector Ranks(const Window& window, const Ordering& ordering) {
  Vector ranks(window.type, ordering.rows().size());
  int64_t dense = 0;
  ForEachSeat(window, ordering, [&](const Seat& seat) {
    if (seat.position == seat.partition.begin) dense = 0;
    if (seat.position == seat.peers.begin) ++dense;
    ranks.integers[ordering.rows()[seat.position]] =
        window.kind == WindowKind::kDenseRank ? dense : seat.peers.begin - seat.partition.begin + 1;
  });
  return ranks;
}

Vector EndsOfFrames(const Window& window, const Ordering& ordering, const Vector& arguments,
                    Vector fallbacks) {
  Vector values(window.type, arguments.size);
  values.owners = std::move(fallbacks.owners);
  values.owners.insert(values.owners.end(), arguments.owners.begin(), arguments.owners.end());
  const std::vector<uint32_t>& rows = ordering.rows();
  ForEachSeat(window, ordering, [&](const Seat& seat) {
    const Stretch frame = FrameAt(window.frame, seat);
    const uint32_t row = rows[seat.position];
    if (frame.empty()) return CopyRow(fallbacks, row, values, row);
    const uint32_t end = window.kind == WindowKind::kFirstValue ? frame.begin : frame.end - 1;
    CopyRow(arguments, rows[end], values, row);
  });
  return values;
}

Vector AggregatesOver(const Window& window, const Vector& values, Stretches frames) {
  switch (window.function) {
    case AggregateFunction::kCount:
      return CountsOver(values, frames);
    case AggregateFunction::kSum:
      return SumsOver(values, frames, window.type);
    case AggregateFunction::kAvg: {
      const Type sum = TypeAggregate(AggregateFunction::kSum, window.argument).type;
      return Averages(SumsOver(values, frames, sum), CountsOver(values, frames));
    }
    default:
      return ExtremesOver(window.function, values, frames);
  }
}

}  // namespace

Stretch FrameAt(const WindowFrame& frame, const Seat& seat) {
  const Stretch own = frame.takes_peers ? seat.peers : Stretch{seat.position, seat.position + 1};
  const auto moved = [&](uint32_t position, int64_t distance) {
    return static_cast<uint32_t>(
        std::clamp<Int128>(Int128{position} + distance, seat.partition.begin, seat.partition.end));
  };
  const uint32_t begin = frame.first ? moved(own.begin, *frame.first) : seat.partition.begin;
  return {begin, std::max(begin, frame.last ? moved(own.end, *frame.last) : seat.partition.end)};
}

Vector WindowValues(const Window& window, const Ordering& ordering,
                    const std::vector<Vector>& inputs) {
  if (window.argument == nullptr) return Ranks(window, ordering);
  const size_t rows = ordering.rows().size();
  const Vector arguments = EvaluateOn(*window.argument, inputs, rows);
  if (window.fallback != nullptr)
    return EndsOfFrames(window, ordering, arguments, EvaluateOn(*window.fallback, inputs, rows));

  auto frames = PacedZeros<Stretch>(rows);
  ForEachSeat(window, ordering,
              [&](const Seat& seat) { frames[seat.position] = FrameAt(window.frame, seat); });
  if (ordering.was_sorted()) return AggregatesOver(window, arguments, frames);
  auto positions = PacedZeros<uint32_t>(rows);
  PacedFor(rows, [&](size_t position) {
    positions[ordering.rows()[position]] = static_cast<uint32_t>(position);
  });
  return AggregatesOver(window, arguments.Take(ordering.rows()), frames).Take(positions);
}

}  // namespace circa::reports
