// The kernels of texts and of real functions, on every target, against the standard library.
#include "kernels/texts.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string>
#include <vector>

#include "base/random.h"
#include "base/vector.h"
#include "kernels/dispatch.h"
#include "kernels/hash_texts.h"
#include "kernels/planes.h"
#include "kernels/real_functions.h"
#include "kernels/waves.h"

namespace circa {
namespace {

class ScalarKernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { ForceTarget(GetParam()); }
  void TearDown() override { ForceTarget(SupportedTargets().front()); }
};

std::string RandomText(uint64_t seed, size_t size, std::string_view letters) {
  std::string text;
  while (text.size() < size) text += letters[RandomAt(seed, text.size()) % letters.size()];
  return text;
}

size_t FindInOne(std::string_view text, std::string_view sought) {
  int64_t place = 0;
  FindInEach({&text, 1}, sought, &place);
  return place;
}

// Returns whether the text is ASCII.
bool LowerOne(std::string_view text, std::string& out) {
  bool beyond_ascii = false;
  EXPECT_EQ(ChangeCases({&text, 1}, 'A', out.data(), &beyond_ascii), out.data() + text.size());
  return !beyond_ascii;
}

TEST(TextOrder, AgreesWithTheStandardLibrary) {
  for (size_t size = 0; size < 40; ++size) {
    const std::string text = RandomText(size, size, "a\xe0");
    for (size_t place = 0; place <= size; ++place) {
      std::string other = text;
      other.replace(place, 1, "b");
      for (const std::string& b : {other, text, text.substr(0, place)}) {
        ASSERT_EQ(SameText(text, b), text == b);
        ASSERT_EQ(TextLess(text, b), text < b);
        ASSERT_EQ(TextLess(b, text), b < text);
      }
    }
  }
}

TEST_P(ScalarKernels, WorkOnTextsOfEveryLength) {
  for (size_t size = 0; size < 300; ++size) {
    const std::string text = RandomText(size, size, size % 2 == 0 ? "@AZ[az" : "aZ\x80\xbf\xc0");
    for (size_t length = 0; length < 7; ++length) {
      const std::string sought = RandomText(length + 1000, length, "aZ");
      ASSERT_EQ(ForTexts().find(text, sought), text.find(sought));
      ASSERT_EQ(FindInOne(text, sought), text.find(sought));
    }
    const auto starts = [](char byte) { return (byte & 0xc0) != 0x80; };
    ASSERT_EQ(ForTexts().count_characters(text), std::ranges::count_if(text, starts));
    std::string lower = text;
    for (char& byte : lower) byte = byte == 'A' ? 'a' : byte == 'Z' ? 'z' : byte;
    std::string out(size + kTextSlack + 1, '?');
    // Clang 19 miscompiles find_first_of for a constant set of bytes beyond ASCII.
    ASSERT_EQ(LowerOne(text, out),
              std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; }));
    ASSERT_EQ(out.substr(0, size) + out.back(), lower + '?');
    ForTexts().copy(text, out.data());
    ASSERT_EQ(out.substr(0, size) + out.back(), text + '?');
  }
}

TEST_P(ScalarKernels, GiveTheSinesAndCosinesOfTheCLibrary) {
  std::vector<double> x = {0.0, -0.0, 5e-324, 1e300, INFINITY, NAN};
  for (int turns = -500; turns < 500; ++turns) x.push_back(turns * M_PI / 4);
  for (uint64_t i = 0; i < 300'000; ++i) {
    const auto random = static_cast<double>(static_cast<int64_t>(RandomAt(1, i)));
    x.push_back(std::ldexp(random, static_cast<int>(i % 2 == 0 ? 27 : i % 50) - 88));
  }
  std::vector<double> sines(x.size());
  std::vector<double> cosines(x.size());
  ComputeWave(Wave::kSine, x, sines.data());
  ComputeWave(Wave::kCosine, x, cosines.data());
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_EQ(OrderedBits(sines[i]), OrderedBits(std::sin(x[i]))) << x[i];
    ASSERT_EQ(OrderedBits(cosines[i]), OrderedBits(std::cos(x[i]))) << x[i];
  }
}

