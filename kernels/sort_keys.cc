#include "kernels/sort_keys.h"

#include <hwy/contrib/sort/vqsort.h>

namespace circa {

void SortKeys(std::span<int64_t> keys) {
  thread_local const hwy::Sorter sorter;
  sorter(keys.data(), keys.size(), hwy::SortAscending());
}

}  // namespace circa
