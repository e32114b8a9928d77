// The serialised form, and readers that face bytes from anywhere.
#include "synopses/bytes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "base/random.h"
#include "base/vector.h"
#include "circa/distributions.h"
#include "circa/error.h"
#include "circa/sketches.h"
#include "storage/checksums.h"

namespace circa::synopses {
namespace {

using Bytes = std::vector<uint8_t>;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<int64_t> Numbers(size_t count) {
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Each kind in each of its forms.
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

// Mends the length and the checksum.
Bytes Sealed(Bytes bytes) {
  const uint64_t length = bytes.size();
  std::memcpy(&bytes[6], &length, 8);
  const uint64_t checksum = Checksum(std::span(bytes).first(length - 8));
  std::memcpy(&bytes[length - 8], &checksum, 8);
  return bytes;
}

auto Reading(const Bytes& bytes) {
  return [=] { Synopsis::Deserialize(bytes); };
}

void ExpectOrdered(const Estimate& estimate) {
  EXPECT_TRUE(estimate.lower <= estimate.value && estimate.value <= estimate.upper);
}

void Use(Synopsis& synopsis) {
  if (const auto* sketch = dynamic_cast<HyperLogLog*>(&synopsis))
    ExpectOrdered(sketch->EstimateDistinct());
  if (const auto* sketch = dynamic_cast<MinimumValues*>(&synopsis))
    ExpectOrdered(sketch->EstimateDistinct());
  if (const auto* sketch = dynamic_cast<CountMin*>(&synopsis))
    ExpectOrdered(sketch->EstimateJoinSize(*sketch));
  if (const auto* sketch = dynamic_cast<CountSketch*>(&synopsis))
    ExpectOrdered(sketch->EstimateJoinSize(*sketch));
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
    ExpectOrdered(histogram->Sum(range));
  }
  if (const auto* wavelet = dynamic_cast<Wavelet*>(&synopsis)) ExpectOrdered(wavelet->Sum(range));
  if (const auto* grid = dynamic_cast<GridHistogram*>(&synopsis))
    ExpectOrdered(grid->Count(std::vector{range, range}));
  synopsis.Merge(synopsis);
  const Vector column = Vector::Repeat(Value::Integer(77), 40);
  if (synopsis.input().columns == 2) return synopsis.Update(std::vector{&column, &column});
  synopsis.Update(Numbers(40));
}

TEST(SynopsisBytes, ReadBackAsTheyWere) {
  for (const Bytes& bytes : Examples()) EXPECT_EQ(Synopsis::Deserialize(bytes)->Serialize(), bytes);
}

TEST(SynopsisBytes, EveryTruncationAndFlipIsRefused) {
  for (Bytes bytes : Examples()) {
    for (size_t size = 0; size < bytes.size(); ++size) {
      const Bytes cut(bytes.data(), bytes.data() + size);
      EXPECT_THAT(Reading(cut), ThrowsMessage<Error>(HasSubstr("cut short")));
      if (size >= 22) {
        EXPECT_THAT(Reading(Sealed(cut)), ThrowsMessage<Error>(HasSubstr("damaged")));
      }
      bytes[size] ^= 1 << size % 8;
      EXPECT_THROW(Synopsis::Deserialize(bytes), Error);
      bytes[size] ^= 1 << size % 8;
    }
    bytes.push_back(0);
    EXPECT_THAT(Reading(bytes), ThrowsMessage<Error>(HasSubstr("too long")));
    EXPECT_THAT(Reading(Sealed(bytes)), ThrowsMessage<Error>(HasSubstr("more follows")));
  }
}

TEST(SynopsisBytes, OtherKindsAndVersionsAreNamed) {
  const Bytes bytes = CountMin().Serialize();
  EXPECT_EQ(DeserializeAs<CountMin>(bytes).depth(), 5);
  EXPECT_THAT([&] { DeserializeAs<CountSketch>(bytes); },
              ThrowsMessage<Error>(HasSubstr("as count_sketch: its kind is count_min")));
  for (const auto& [place, message] :
       {std::pair{0, "do not start"}, {4, "version 99"}, {5, "kind 99"}}) {
    Bytes changed = bytes;
    changed[place] = 99;
    EXPECT_THAT(Reading(Sealed(changed)), ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST(SynopsisBytes, ASizeThatTheBytesDoNotBackIsRefused) {
  Writer out(Kind::kCountMin, 0);
  for (const uint64_t field : {0, 0, 1 << 28, 1, 0, 0}) out.PutVarint(field);
  EXPECT_THAT(Reading(std::move(out).Finish()), ThrowsMessage<Error>(HasSubstr("end too early")));
}

TEST(SynopsisBytes, ChangedFieldsAreRefusedOrUsable) {
  size_t accepted = 0;
  uint64_t draws = 0;
  for (const Bytes& example : Examples()) {
    for (int trial = 0; trial < 1000; ++trial) {
      Bytes bytes = example;
      for (int change = 0; change <= trial % 3; ++change) {
        const uint64_t random = RandomAt(1, draws++);
        bytes[14 + Below(random, bytes.size() - 22)] = trial % 2 == 0 ? random % 4 : random;
      }
      std::unique_ptr<Synopsis> synopsis;
      try {
        synopsis = Synopsis::Deserialize(Sealed(bytes));
        EXPECT_LE(synopsis->bytes(), 1024 + 64 * bytes.size());
        Use(*synopsis);
      } catch (const Error&) {
        continue;
      }
      ++accepted;
      EXPECT_NO_THROW(Synopsis::Deserialize(synopsis->Serialize()));
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace circa::synopses
