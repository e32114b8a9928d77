// Compresses text by giving one-byte codes to its commonest runs of up to 8 bytes, after the idea
// of FSST (Boncz, Neumann and Leis). On short strings it is smaller than LZ4 and expands faster.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/expand_symbols.h"

namespace circa {

// Stored as it is.
struct SymbolTable {
  static constexpr size_t kSymbols = 255;
  // Is followed by a byte that stands for itself.
  static constexpr uint8_t kEscape = 255;

  std::array<uint64_t, kSymbols + 1> bytes{};
  std::array<uint8_t, kSymbols + 1> lengths{};

  // Writes `size` bytes, and may write 8 more. False if the codes give another number.
  bool Expand(std::span<const uint8_t> codes, char* out, size_t size) const;
  // Writes the bytes from `begin` to `limit` of the same, and may spoil later ones. `done` tells
  // how far an earlier call got, and the bytes before that stay. False if the codes end too soon.
  bool ExpandPart(std::span<const uint8_t> codes, char* text, size_t begin, size_t limit,
                  ExpandedPrefix& done) const;
};

class SymbolCoder {
 public:
  // Learns its symbols from `sample`. Every text that it takes is followed by 8 readable bytes.
  explicit SymbolCoder(std::string_view sample);

  const SymbolTable& table() const { return table_; }
  // `out` has room for twice the text. Returns the number of codes.
  size_t Compress(std::string_view text, uint8_t* out) const;

 private:
  struct Symbol {
    uint64_t bytes = 0;
    uint8_t length = 0;
    uint8_t code = SymbolTable::kEscape;
  };
  // A symbol of 3 bytes or more, found by its first three. An empty one matches nothing.
  struct Slot {
    uint64_t bytes = 1;
    uint64_t mask = 0;
    uint32_t match = 0;
  };

  // The length and, in the low byte, the code of the symbol that starts the text.
  static uint32_t Match(const Slot* long_symbols, const uint16_t* short_matches, const char* text);
  std::vector<Symbol> Candidates(std::string_view sample) const;
  void Adopt(std::span<const Symbol> candidates);

  SymbolTable table_;
  std::vector<Slot> long_symbols_;
  std::vector<uint16_t> short_matches_;  // by the first two bytes
};

}  // namespace circa
