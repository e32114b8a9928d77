#include "storage/synopsis_declaration.h"

namespace circa {

std::span<const SummaryRules> AllSummaryRules() {
  static constexpr SummaryRules kRules[] = {
      {"cube", "cells", 1, 100'000, 1 << 22, 16},
      {"hyperloglog", "registers", 1 << 4, 1 << 16, 1 << 18},
      {"kmv", "hashes", 16, 1 << 15, 1 << 24},
      {"count_min", "counters in a row", 16, 1 << 14, 1 << 22},
      {"count_sketch", "counters in a row", 16, 1 << 14, 1 << 22},
      {"frequent_items", "values", 8, 1 << 12, 1 << 20},
      {"kll", "values in the top level", 8, 1 << 13, (1 << 16) - 1},
      {"equi_width", "buckets", 4, 1 << 12, 1 << 16},
      {"equi_depth", "buckets", 1, 1 << 10, 1 << 12},
      {"v_optimal", "buckets", 1, 1 << 8, 1 << 8},
      {"grid", "cells", 16, 1 << 16, 1 << 20, 4},
      {"wavelet", "coefficients", 1, 1 << 12, 1 << 20},
  };
  return kRules;
}

}  // namespace circa
