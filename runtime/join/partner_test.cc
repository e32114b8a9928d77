#include "runtime/join/partner_test.h"

#include <algorithm>
#include <array>

#include "base/interrupt.h"
#include "runtime/answer.h"

namespace circa {

// Each round tests the next few partners of every row that has found none yet. One that has fewer
// left tests its last again, which spares the loops all branches.
void PartnerTest::FindFirst(const KeyIndex& index, KeyColumns values,
                            std::span<uint32_t> entries) const {
  const uint32_t none = index.places();
  // Of each open search.
  std::array<uint32_t, kTileRows> searching;
  std::array<uint32_t, kTileRows> nexts;
  std::array<uint32_t, kTileRows> lasts;
  size_t open = 0;
  for (uint32_t row = 0; row < entries.size(); ++row) {
    const uint32_t entry = std::exchange(entries[row], none);
    const uint32_t first = index.FirstPlace(entry);
    searching[open] = row;
    nexts[open] = first;
    lasts[open] = first + index.RowsOf(entry) - 1;
    open += entry != index.entries() ? 1 : 0;  // which waits for no load
  }
  std::array<uint32_t, kTileRows> rows;
  std::array<uint32_t, kTileRows> found;
  std::vector<Vector> inputs(values.size() + 1);
  for (size_t tested = 0; open > 0;) {
    Checkpoint();
    const size_t quota = std::clamp<size_t>(tested, 1, kTileRows / open);
    const size_t pairs = quota * open;
    tested += quota;
    inputs[0].Reset(kLaneType, pairs);
    int64_t* places = inputs[0].integers.data();
    for (size_t turn = 0; turn < quota; ++turn) {
      std::copy_n(searching.begin(), open, &rows[turn * open]);
      for (size_t i = 0; i < open; ++i)
        places[turn * open + i] = static_cast<int64_t>(std::min<size_t>(nexts[i] + turn, lasts[i]));
    }
    for (size_t i = 0; i < values.size(); ++i)
      inputs[i + 1] = values[i]->Take(std::span(rows).first(pairs));
    Vector passes = EvaluateOn(*condition, inputs, pairs);
    for (size_t i = 0; i < pairs && !passes.valid.empty(); ++i)
      passes.integers[i] &= passes.valid[i];
    std::fill_n(found.begin(), open, none);
    for (size_t first = 0; first < pairs; first += open) {
      for (size_t i = 0; i < open; ++i) {
        const uint32_t fails = static_cast<uint32_t>(passes.integers[first + i]) - 1;
        found[i] = std::min(found[i], static_cast<uint32_t>(places[first + i]) | fails);
      }
    }
    size_t kept = 0;
    for (size_t i = 0; i < open; ++i) {
      const size_t next = nexts[i] + quota;
      const size_t goes_on = size_t{found[i] == none} & size_t{next <= lasts[i]};
      entries[searching[i]] = found[i];
      searching[kept] = searching[i];
      nexts[kept] = static_cast<uint32_t>(next);
      lasts[kept] = lasts[i];
      kept += goes_on;
    }
    open = kept;
  }
}

}  // namespace circa
