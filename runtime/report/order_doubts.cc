#include "runtime/report/order_doubts.h"

#include <algorithm>

#include "runtime/estimate/judge.h"

namespace circa::reports {

OrderDoubts::OrderDoubts(const Ordering& ordering, const BracketTable& table)
    : exact_keys_(ordering.order().size()), clusters_(table.rows()) {
  const std::vector<uint32_t>& rows = ordering.rows();
  std::vector<Bracket> leading;  // of the first key that is not exact
  std::vector<bool> is_exact(rows.size(), true);
  for (size_t key = ordering.order().size(); key-- > 0;) {
    std::vector<Bracket> brackets =
        table.Of(*ordering.order()[key].expression, &ordering.values(key));
    if (std::ranges::all_of(brackets, &Bracket::is_exact)) continue;
    for (size_t row = 0; row < rows.size(); ++row)
      is_exact[row] = is_exact[row] && brackets[row].is_exact;
    exact_keys_ = key;
    leading = std::move(brackets);
  }
  if (leading.empty()) return;

  const auto score = [&](uint32_t position) {
    return ScoreOf(ordering.order()[exact_keys_], leading[rows[position]].range);
  };
  std::vector<double> best_after(rows.size());
  for (const auto [begin, end] : ordering.Ties(exact_keys_)) {
    double best = -kInfinity;
    for (uint32_t position = end; position-- > begin;) {
      best_after[position] = best;
      best = std::max(best, score(position).hi);
    }
    double worst = kInfinity;
    for (Stretch cluster{begin, begin + 1}; cluster.end <= end; ++cluster.end) {
      Spend(1);
      worst = std::min(worst, score(cluster.end - 1).lo);
      const bool is_cut =
          worst > best_after[cluster.end - 1] && ordering.Starts(cluster.end, exact_keys_ + 1);
      if (!is_cut && cluster.end < end) continue;
      const std::span members = std::span(rows).subspan(cluster.begin, cluster.end - cluster.begin);
      if (members.size() > 1 &&
          !std::ranges::all_of(members, [&](uint32_t row) { return is_exact[row]; }))
        std::fill_n(clusters_.begin() + cluster.begin, members.size(), cluster);
      cluster.begin = cluster.end;
    }
  }
}

}  // namespace circa::reports
