#include "runtime/report/window_bounds.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>

#include "runtime/report/order_doubts.h"
#include "runtime/report/window_values.h"

namespace circa::reports {
namespace {

// The rows that a frame surely holds, inside those that it may hold.
struct Reach {
  bool is_settled() const { return sure.begin == possible.begin && sure.end == possible.end; }

  Stretch sure;
  Stretch possible;
};

class WindowBounder {
 public:
  WindowBounder(const Window& window, const Ordering& ordering, const Attendance& attendance)
      : window_(window),
        ordering_(ordering),
        attendance_(attendance),
        doubts_(ordering, attendance.present),
        knows_partitions_(doubts_.exact_keys() >= window.partition_keys),
        knows_rows_(knows_partitions_ && attendance.is_proven()),
        bounds_{std::vector<Bracket>(ordering.rows().size()),
                std::vector<bool>(ordering.rows().size())} {}

  WindowBounds Ranks() && {
    const double absent =
        std::reduce(attendance_.most_absent.begin(), attendance_.most_absent.end());
    const bool is_dense = window_.kind == WindowKind::kDenseRank;
    bool all_proven = true;  // so far in this partition
    double dense = 0;
    ForEachSeat(window_, ordering_, [&](const Seat& seat) {
      if (seat.position == seat.partition.begin) std::tie(all_proven, dense) = std::pair(true, 0);
      if (seat.position == seat.peers.begin) ++dense;
      const bool is_proven = doubts_.IsProven(seat.position);
      all_proven = all_proven && is_proven;
      const double first = seat.partition.begin;
      const Stretch around = doubts_.Around(seat.position);
      Bounds rank = is_proven ? Bounds::Point(seat.peers.begin + 1 - first)
                              : Bounds{around.begin + 1 - first, around.end - first};
      if (is_dense) rank = all_proven ? Bounds::Point(dense) : Bounds{1, rank.hi};
      if (is_dense && !knows_rows_) rank.hi = around.end - first;
      if (!knows_partitions_) rank.hi = static_cast<double>(ordering_.rows().size());
      if (!knows_partitions_ || attendance_.has_doubtful) rank.lo = 1;
      rank.hi += absent;
      const bool is_exact = knows_rows_ && (is_dense ? all_proven : is_proven);
      Set(seat, {{rank, false}, is_exact}, is_exact);
    });
    return std::move(bounds_);
  }

  WindowBounds Aggregates(const std::vector<Bracket>& arguments) && {
    auto before = FoldOf(arguments, false);
    auto inside = FoldOf(arguments, true);
    auto after = FoldOf(arguments, false);
    const Digest absent = Absent();
    ForEachSeat(window_, ordering_, [&](const Seat& seat) {
      const Reach reach = ReachOf(seat);
      const Digest digest = before.Of({reach.possible.begin, reach.sure.begin}) +
                            inside.Of(reach.sure) + after.Of({reach.sure.end, reach.possible.end}) +
                            absent;
      const bool is_placed = knows_rows_ && reach.is_settled();
      Bracket value = digest.Aggregated(window_.function, window_.type);
      value.is_exact = value.is_exact && is_placed;
      Set(seat, value, is_placed);
    });
    return std::move(bounds_);
  }

  WindowBounds Ends(const std::vector<Bracket>& arguments) && {
    const std::vector<Bracket> fallbacks = attendance_.present.Of(*window_.fallback);
    auto candidates = FoldOf(arguments, false);
    const Digest absent = Absent();
    ForEachSeat(window_, ordering_, [&](const Seat& seat) {
      const Bracket& fallback = fallbacks[ordering_.rows()[seat.position]];
      const Stretch frame = FrameAt(window_.frame, seat);
      const uint32_t end = window_.kind == WindowKind::kFirstValue ? frame.begin : frame.end - 1;
      if (knows_rows_ && doubts_.IsProven(seat.position) &&
          (frame.empty() || doubts_.IsProven(end)))
        return Set(seat, frame.empty() ? fallback : arguments[ordering_.rows()[end]], true);
      const Bounds any = (candidates.Of(ReachOf(seat).possible) + absent).hull;
      Set(seat, {{Hull(any, fallback.range.bounds), true}}, false);
    });
    return std::move(bounds_);
  }

 private:
  void Set(const Seat& seat, const Bracket& value, bool is_placed) {
    bounds_.values[ordering_.rows()[seat.position]] = value;
    bounds_.is_placed[ordering_.rows()[seat.position]] = is_placed;
  }

  using Fold = SlidingFold<Digest, std::function<Digest(size_t)>, std::plus<>>;
  Fold FoldOf(const std::vector<Bracket>& arguments, bool are_in_frame) const {
    const auto item = [&, are_in_frame](size_t position) {
      const uint32_t row = ordering_.rows()[position];
      return Digest::Of(arguments[row], are_in_frame ? attendance_.times[row] : kPerhaps);
    };
    return {{}, item, {}};
  }

  Digest Absent() const {
    Digest digest;
    const std::vector<Bracket> arguments = attendance_.absent.Of(*window_.argument);
    for (size_t i = 0; i < arguments.size(); ++i)
      digest = digest + Digest::Of(arguments[i], {0, attendance_.most_absent[i]});
    return digest;
  }

  Reach ReachOf(const Seat& seat) const {
    if (!knows_partitions_) return {{}, {0, static_cast<uint32_t>(ordering_.rows().size())}};
    const WindowFrame& frame = window_.frame;
    // One row more or less shifts what is counted from here.
    if (!knows_rows_ && (frame.first.value_or(0) != 0 || frame.last.value_or(0) != 0))
      return {{seat.partition.begin, seat.partition.begin}, seat.partition};
    const auto frame_at = [&](uint32_t position) {
      return FrameAt(frame, doubts_.IsProven(position)
                                ? seat
                                : Seat{position, {position, position + 1}, seat.partition});
    };
    const Stretch around = doubts_.Around(seat.position);
    const Stretch earliest = frame_at(around.begin);
    const Stretch latest = frame_at(around.end - 1);
    const uint32_t first_sure = doubts_.Ceiling(latest.begin);
    return {{first_sure, std::max(first_sure, doubts_.Floor(earliest.end))},
            {doubts_.Floor(earliest.begin), doubts_.Ceiling(latest.end)}};
  }

  const Window& window_;
  const Ordering& ordering_;
  const Attendance& attendance_;
  OrderDoubts doubts_;
  bool knows_partitions_;
  bool knows_rows_;  // of each partition
  WindowBounds bounds_;
};

}  // namespace

WindowBounds BoundWindow(const Window& window, const Ordering& ordering, const Vector& arguments,
                         const Attendance& attendance) {
  WindowBounder bounder(window, ordering, attendance);
  if (window.argument == nullptr) return std::move(bounder).Ranks();
  const std::vector<Bracket> brackets = attendance.present.Of(*window.argument, &arguments);
  return window.kind == WindowKind::kAggregate ? std::move(bounder).Aggregates(brackets)
                                               : std::move(bounder).Ends(brackets);
}

}  // namespace circa::reports
