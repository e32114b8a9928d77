#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace circa {

struct ExpandedPrefix {
  size_t codes = 0;
  size_t bytes = 0;
};

// Replaces the leading codes by their symbols, and leaves the others to the caller: the last few,
// and perhaps all from about the first byte 0 or 255. Code 255 has no symbol, and is followed by a
// byte that stands for itself.
ExpandedPrefix ExpandSymbols(std::span<const uint64_t, 256> symbols,
                             std::span<const uint8_t, 256> lengths, std::span<const uint8_t> codes,
                             std::span<char> out);

// Passes over leading codes that stand for at most `bytes`. It may stop some dozens of codes short.
ExpandedPrefix SkipSymbols(std::span<const uint8_t, 256> lengths, std::span<const uint8_t> codes,
                           size_t bytes);

}  // namespace circa