TEST_P(ScalarKernels, IgnoreWhatFollowsATextAndStayInItsPage) {
  const auto page = static_cast<size_t>(getpagesize());
  auto* memory = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(memory + page, page, PROT_NONE), 0);
  for (size_t size = 0; size < 140; ++size) {
    const std::string clean = std::string(size, 'a') + std::string(kTextSlack, '\0');
    for (size_t gap = 0; gap < 70; ++gap) {
      std::fill_n(memory, page, '\x80');
      const std::string_view text(memory + page - gap - size, size);
      std::fill_n(memory + page - gap - size, size, 'a');
      ASSERT_EQ(ForTexts().find(text, "a\x80"), std::string_view::npos);
      ASSERT_EQ(FindInOne(text, "a\x80"), std::string_view::npos);
      ASSERT_EQ(FindInOne(text, "aaaaa"), text.find("aaaaa"));
      ASSERT_EQ(FindInOne(text, {"\0", 1}), std::string_view::npos);
      int64_t count = -1;
      CountInEach({&text, 1}, &count);
      ASSERT_EQ(count, size);
      std::string out(size + kTextSlack, '?');
      ASSERT_TRUE(LowerOne(text, out));
      std::array<std::string_view, 2> texts = {text, {clean.data(), size}};
      std::array<uint64_t, 2> hashes{};
      HashTexts(texts, hashes.data());
      ASSERT_EQ(hashes[0], hashes[1]);
      std::string packed(2 * size + 1, '?');
      PackTexts(texts, packed.data());
      ASSERT_EQ(packed, std::string(2 * size, 'a') + '?');
    }
  }
  munmap(memory, 2 * page);
}

std::vector<double> AwkwardReals() {
  std::vector<double> values;
  for (const double size : {0.0, 5e-324, 0.49999999999999994, 0.5, 1.0, 1.5, 2.5, 2.7, 0x1p52 - 0.5,
                            0x1p52 + 1, 1e308, HUGE_VAL, std::nan("")}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

TEST_P(ScalarKernels, RoundAsTheLibraryDoes) {
  const std::vector<double> values = AwkwardReals();
  double (*const references[])(double) = {std::round, std::trunc, std::floor, std::ceil};
  for (size_t mode = 0; mode < 4; ++mode) {
    for (const double unit : {1.0, 100.0}) {
      std::vector<double> out(values.size());
      RoundToUnit(static_cast<ToWholeBy>(mode), values.data(), unit, values.size(), out.data());
      for (size_t i = 0; i < values.size(); ++i) {
        const double rounded = references[mode](values[i] * unit) / unit;
        ASSERT_EQ(std::bit_cast<uint64_t>(out[i]),
                  std::bit_cast<uint64_t>(std::isfinite(rounded) ? rounded : values[i]))
            << values[i] << " in mode " << mode;
      }
    }
  }
}

TEST_P(ScalarKernels, CompareRealsInTheOrderOfSql) {
  std::vector<double> values = AwkwardReals();
  values.resize(64);
  for (const double b : AwkwardReals()) {
    for (const Arithmetic op :
         {Arithmetic::kEqual, Arithmetic::kNotEqual, Arithmetic::kLess, Arithmetic::kLessEqual}) {
      std::vector<int64_t> out(values.size());
      CompareReals(op, {values.data()}, {nullptr, b}, values.size(), out.data());
      for (size_t i = 0; i < values.size(); ++i) {
        const bool less = SqlLess(values[i], b);
        const bool more = SqlLess(b, values[i]);
        const bool truths[] = {!less && !more, less || more, less, !more};
        ASSERT_EQ(out[i], truths[static_cast<int>(op) - static_cast<int>(Arithmetic::kEqual)]);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, ScalarKernels, testing::ValuesIn(SupportedTargets()),
                         [](const auto& target) { return target.param; });

}  // namespace
}  // namespace circa
