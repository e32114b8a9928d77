#include "storage/ordinal_set.h"

#include <algorithm>
#include <iterator>

namespace circa {

void OrdinalSet::Add(uint64_t first, uint64_t last) {
  if (!ranges_.empty() && (first <= ranges_.back().last || first - ranges_.back().last == 1)) {
    ranges_.back().last = std::max(ranges_.back().last, last);
  } else {
    ranges_.push_back({first, last});
  }
}

bool OrdinalSet::Contains(uint64_t ordinal) const {
  const auto found = std::ranges::lower_bound(ranges_, ordinal, {}, &CodeRange::last);
  return found != ranges_.end() && found->first <= ordinal;
}

double OrdinalSet::Count() const {
  double count = 0;
  for (const CodeRange& range : ranges_) count += static_cast<double>(range.last - range.first) + 1;
  return count;
}

OrdinalSet Intersect(const OrdinalSet& a, const OrdinalSet& b) {
  OrdinalSet both;
  auto x = a.ranges_.begin();
  auto y = b.ranges_.begin();
  while (x != a.ranges_.end() && y != b.ranges_.end()) {
    const uint64_t first = std::max(x->first, y->first);
    const uint64_t last = std::min(x->last, y->last);
    if (first <= last) both.ranges_.push_back({first, last});
    ++(x->last < y->last ? x : y);
  }
  return both;
}

OrdinalSet Unite(const OrdinalSet& a, const OrdinalSet& b) {
  std::vector<CodeRange> all;
  std::ranges::merge(a.ranges_, b.ranges_, std::back_inserter(all), {}, &CodeRange::first,
                     &CodeRange::first);
  OrdinalSet either;
  for (const CodeRange& range : all) either.Add(range.first, range.last);
  return either;
}

}  // namespace circa
