// Each kernel of the scan, on every target, against a row-by-row reference.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/random.h"
#include "kernels/arithmetic.h"
#include "kernels/bit_serial.h"
#include "kernels/decode.h"
#include "kernels/dispatch.h"
#include "kernels/find_text.h"
#include "kernels/reduce.h"
#include "kernels/squares.h"

namespace circa {
namespace {

constexpr std::array<size_t, 7> kRowCounts = {0, 1, 63, 512, 700, 4095, 4096};
constexpr std::array kDensities = {0.0, 0.01, 0.5, 1.0};
constexpr size_t kRoom = kTileRows + kDecodeSlack;

class ScanKernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { ForceTarget(GetParam()); }
  void TearDown() override { ForceTarget(SupportedTargets().front()); }

  uint64_t Random() { return RandomAt(7, counter_++); }

  Mask RandomMask(size_t rows, double density) {
    Mask mask{};
    for (size_t row = 0; row < rows; ++row) {
      mask.words[row / 64] |= uint64_t{UnitInterval(Random()) < density} << (row % 64);
    }
    return mask;
  }

  // Random codes for a tile that starts at block 3 of its column.
  PlaneSpan RandomPlanes(int width, size_t rows) {
    constexpr size_t kFirst = 3;
    PlaneView view{nullptr, kFirst + kTileBlocks, width};
    bytes_.assign(view.bytes() + kBlockBytes, 0);
    view.data = bytes_.data();
    codes_.clear();
    for (size_t row = 0; row < rows; ++row) {
      // Half of the codes share all but their last bits, so that comparisons reach those.
      const uint64_t bits = Random() % 2 == 0 ? Random() : 0x5555555555555555 ^ Random() % 4;
      codes_.push_back(width == 0 ? 0 : bits & ~uint64_t{0} >> (64 - width));
      for (int bit = 0; bit < width; ++bit) {
        const size_t plane = view.PlanesIn(bit / 8) - 1 - bit % 8;
        const size_t start = view.Offset(bit / 8, kFirst + row / kBlockRows) + plane * kBlockBytes;
        bytes_[start + row % kBlockRows / 8] |= (codes_.back() >> bit & 1) << (row % 8);
      }
    }
    return {view, kFirst, BlocksFor(rows)};
  }

  template <typename Check>
  void ForShapes(const Check& check) {
    for (const size_t rows : kRowCounts) {
      for (const double density : kDensities) {
        SCOPED_TRACE(testing::Message() << rows << " rows at " << density);
        check(rows, RandomMask(rows, density));
      }
    }
  }

  static std::vector<size_t> RowsOf(const Mask& mask, size_t rows) {
    std::vector<size_t> found;
    for (size_t row = 0; row < BlocksFor(rows) * kBlockRows; ++row) {
      if (mask.Test(row)) found.push_back(row);
    }
    return found;
  }

