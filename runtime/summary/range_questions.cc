#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "expression/quantile.h"
#include "runtime/summary/questions.h"

namespace circa {
namespace {

using Box = std::vector<synopses::ValueRange>;

// Adds up `ask(box)` over each choice of one range for each column.
template <typename Ask>
Question OverBoxes(std::span<const Restriction> restrictions, Ask ask) {
  // A grid looks at all its cells for each.
  constexpr size_t kMostGridBoxes = 16;
  std::vector<Box> boxes(1);
  for (const Restriction& restriction : restrictions) {
    if (restrictions.size() > 1 && boxes.size() * restriction.ranges.size() > kMostGridBoxes)
      return {};
    for (const Box& box : std::exchange(boxes, {})) {
      for (const synopses::ValueRange& range : restriction.ranges)
        boxes.emplace_back(box).push_back(range);
    }
  }
  return [boxes = std::move(boxes), ask](double risk) {
    Finding total = Finding::Point(0);
    for (const Box& box : boxes) ask(box, 1 - risk / static_cast<double>(boxes.size()), total);
    return total;
  };
}

void AddFrequencies(const SummarySource& source, const synopses::ValueRange& range,
                    Finding& total) {
  for (const auto& layer : source.summary().layers) {
    if (layer->count() > 0) total.Add(static_cast<const synopses::Wavelet&>(*layer).Sum(range));
  }
}

// A wavelet knows only counts. The range is cut into steps, and a value is the first one plus the
// width of each step that it reaches.
void AddSumOfFrequencies(const SummarySource& source, const synopses::ValueRange& range,
                         Finding& total) {
  constexpr Int128 kMostSteps = 128;
  const Type type = range.lower.type();
  const Int128 first = range.lower.integer();
  const Int128 span = range.upper.integer() - first;
  const Int128 width = span / kMostSteps + 1;
  const auto add = [&](Int128 from, Int128 least, Int128 most) {
    Finding rows = Finding::Point(0);
    AddFrequencies(source, {Value::Integer(from, type), range.upper}, rows);
    const Bounds factor{static_cast<double>(least) / UnitsPerOne(type),
                        static_cast<double>(most) / UnitsPerOne(type)};
    const Bounds part = Widen(rows.range.bounds * factor, 1e-13);
    total.Add(part.lo, rows.value * std::midpoint(factor.lo, factor.hi), part.hi);
  };
  add(first, first, first + std::min(width - 1, span));
  for (Int128 offset = width; offset <= span; offset += width) add(first + offset, width, width);
}

}  // namespace

Question CountInRanges(const SummarySource& source, std::vector<Restriction> restrictions) {
  return OverBoxes(restrictions, [source](const Box& box, double confidence, Finding& total) {
    switch (source.record().kind) {
      case SummaryKind::kWavelet:
        return AddFrequencies(source, box[0], total);
      case SummaryKind::kGrid:
        return total.Add(LayerOf<synopses::GridHistogram>(source).Count(box));
      case SummaryKind::kKll:
        return total.Add(LayerOf<synopses::Kll>(source).Count(box[0], confidence));
      default:
        return total.Add(LayerOf<synopses::Histogram>(source).Count(box[0]));
    }
  });
}

Question SumInRanges(const SummarySource& source, std::vector<Restriction> restrictions,
                     size_t column) {
  constexpr size_t kMostWaveletRanges = 16;
  const auto& ranges = restrictions[0].ranges;
  const auto is_open = [](const synopses::ValueRange& range) { return range.lower.is_null(); };
  if (source.record().kind == SummaryKind::kWavelet &&
      (std::ranges::any_of(ranges, is_open) ||
       (ranges.size() > kMostWaveletRanges && !restrictions[0].is_points)))
    return {};
  return OverBoxes(
      restrictions, [source, column](const Box& box, double /*confidence*/, Finding& total) {
        switch (source.record().kind) {
          case SummaryKind::kWavelet:
            return AddSumOfFrequencies(source, box[0], total);
          case SummaryKind::kGrid:
            return total.Add(LayerOf<synopses::GridHistogram>(source).Sum(column, box));
          default:
            return total.Add(LayerOf<synopses::Histogram>(source).Sum(box[0]));
        }
      });
}

Question QuantileOf(const SummarySource& source, const Aggregate& aggregate) {
  return [source, aggregate](double risk) -> Finding {
    const auto& kll = LayerOf<synopses::Kll>(source);
    if (kll.count() == 0) return {{Bounds::Empty()}};
    const QuantileRanks ranks = RanksOf(aggregate.function, aggregate.fraction, kll.count());
    const bool is_between = ranks.lower != ranks.upper;
    const auto at = [&](uint64_t rank) {
      return kll.Quantile((static_cast<double>(rank) + 0.5) / static_cast<double>(kll.count()),
                          1 - (is_between ? risk / 2 : risk));
    };
    const synopses::ValueEstimate below = at(ranks.lower);
    const synopses::ValueEstimate above = is_between ? at(ranks.upper) : below;
    std::vector<ValueRange> inputs(source.record().columns[0] + 1);
    const auto argument_at = [&](const Value& value) {
      inputs.back() = RangeOfValue(value);
      return RangeOf(*aggregate.argument, inputs).bounds;
    };
    const Bounds bounds = Hull(argument_at(below.lower), argument_at(above.upper));
    const double value =
        std::lerp(argument_at(below.value).lo, argument_at(above.value).lo, ranks.weight);
    return {{bounds, false}, value};
  };
}

}  // namespace circa
