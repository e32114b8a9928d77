#include "runtime/join/partner_test.h"

#include <algorithm>

#include "base/interrupt.h"
#include "runtime/answer.h"

namespace circa {

// Each round tests about a tile of pairs, shared among the rows that have found no partner yet.
void PartnerTest::FindFirst(const KeyIndex& index, KeyColumns values,
                            std::span<uint32_t> entries) const {
  struct Search {
    uint32_t row;
    uint32_t next;
    uint32_t end;
  };
  const uint32_t none = index.places();
  std::vector<Search> open;
  for (uint32_t row = 0; row < entries.size(); ++row) {
    const uint32_t entry = std::exchange(entries[row], none);
    const uint32_t first = index.FirstPlace(entry);
    if (first != none) open.push_back({row, first, first + index.RowsOf(entry)});
  }
  std::vector<uint32_t> rows;
  std::vector<Vector> inputs(values.size() + 1, Vector(kLaneType, 0));
  Buffer<int64_t>& places = inputs[0].integers;
  while (!open.empty()) {
    Checkpoint();
    const size_t quota = kTileRows / open.size();
    rows.clear();
    places.clear();
    for (Search& search : open) {
      for (size_t i = 0; i < quota && search.next < search.end; ++i) {
        rows.push_back(search.row);
        places.push_back(search.next++);
      }
    }
    inputs[0].size = rows.size();
    for (size_t i = 0; i < values.size(); ++i) inputs[i + 1] = values[i]->Take(rows);
    const Vector passes = EvaluateOn(*condition, inputs, rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      const bool is_partner = !passes.IsNull(i) && passes.integers[i] != 0;
      entries[rows[i]] =
          std::min(entries[rows[i]], is_partner ? static_cast<uint32_t>(places[i]) : none);
    }
    std::erase_if(open, [&](const Search& search) {
      return search.next == search.end || entries[search.row] != none;
    });
  }
}

}  // namespace circa
