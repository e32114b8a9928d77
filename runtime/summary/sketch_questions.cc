#include "runtime/summary/questions.h"

namespace circa {
namespace {

Finding FindingOf(const synopses::Estimate& estimate) {
  return {{{estimate.lower, estimate.upper}, false}, estimate.value};
}

synopses::Estimate CountOf(const SummarySource& source, const Value& value, double confidence) {
  switch (source.record().kind) {
    case SummaryKind::kCountMin:
      return LayerOf<synopses::CountMin>(source).EstimateCount(value, confidence);
    case SummaryKind::kCountSketch:
      return LayerOf<synopses::CountSketch>(source).EstimateCount(value, confidence);
    default:
      return LayerOf<synopses::FrequentItems>(source).EstimateCount(value);
  }
}

}  // namespace

Question CountOfValues(const SummarySource& source, Restriction points) {
  return [source, ranges = std::move(points.ranges)](double risk) {
    Finding total = Finding::Point(0);
    for (const synopses::ValueRange& range : ranges)
      total.Add(CountOf(source, range.lower, 1 - risk / static_cast<double>(ranges.size())));
    return total;
  };
}

Question DistinctValues(const SummarySource& source) {
  return [source](double risk) {
    Finding values =
        FindingOf(source.record().kind == SummaryKind::kKmv
                      ? LayerOf<synopses::MinimumValues>(source).EstimateDistinct(1 - risk)
                      : LayerOf<synopses::HyperLogLog>(source).EstimateDistinct(1 - risk));
    const auto rows = static_cast<double>(source.summary().layers[0]->count());
    values.range.bounds = {std::min(values.range.bounds.lo, rows),
                           std::min(values.range.bounds.hi, rows)};
    return values;
  };
}

Question EqualPairs(const SummarySource& left, const SummarySource& right) {
  return [left, right](double risk) {
    Finding pairs = FindingOf(LayerOf<synopses::CountSketch>(left).EstimateJoinSize(
        LayerOf<synopses::CountSketch>(right), 1 - risk));
    pairs.range.bounds = {std::max(pairs.range.bounds.lo, 0.0),
                          std::max(pairs.range.bounds.hi, 0.0)};
    return pairs;
  };
}

}  // namespace circa
