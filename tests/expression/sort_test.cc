#include "expression/sort.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "tests/expression/random_expression.h"

namespace circa {
namespace {

// Short and long texts with long common prefixes, zero bytes and high bytes.
Vector RandomTexts(RandomExpressions& random, size_t rows) {
  Vector column({TypeId::kVarchar}, rows);
  TextArena& arena = column.NewArena();
  const size_t prefix = random.Next(70);
  for (size_t row = 0; row < rows; ++row) {
    std::string text(random.Next(4) == 0 ? random.Next(prefix + 1) : prefix, 'p');
    for (uint64_t i = random.Next(4); i > 0; --i)
      text += std::string_view("\0a\xff", 3)[random.Next(3)];
    column.texts[row] = arena.Copy(text);
    if (random.Next(50) == 0) column.SetNull(row);
  }
  return column;
}

bool Precedes(std::span<const SortColumn> columns, uint32_t a, uint32_t b) {
  for (const auto& [values, descending, nulls_first] : columns) {
    if (values->IsNull(a) != values->IsNull(b)) return values->IsNull(a) == nulls_first;
    if (values->IsNull(a)) continue;
    const int order = VisitPhysical(values->type, [&, column = values]<typename T>(T) {
      const auto& stored = column->template values<T>();
      return int{SqlLess(stored[b], stored[a])} - int{SqlLess(stored[a], stored[b])};
    });
    if (order != 0) return (order < 0) != descending;
  }
  return false;
}

TEST(SortTest, AgreesWithAStableSort) {
  for (uint64_t seed = 0; seed < 600; ++seed) {
    RandomExpressions random(seed);
    const size_t rows = seed % 100 == 0 ? 70'000 : random.Next(seed % 2 == 0 ? 30 : 1500);
    std::vector<Vector> values(random.Next(3) + 1);
    std::vector<SortColumn> columns;
    for (Vector& column : values) {
      column = random.Next(3) == 0 ? RandomTexts(random, rows)
                                   : random.NextColumn(random.NextType(), rows);
      columns.push_back({&column, random.Next(2) == 0, random.Next(2) == 0});
    }
    std::vector<uint32_t> expected(rows);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected,
                             [&](uint32_t a, uint32_t b) { return Precedes(columns, a, b); });
    for (const size_t limit : {rows + 1, rows / 2, rows / 10, size_t{1}, size_t{0}}) {
      expected.resize(std::min(limit, expected.size()));
      ASSERT_EQ(SortRows(columns, rows, limit), expected) << "seed " << seed << ", limit " << limit;
      if (expected.empty()) break;
    }
  }
}

}  // namespace
}  // namespace circa
