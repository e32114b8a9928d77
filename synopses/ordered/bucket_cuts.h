// Where to cut a sequence of finite bins into buckets. Each function returns the end of each
// bucket, for at least one bin and at most as many buckets as there are bins.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "synopses/ordered/bins.h"

namespace circa::synopses {

// Each bucket comes as close as it can to an even share of the rows that are left.
std::vector<size_t> EquiDepthCuts(std::span<const Bin> bins, size_t buckets);

// Minimises the squared error of the values' frequencies, where a bucket spreads its rows evenly
// from its least to its greatest value. The values are taken to be spaced by the median gap between
// bins. Takes time in proportion to buckets × bins² (Jagadish et al.).
std::vector<size_t> VOptimalCuts(std::span<const Bin> bins, size_t buckets, KeyType type);

}  // namespace circa::synopses
