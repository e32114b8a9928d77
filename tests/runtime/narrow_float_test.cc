// The public narrow-float functions: their arguments, and their sharing of work among threads.
#include "circa/narrow_float.h"

#include <gmock/gmock.h>

#include <cmath>
#include <span>
#include <vector>

#include "base/random.h"
#include "circa/error.h"

namespace circa::narrow {
namespace {

using testing::ElementsAre;

auto Refuses(const char* words) { return testing::ThrowsMessage<Error>(testing::HasSubstr(words)); }

std::vector<float> ManyValues() {
  std::vector<float> values(300'001);
  for (size_t i = 0; i < values.size(); ++i) values[i] = UnitInterval(RandomAt(1, i));
  return values;
}

TEST(NarrowFloat, ComputesOnPackedNumbers) {
  std::vector<float> values = {0.3F, 17, -1000};
  std::vector<uint8_t> bytes(values.size());
  Convert(values, {bytes, kE4m3}, {.saturate = true});
  EXPECT_THAT(bytes, ElementsAre(0x2a, 0x58, 0xfe));
  EXPECT_EQ(Sum({bytes, kE4m3}), 0.3125 + 16 - 448);
  EXPECT_EQ(Dot({bytes, kE4m3}, std::vector{16.0, 1.0, 0.5}), 5 + 16 - 224);
  Multiply({bytes, kE4m3}, {bytes, kE4m3}, values, kBf16);
  EXPECT_THAT(values, ElementsAre(0.09765625, 256, 200704));
  Add({bytes, kE4m3}, values, {bytes, kE5m2}, kE5m2);
  Convert({bytes, kE5m2}, values);
  EXPECT_THAT(values, ElementsAre(0.4375, 256, INFINITY));
}

TEST(NarrowFloat, ThreadsAndPiecesChangeNothing) {
  const std::vector<float> values = ManyValues();
  std::vector<float> whole(values.size());
  Round(values, whole, kE4m3, {.rounding = Rounding::kStochastic, .seed = 5});
  std::vector<float> pieces = values;
  for (size_t first = 0; first < pieces.size(); first += 100'003) {
    const auto piece =
        std::span(pieces).subspan(first, std::min<size_t>(100'003, pieces.size() - first));
    Round(piece, piece, kE4m3, {Rounding::kStochastic, false, 5, first, 1});
  }
  EXPECT_TRUE(whole == pieces);

  long double dot = 0;
  for (const float value : values) dot += double{value} * value;
  EXPECT_NEAR(Dot(values, values), dot, 1e-8);
  for (const int threads : {1, 2, 64}) EXPECT_EQ(Dot(values, values, threads), Dot(values, values));
}

TEST(NarrowFloat, TakesEmptyArrays) {
  std::vector<double> none;
  Round(none, none, kF16);
  EXPECT_EQ(Sum(none), 0);
}

TEST(NarrowFloat, RefusesBadArgumentsBeforeWriting) {
  std::vector<double> doubles = {1, 2, NAN};
  std::vector<float> floats(3);
  std::vector<uint8_t> bytes(3);
  const std::span all(doubles);
  EXPECT_THAT([&] { FormatNamed("e9m9"); }, Refuses("unknown format \"e9m9\""));
  EXPECT_THAT([&] { Round(doubles, doubles, {12, 3}); }, Refuses("1 to 11 exponent bits"));
  EXPECT_THAT([&] { Round(doubles, doubles, {1, 0}); }, Refuses("only number is zero"));
  EXPECT_THAT([&] { Round(doubles, doubles, {11, 3, false}); }, Refuses("range of doubles"));
  EXPECT_THAT([&] { Round(all.first(2), floats, kF16); }, Refuses("2 and 3 elements"));
  EXPECT_THAT([&] { Dot(all.first(2), floats); }, Refuses("2 and 3 elements"));
  EXPECT_THAT([&] { Round(all.first(2), all.last(2), kF16); }, Refuses("overlaps"));
  EXPECT_THAT([&] { Convert(doubles, {bytes, kF16}); }, Refuses("integers of 8 bits"));
  EXPECT_THAT([&] { Convert(doubles, {bytes, {5, 0}}); }, Refuses("cannot store NaN"));
  EXPECT_THAT([&] { Round(doubles, floats, {8, 30}); }, Refuses("round them twice"));
  EXPECT_THAT([&] { Add(floats, floats, floats, {8, 30}); }, Refuses("round them twice"));
  EXPECT_THAT([&] { Sum(doubles, -1); }, Refuses("-1 threads"));
  EXPECT_THAT(floats, ElementsAre(0, 0, 0));
  EXPECT_THAT(bytes, ElementsAre(0, 0, 0));
}

}  // namespace
}  // namespace circa::narrow
