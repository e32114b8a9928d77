// Which classes of rows share a bin, and how many rows each bin keeps. A pure function.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/stored/census.h"

namespace circa {

// Beyond this many, strata share bins.
inline constexpr size_t kMostSeparateStrata = 256;

struct BinLayout {
  struct Bin {
    RowCount count;
    double kept = 0;
  };

  // Keeps at most `most_rows`, which is at least LayerMaker::kFewestRows. With an `error` above 0,
  // no stratum keeps more than that is expected to need.
  BinLayout(std::span<const RowClass> classes, bool is_biased, double most_rows, double error);

  std::vector<Bin> bins;
  std::vector<uint32_t> bin_of_class;
  size_t strata = 0;
  // As in SampleLayer.
  double balance = 1;
  double expected_error = 0;
};

// The rows that each of so many strata needs for that error, without a bias.
double RowsForError(double error, double strata);

}  // namespace circa
