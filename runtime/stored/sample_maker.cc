#include "runtime/stored/sample_maker.h"

#include <fmt/core.h>

#include "base/interrupt.h"
#include "base/random.h"
#include "circa/error.h"
#include "runtime/stored/bias.h"
#include "runtime/stored/bin_layout.h"

namespace circa {
namespace {

// It follows the seeds of the loads, and differs between layers and between samples.
uint64_t SeedOf(const SampleDeclaration& sample, const Table& table, uint64_t skipped) {
  uint64_t seed = skipped;
  for (const auto& segment : table.segments) seed = RandomAt(seed, segment->id);
  for (const char letter : FoldCase(sample.name))
    seed = RandomAt(seed, static_cast<uint8_t>(letter));
  return seed;
}

// Turns the census's marks into those of bins. Each row is kept with the chance that its bin's
// remaining places have among its remaining rows, which makes all subsets equally likely.
void ChooseRows(const BinLayout& layout, std::vector<BinShape> left, uint64_t seed,
                BinMarks& marks) {
  uint64_t counter = 0;
  for (Buffer<uint32_t>& segment : marks) {
    Checkpoint();
    for (uint32_t& mark : segment) {
      if (mark == kNoBin) continue;
      const uint32_t bin = layout.bin_of_class[mark];
      const uint32_t kept = Below(RandomAt(seed, counter++), left[bin].rows--) < left[bin].kept;
      left[bin].kept -= kept;
      mark = 2 * bin + kept;
    }
  }
}

[[noreturn]] void RefuseStrata(const SampleDeclaration& sample, std::string_view cause) {
  throw Error(fmt::format(
      "cannot stratify sample \"{}\": {}. Choose columns with fewer values, or CREATE INDEX for "
      "finding rare values",
      sample.name, cause));
}

Census CensusFor(const SampleDeclaration& sample, const Table& table, uint64_t skipped,
                 bool is_strict) {
  std::vector<int> keys;
  for (const int column : sample.columns) {
    if (FitsBins(table, column)) {
      keys.push_back(column);
    } else if (is_strict) {
      RefuseStrata(sample, fmt::format("column \"{}\" has too many or too wide values",
                                       table.fields[column].name));
    }
  }
  const ExpressionPtr bias = BindBias(sample.bias, table.fields);
  std::optional<Census> census;
  try {
    census = TakeCensus(table, skipped, keys, bias);
    if (!census && !is_strict) census = TakeCensus(table, skipped, {}, bias);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot draw sample \"{}\": {}", sample.name, error.what()));
  }
  if (!census) RefuseStrata(sample, "its strata are too many to count");
  return std::move(*census);
}

}  // namespace

void SampleMaker::Check(const SampleDeclaration& sample, const std::vector<Field>& fields) const {
  BindBias(sample.bias, fields);
}

SampleLayer SampleMaker::Make(const SampleDeclaration& sample,
                              const std::shared_ptr<const Table>& table, uint64_t skipped,
                              uint64_t most_rows, bool is_strict) const {
  Census census = CensusFor(sample, *table, skipped, is_strict);
  const bool is_biased = !sample.bias.empty();
  const BinLayout layout(census.classes, is_biased, static_cast<double>(most_rows),
                         sample.size.error);
  if (is_strict && layout.strata > most_rows) {
    RefuseStrata(sample, fmt::format("it has {} strata, and its SIZE allows only {} rows",
                                     layout.strata, most_rows));
  }
  SampleLayer layer{
      .rows = table->rows - skipped, .balance = layout.balance, .error = layout.expected_error};
  for (int column = 0; column < std::ssize(table->fields); ++column) {
    if (!FitsBins(*table, column)) layer.absent.push_back(column);
  }
  const uint64_t seed = SeedOf(sample, *table, skipped);
  std::vector<BinShape> shapes;
  for (const BinLayout::Bin& bin : layout.bins) {
    shapes.push_back({static_cast<uint32_t>(bin.count.rows), static_cast<uint32_t>(bin.kept),
                      RandomAt(seed, shapes.size() + 1)});
    // A decimal's conversion to a double rounds.
    layer.biases.push_back(is_biased ? Widen(bin.count.range, 1e-14) : Bounds{});
  }
  ChooseRows(layout, shapes, RandomAt(seed, 0), census.marks);
  layer.bins = EncodeBins(*table, shapes, census.marks);
  return layer;
}

}  // namespace circa
