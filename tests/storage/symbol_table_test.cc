#include "storage/symbol_table.h"

#include <gtest/gtest.h>

#include <string>

#include "base/random.h"
#include "kernels/dispatch.h"

namespace circa {
namespace {

// Words from a small stock and, one time in `noise`, any byte. 8 more bytes follow the text.
std::string Prose(uint64_t seed, size_t size, uint64_t noise) {
  const std::array<std::string, 6> words = {"the ", "quiet ", "harbour, ", std::string(2, '\0'),
                                            "é",    "\xff"};
  std::string text;
  for (uint64_t i = 0; text.size() < size + 8; ++i) {
    const uint64_t random = RandomAt(seed, i);
    text += random % noise == 0 ? std::string(1, static_cast<char>(random >> 32))
                                : words[(random >> 8) % words.size()];
  }
  return text;
}

TEST(SymbolTable, GivesBackAnyTextWhateverItLearnedFrom) {
  for (const size_t sample_size : {0, 7, 5000}) {
    const std::string sample = Prose(1, sample_size, 50);
    const SymbolCoder coder({sample.data(), sample_size});
    for (const uint64_t noise : {1, 5, 1000}) {
      for (const size_t size : {0, 1, 2, 23, 24, 25, 64, 65, 10'001}) {
        const std::string text = Prose(2, size, noise);
        std::vector<uint8_t> codes(2 * size);
        codes.resize(coder.Compress({text.data(), size}, codes.data()));
        std::string back(size + 9, '?');
        ASSERT_TRUE(coder.table().Expand(codes, back.data(), size));
        ASSERT_EQ(back.substr(0, size), text.substr(0, size));
        EXPECT_FALSE(coder.table().Expand(codes, back.data(), size + 1));
        EXPECT_TRUE(sample_size < 5000 || noise < 1000 || size < 10'000 || codes.size() * 3 < size);
      }
    }
  }
}

TEST(SymbolTable, ExpandsLongTextsAmidEscapes) {
  const auto letters = [](uint64_t seed, size_t size) {
    std::string text;
    while (text.size() < size) text += "abc"[RandomAt(seed, text.size()) % 3];
    return text;
  };
  const std::string sample = letters(1, 5008);
  const SymbolCoder coder({sample.data(), 5000});
  const std::string_view awkward("x\0\xff", 3);
  for (const auto& [strangers, count] :
       {std::pair<std::string_view, size_t>("xy", 4000), {awkward, 4000}, {"xy", 30}}) {
    std::string text = letters(2, 50'008);
    for (size_t i = 0; i < count; ++i)
      text[RandomAt(3, i) % text.size()] = i % 500 == 0 ? strangers[i % strangers.size()] : 'z';
    const size_t size = text.size() - 8;
    std::vector<uint8_t> codes(2 * size);
    codes.resize(coder.Compress({text.data(), size}, codes.data()));
    std::string back(size + 8, '?');
    ASSERT_TRUE(coder.table().Expand(codes, back.data(), size));
    ASSERT_EQ(back.substr(0, size), text.substr(0, size));

    for (const std::string_view target : SupportedTargets()) {
      ForceTarget(target);
      for (const size_t length : {1, 30, 3000}) {
        std::string parts(size + 8, '?');
        ExpandedPrefix done;
        std::vector<size_t> starts;
        for (size_t at = 0; at + length <= size; at += length + RandomAt(length, at) % 900) {
          ASSERT_TRUE(coder.table().ExpandPart(codes, parts.data(), at, at + length, done));
          starts.push_back(at);
        }
        for (const size_t at : starts) ASSERT_EQ(parts.substr(at, length), text.substr(at, length));
      }
    }
    ForceTarget(SupportedTargets().front());
  }
}

}  // namespace
}  // namespace circa
