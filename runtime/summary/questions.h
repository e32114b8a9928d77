// How each kind of synopsis is asked. A source has no fault, and is of a kind that the question
// names. Its columns are the restrictions', in the same order.
#pragma once

#include "runtime/summary/probe.h"

namespace circa {

template <typename Class>
const Class& LayerOf(const SummarySource& source, size_t layer = 0) {
  return static_cast<const Class&>(*source.summary().layers[layer]);
}

// Histograms, grids, wavelets and KLL: the rows without a NULL that lie in the ranges.
Question CountInRanges(const SummarySource& source, std::vector<Restriction> restrictions);
// Histograms, grids and wavelets: the sum of one of their columns in those rows, or 0.
Question SumInRanges(const SummarySource& source, std::vector<Restriction> restrictions,
                     size_t column);
// KLL. The argument never falls as the column rises.
Question QuantileOf(const SummarySource& source, const Aggregate& aggregate);

// Count-Min, Count-Sketch and frequent items: the rows that have one of these values.
Question CountOfValues(const SummarySource& source, Restriction points);
// KMV and HyperLogLog.
Question DistinctValues(const SummarySource& source);
// Two Count-Sketches of the same size and seed: the pairs of rows with equal values.
Question EqualPairs(const SummarySource& left, const SummarySource& right);

}  // namespace circa