  uint64_t counter_ = 0;
  Buffer<uint8_t> bytes_;
  std::vector<uint64_t> codes_;
};

TEST_P(ScanKernels, MasksCombineCompactAndExpand) {
  ForShapes([&](size_t rows, const Mask& kept) {
    const size_t blocks = BlocksFor(rows);
    const Mask other = RandomMask(rows, 0.5);
    const std::vector<size_t> places = RowsOf(kept, rows);
    std::vector<size_t> both;
    std::vector<size_t> ranks;
    std::vector<int64_t> flags(rows);
    for (size_t rank = 0; rank < places.size(); ++rank) {
      flags[places[rank]] = 2;
      if (!other.Test(places[rank])) continue;
      both.push_back(places[rank]);
      ranks.push_back(rank);
    }
    Mask out;
    Mask back;
    EXPECT_EQ(CountRows(kept, blocks), places.size());
    EXPECT_EQ(CombineMasks(MaskOp::kAnd, kept, other, blocks, out), both.size());
    EXPECT_EQ(RowsOf(out, rows), both);
    EXPECT_EQ(CombineMasks(MaskOp::kAndNot, kept, other, blocks, out), places.size() - both.size());
    EXPECT_EQ(CombineMasks(MaskOp::kOr, kept, other, blocks, out),
              places.size() + RowsOf(other, rows).size() - both.size());
    CompactMask(other, kept, blocks, out);
    EXPECT_EQ(RowsOf(out, rows), ranks);
    ExpandMask(out, kept, blocks, back);
    EXPECT_EQ(RowsOf(back, rows), both);
    std::vector<int64_t> ids = flags;
    ids.resize(kRoom);
    std::array<Mask, 3> by_id;
    MasksOfIds(ids.data(), rows, by_id);
    EXPECT_EQ(RowsOf(by_id[2], rows), places);
    EXPECT_EQ(CountRows(by_id[0], blocks), rows - places.size());
    MaskFromFlags(flags.data(), rows, out);
    EXPECT_EQ(RowsOf(out, rows), places);
    MaskFromFlags(std::vector<uint8_t>(flags.begin(), flags.end()).data(), rows, out);
    EXPECT_EQ(RowsOf(out, rows), places);
  });
}

TEST_P(ScanKernels, RangesAndSumsOnPlanes) {
  for (const int width : {1, 5, 8, 9, 24, 26, 41, 52, 64}) {
    ForShapes([&](size_t rows, const Mask& mask) {
      const PlaneSpan span = RandomPlanes(width, rows);
      const uint64_t top = ~uint64_t{0} >> (64 - width);
      const uint64_t a = Random() & top;
      const uint64_t b = 0x5555555555555555 & top;
      for (const CodeRange range :
           {CodeRange{0, b}, {b, top}, {b, b}, {std::min(a, b), std::max(a, b)}}) {
        std::vector<size_t> expected = RowsOf(mask, rows);
        std::erase_if(expected, [&](size_t row) {
          return codes_[row] < range.first || codes_[row] > range.last;
        });
        Mask out;
        SelectRange(span, range, mask, out);
        ASSERT_EQ(RowsOf(out, rows), expected) << width << " bits";
      }
      if (width > kMaxSummedPlanes) return;
      uint64_t sum = 0;
      for (const size_t row : RowsOf(mask, rows)) sum += codes_[row];
      EXPECT_EQ(SumCodes(span, mask), sum) << width << " bits";
      if (width <= kMaxSquaredPlanes) {
        uint64_t squares = 0;
        for (const size_t row : RowsOf(mask, rows)) squares += codes_[row] * codes_[row];
        EXPECT_EQ(SumSquaredCodes(span, mask).sum, sum) << width << " bits";
        EXPECT_EQ(SumSquaredCodes(span, mask).squares, squares) << width << " bits";
      }
      if (width + 11 > kMaxSummedPlanes) return;
      const Buffer<uint8_t> first_bytes = std::move(bytes_);
      const std::vector<uint64_t> first_codes = codes_;
      const ProductSums sums = SumProducts(span, RandomPlanes(11, rows), mask);
      ProductSums expected{sum};
      for (const size_t row : RowsOf(mask, rows)) {
        expected.b += codes_[row];
        expected.products += codes_[row] * first_codes[row];
      }
      EXPECT_EQ(std::tie(sums.a, sums.b, sums.products),
                std::tie(expected.a, expected.b, expected.products));
    });
  }
}

TEST_P(ScanKernels, SumsHoldATileOfTheLargestCodes) {
  const Buffer<uint8_t> ones(kMaxSummedPlanes * kTileBlocks * kBlockBytes, 0xff);
  const auto span_of = [&](int width) {
    return PlaneSpan{{ones.data(), kTileBlocks, width}, 0, kTileBlocks};
  };
  const auto top = [](int width) { return (uint64_t{1} << width) - 1; };
  Mask all;
  all.Fill(kTileRows);
  EXPECT_EQ(CountRows(all, kTileBlocks), kTileRows);
  for (int a = 0; a <= kMaxSummedPlanes; ++a) {
    for (int b = 0; a + b <= kMaxSummedPlanes; ++b) {
      const ProductSums sums = SumProducts(span_of(a), span_of(b), all);
      ASSERT_EQ(std::tuple(sums.a, sums.b, sums.products),
                std::tuple(kTileRows * top(a), kTileRows * top(b), kTileRows * top(a) * top(b)))
          << a << " and " << b << " bits";
    }
    if (a > kMaxSquaredPlanes) continue;
    ASSERT_EQ(SumSquaredCodes(span_of(a), all).squares, kTileRows * top(a) * top(a)) << a;
  }
}

TEST_P(ScanKernels, DecodingScalesByAnyStep) {
  constexpr int64_t kHalf = int64_t{1} << 31;
  for (const int width : {3, 24, 25, 32, 40}) {
    const PlaneSpan span = RandomPlanes(width, 700);
    for (const int64_t step : {int64_t{-1}, int64_t{100}, kHalf - 1, kHalf, -kHalf, -kHalf - 1}) {
      const CodeScale scale{Random(), static_cast<uint64_t>(step)};
      std::vector<int64_t> values(kRoom);
      DecodeIntegers(span, {nullptr, codes_.size()}, scale, values.data());
      for (size_t row = 0; row < codes_.size(); ++row) {
        ASSERT_EQ(static_cast<uint64_t>(values[row]), scale.base + scale.step * codes_[row])
            << width << " bits by " << step;
      }
    }
  }
}

TEST_P(ScanKernels, DecodingGivesBackTheChosenCodes) {
  for (const int width : {0, 1, 2, 3, 4, 6, 7, 8, 13, 24, 32, 33, 48, 56, 64}) {
    ForShapes([&](size_t rows, const Mask& mask) {
      const PlaneSpan span = RandomPlanes(width, rows);
      const std::vector<size_t> places = RowsOf(mask, rows);
      const RowChoice choice{places.size() == rows ? nullptr : &mask, places.size()};
      std::vector<int64_t> integers(kRoom);
      std::vector<double> fractions(kRoom);
      std::vector<double> reals(kRoom);
      std::vector<uint8_t> small(places.size());
      DecodeIntegers(span, choice, {~uint64_t{9}, 3}, integers.data());
      DecodeFractions(span, choice, {~uint64_t{9}, 3}, 100, fractions.data());
      DecodeOrderedBits(span, choice, {}, reals.data());
      if (width >= 1 && width <= 8) DecodeBytes(span, choice, small.data());
      for (size_t i = 0; i < places.size(); ++i) {
        const uint64_t code = codes_[places[i]];
        const auto scaled = static_cast<int64_t>(code * 3 - 10);
        ASSERT_EQ(integers[i], scaled) << width << " bits";
        ASSERT_EQ(std::bit_cast<uint64_t>(reals[i]),
                  std::bit_cast<uint64_t>(FromOrderedBits(code)));
        ASSERT_TRUE(width > 48 || fractions[i] == static_cast<double>(scaled) / 100);
        ASSERT_TRUE(width > 8 || small[i] == code);
      }
    });
  }
}

TEST_P(ScanKernels, FloatLanesStayWithinTheirStatedError) {
  // Codes that span 4 binades above 1, and codes that span every sign and size below 2^9.
  for (const auto& [least, width, shift] :
       {std::tuple{1.0, 17, 37}, {1.0, 0, 40}, {-511.0, 24, 39}, {1.0, 8, 46}}) {
    ForShapes([&](size_t rows, const Mask& mask) {
      const PlaneSpan span = RandomPlanes(width, rows);
      const CodeScale scale{OrderedBits(least), uint64_t{1} << shift};
      Buffer<float> floats(kTileRows);
      DecodeNarrowReals(span, scale, 8, floats.data());
      double sum = 0;
      double squares = 0;
      const std::vector<size_t> places = RowsOf(mask, rows);
      for (const size_t row : places) {
        const double value = FromOrderedBits(scale.base + codes_[row] * scale.step) / 256;
        ASSERT_NEAR(floats[row], value, std::abs(value) * 0x1p-20 + 0x1p-63) << width << " bits";
        sum += value;
        squares += value * value;
      }
      const double error = static_cast<double>(places.size()) * 0x1p-17;
      EXPECT_NEAR(SumSelected(floats.data(), nullptr, mask, rows), sum, error);
      EXPECT_NEAR(SumSelected(floats.data(), floats.data(), mask, rows), squares, 2 * error);
    });
  }
}

TEST_P(ScanKernels, ArithmeticMatchesPlainOperators) {
  constexpr size_t kRows = 1001;
  std::vector<int64_t> a(kRoom);
  std::vector<int64_t> flags(kRoom);
  std::vector<uint8_t> valid(kRows);
  for (size_t row = 0; row < kRows; ++row) {
    a[row] = static_cast<int64_t>(Random()) >> 34;
    flags[row] = valid[row] = Random() % 2;
  }
  std::vector<std::vector<int64_t>> out(8, a);
  std::vector<double> reals(kRoom);
  std::vector<double> ratios(kRoom);
  Compute(Arithmetic::kMultiply, {a.data()}, {a.data()}, kRows, out[0].data());
  Compute(Arithmetic::kSubtract, {nullptr, 7}, {a.data()}, kRows, out[1].data());
  ScaleIntegers(a.data(), -3, {flags.data()}, kRows, out[2].data());
  Choose(flags.data(), {a.data()}, {nullptr, 5}, kRows, out[3].data());
  FillNulls(a.data(), valid.data(), 5, kRows, out[4].data());
  Compute(Arithmetic::kDivide, {a.data()}, {nullptr, -7}, kRows, out[5].data());
  Compute(Arithmetic::kLessEqual, {a.data()}, {out[3].data()}, kRows, out[6].data());
  Compute(Arithmetic::kNotEqual, {a.data()}, {out[3].data()}, kRows, out[7].data());
  IntegersToReals(a.data(), 10, kRows, reals.data());
  Compute(Arithmetic::kDivide, {reals.data()}, {nullptr, 3.0}, kRows, ratios.data());
  for (size_t row = 0; row < kRows; ++row) {
    ASSERT_EQ(out[0][row], a[row] * a[row]);
    ASSERT_EQ(out[1][row], 7 - a[row]);
    ASSERT_EQ(out[2][row], flags[row] - 3 * a[row]);
    ASSERT_EQ(out[3][row], flags[row] != 0 ? a[row] : 5);
    ASSERT_EQ(out[4][row], out[3][row]);
    ASSERT_EQ(out[5][row], a[row] / -7);
    ASSERT_EQ(out[6][row] == 1, a[row] <= out[3][row]);
    ASSERT_EQ(out[7][row] == 1, a[row] != out[3][row]);
    ASSERT_EQ(ratios[row], static_cast<double>(a[row]) / 10 / 3);
  }
}

TEST_P(ScanKernels, ReductionsSeeOnlyTheSelectedRows) {
  ForShapes([&](size_t rows, const Mask& mask) {
    std::vector<int64_t> integers(kRoom, std::numeric_limits<int64_t>::max());
    std::vector<double> reals(kRoom, std::nan(""));
    int64_t sum = 0;
    PowerSums powers{};
    uint64_t largest = 0;
    uint64_t smallest = 0;
    for (const size_t row : RowsOf(mask, rows)) {
      integers[row] = static_cast<int64_t>(Random() % 201) - 100;
      reals[row] = static_cast<double>(integers[row]);
      sum += integers[row];
      for (size_t k = 0; k < powers.size(); ++k) powers[k] += std::pow(reals[row] - 3, k + 1);
      largest = std::max(largest, OrderedBits(integers[row]));
      smallest = std::max(smallest, ~OrderedBits(reals[row]));
    }
    const std::vector<int64_t> ones(kRoom, 1);
    const std::array<const int64_t*, 3> columns = {integers.data(), ones.data(), integers.data()};
    std::array<int64_t, 3> sums{};
    SumSelected(columns, mask, rows, sums.data());
    EXPECT_EQ(sums, (std::array<int64_t, 3>{sum, std::ssize(RowsOf(mask, rows)), sum}));
    EXPECT_EQ(SumSelected(reals.data(), mask, rows), sum);
    EXPECT_EQ(SumPowers(reals.data(), mask, rows, 3, 4), powers);
    EXPECT_EQ(SumPowers(integers.data(), mask, rows, 3, 2), (PowerSums{powers[0], powers[1]}));
    EXPECT_EQ(LargestSelected(integers.data(), mask, rows, 0), largest);
    EXPECT_EQ(LargestSelected(reals.data(), mask, rows, ~uint64_t{0}), smallest);
  });
}

TEST_P(ScanKernels, SquaresAreSummedUnderSeveralMasksAtOnce) {
  ForShapes([&](size_t rows, const Mask& mask) {
    std::vector<int64_t> integers(kRoom, std::numeric_limits<int64_t>::max());
    std::vector<double> reals(kRoom, std::nan(""));
    for (const size_t row : RowsOf(mask, rows)) {
      integers[row] = static_cast<int64_t>(Random() % 201) - 100;
      reals[row] = static_cast<double>(integers[row]);
    }
    std::array<Mask, kMasksPerPass> parts;
    std::vector<const Mask*> masks;
    for (Mask& part : parts) {
      CombineMasks(MaskOp::kAnd, mask, RandomMask(rows, 0.6), BlocksFor(rows), part);
      masks.push_back(&part);
      std::array<SumAndSquares<double>, kMasksPerPass> of_reals;
      std::array<SumAndSquares<double>, kMasksPerPass> of_integers;
      SumSquaredValues(reals.data(), masks, rows, of_reals.data());
      SumSquaredValues(integers.data(), masks, rows, of_integers.data());
      for (size_t i = 0; i < masks.size(); ++i) {
        std::pair<double, double> expected;
        for (const size_t row : RowsOf(parts[i], rows)) {
          expected.first += reals[row];
          expected.second += reals[row] * reals[row];
        }
        EXPECT_EQ(std::pair(of_reals[i].sum, of_reals[i].squares), expected);
        EXPECT_EQ(std::pair(of_integers[i].sum, of_integers[i].squares), expected);
      }
    }
  });
}

TEST_P(ScanKernels, EveryNanIsTheLargestReal) {
  std::vector<double> reals(kRoom, std::numeric_limits<double>::infinity());
  reals[9] = -std::nan("");
  EXPECT_TRUE(std::isnan(FromOrderedBits(LargestSelected(reals.data(), RandomMask(20, 1), 20, 0))));
}

TEST_P(ScanKernels, RealSumsRoundAsOnTheBestTarget) {
  std::vector<double> reals(kRoom);
  for (double& real : reals) real = std::exp(20 * UnitInterval(Random()));
  const Mask mask = RandomMask(4000, 0.7);
  const double sum = SumSelected(reals.data(), mask, 4000);
  const PowerSums powers = SumPowers(reals.data(), mask, 4000, 0.1, 4);
  const auto with_squares = [&] {
    std::vector<double> all;
    for (std::vector masks = {&mask}; masks.size() <= kMasksPerPass; masks.push_back(&mask)) {
      std::array<SumAndSquares<double>, kMasksPerPass> found;
      SumSquaredValues(reals.data(), masks, 4000, found.data());
      all.insert(all.end(), {found[0].sum, found[0].squares});
    }
    return all;
  };
  const std::vector<double> squares = with_squares();
  ForceTarget(SupportedTargets().front());
  EXPECT_EQ(with_squares(), squares);
  EXPECT_EQ(SumSelected(reals.data(), mask, 4000), sum);
  EXPECT_EQ(SumPowers(reals.data(), mask, 4000, 0.1, 4), powers);
}

TEST_P(ScanKernels, TextIsFoundWithinRowsOnly) {
  for (const size_t rows : kRowCounts) {
    std::string bytes = "ab";  // before the first row
    std::vector<uint32_t> offsets = {2};
    for (size_t row = 0; row < rows; ++row) {
      for (uint64_t left = Random() % 9; left > 0; --left) bytes += Random() % 2 == 0 ? 'a' : 'b';
      offsets.push_back(static_cast<uint32_t>(bytes.size()));
    }
    bytes.append(64, 'a');
    for (const std::string needle : {"a", "ab", "abbaa"}) {
      std::vector<size_t> expected;
      for (size_t row = 0; row < rows; ++row) {
        const std::string text = bytes.substr(offsets[row], offsets[row + 1] - offsets[row]);
        if (text.find(needle) != std::string::npos) expected.push_back(row);
      }
      Mask found;
      FindText(bytes.data(), offsets.data(), rows, needle, found);
      EXPECT_EQ(RowsOf(found, rows), expected) << needle;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, ScanKernels, testing::ValuesIn(SupportedTargets()),
                         [](const auto& target) { return target.param; });

}  // namespace
}  // namespace circa
