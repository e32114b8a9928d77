#include "tests/synopses/examples.h"

#include <cstring>
#include <numeric>
#include <stdexcept>

#include "base/vector.h"
#include "circa/distributions.h"
#include "circa/sketches.h"
#include "storage/checksums.h"

namespace circa::synopses {
namespace {

std::vector<int64_t> Numbers(size_t count) {
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

void ExpectOrdered(const Estimate& estimate) {
  if (!(estimate.lower <= estimate.value && estimate.value <= estimate.upper))
    throw std::logic_error("an estimate lies outside its limits");
}

}  // namespace

std::vector<Bytes> Examples() {
  std::vector<Bytes> examples;
  const auto add = [&](auto synopsis) {
    for (const size_t count : {0, 3, 500}) {
      synopsis.Update(Numbers(count));
      examples.push_back(synopsis.Serialize());
    }
    synopsis.Merge(synopsis);
    examples.push_back(synopsis.Serialize());
  };
  add(HyperLogLog(6));
  add(MinimumValues(8));
  add(CountMin(8, 2));
  add(CountSketch(8, 3));
  add(FrequentItems(4));
  add(Kll(8));
  add(Histogram(Kind::kEquiWidth, {4}));
  add(Histogram(Kind::kEquiWidth, {3, {Value::Real(0.5), Value::Integer(99)}}));
  add(Histogram(Kind::kEquiDepth, {1}));
  add(Histogram(Kind::kVOptimal, {2}));
  add(Wavelet(4));
  add(Wavelet(4, Wavelet::Of::kFrequencies));
  Vector reals({TypeId::kDouble}, 20);
  for (size_t i = 0; i < reals.size; ++i) reals.reals[i] = 1 / (5 - static_cast<double>(i));
  Kll quantiles(8);
  quantiles.Update(reals);
  examples.push_back(quantiles.Serialize());
  GridHistogram grid({{2}, {4}});
  grid.Update(std::vector<const Vector*>{&reals, &reals});
  examples.push_back(grid.Serialize());
  for (const Value& item :
       {Value::Text("text"), Value::Real(0.5), Value::Integer(7, Type::Decimal(30, 2)),
        Value::Integer(7, Type::Timestamp())}) {
    FrequentItems items;
    items.Update(Vector::Repeat(item, 2));
    examples.push_back(items.Serialize());
  }
  return examples;
}

Bytes Sealed(Bytes bytes) {
  const uint64_t length = bytes.size();
  std::memcpy(&bytes[6], &length, 8);
  const uint64_t checksum = Checksum(std::span(bytes).first(length - 8));
  std::memcpy(&bytes[length - 8], &checksum, 8);
  return bytes;
}

void Use(Synopsis& synopsis) {
  if (const auto* sketch = dynamic_cast<HyperLogLog*>(&synopsis))
    ExpectOrdered(sketch->EstimateDistinct());
  if (const auto* sketch = dynamic_cast<MinimumValues*>(&synopsis)) {
    ExpectOrdered(sketch->EstimateDistinct());
    ExpectOrdered(sketch->Intersection(*sketch).EstimateDistinct());
  }
  if (const auto* sketch = dynamic_cast<CountMin*>(&synopsis)) {
    ExpectOrdered(sketch->EstimateJoinSize(*sketch));
    ExpectOrdered(sketch->EstimateCount(Value::Integer(2)));
  }
  if (const auto* sketch = dynamic_cast<CountSketch*>(&synopsis)) {
    ExpectOrdered(sketch->EstimateJoinSize(*sketch));
    ExpectOrdered(sketch->EstimateCount(Value::Integer(2)));
  }
  if (const auto* sketch = dynamic_cast<FrequentItems*>(&synopsis)) {
    for (const FrequentItems::Item& item : sketch->Items()) ExpectOrdered(item.count);
  }
  const ValueRange range{Value::Integer(1), Value::Integer(100)};
  if (const auto* kll = dynamic_cast<Kll*>(&synopsis)) {
    kll->Quantile(0.5);
    ExpectOrdered(kll->Count(range));
  }
  if (const auto* histogram = dynamic_cast<Histogram*>(&synopsis)) {
    histogram->Buckets();
    ExpectOrdered(histogram->Count(range));
    ExpectOrdered(histogram->Sum(range));
    Histogram(*histogram).Compact();
  }
  if (const auto* wavelet = dynamic_cast<Wavelet*>(&synopsis)) {
    wavelet->Coefficients();
    ExpectOrdered(wavelet->Sum(range));
    ExpectOrdered(wavelet->Point(range.lower));
  }
  if (const auto* grid = dynamic_cast<GridHistogram*>(&synopsis))
    ExpectOrdered(grid->Count(std::vector{range, range}));
  synopsis.Merge(synopsis);
  const Vector column = Vector::Repeat(Value::Integer(77), 40);
  if (synopsis.input().columns == 2) return synopsis.Update(std::vector{&column, &column});
  synopsis.Update(Numbers(40));
}

}  // namespace circa::synopses
