#include "storage/symbol_table.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace circa {
namespace {

constexpr int kSlotBits = 10;
constexpr size_t kLongest = sizeof(uint64_t);
constexpr uint32_t kNoMatch = 1 << 8 | SymbolTable::kEscape;

uint64_t WordAt(const void* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

uint64_t MaskOf(size_t length) { return ~uint64_t{0} >> (64 - 8 * length); }

size_t SlotOf(uint64_t word) {
  return static_cast<uint32_t>(word) * 0x9e377900U >> (32 - kSlotBits);
}

}  // namespace

bool SymbolTable::Expand(std::span<const uint8_t> codes, char* out, size_t size) const {
  ExpandedPrefix done;
  return ExpandPart(codes, out, 0, size, done) && done.codes == codes.size() && done.bytes == size;
}

bool SymbolTable::ExpandPart(std::span<const uint8_t> codes, char* text, size_t begin, size_t limit,
                             ExpandedPrefix& done) const {
  if (done.bytes >= limit) return true;
  const auto advance = [&](ExpandedPrefix more) {
    done = {done.codes + more.codes, done.bytes + more.bytes};
  };
  if (begin > done.bytes)
    advance(SkipSymbols(lengths, codes.subspan(done.codes), begin - done.bytes));
  advance(
      ExpandSymbols(bytes, lengths, codes.subspan(done.codes), {text + done.bytes, text + limit}));
  const char* const end = text + limit;
  const uint8_t* const last = codes.data() + codes.size();
  const uint8_t* code = codes.data() + done.codes;
  char* out = text + done.bytes;
  const auto put = [&](uint8_t symbol) {
    const size_t length = lengths[symbol];
    std::memcpy(out, &bytes[symbol], kLongest);
    out += length;
  };
  while (code < last && out < end) {
    constexpr uint64_t kLowBits = 0x0101010101010101;
    if (last - code >= 8 && end - out >= 64) {
      const uint64_t eight = WordAt(code);
      const bool has_escape = ((~eight - kLowBits) & eight & kLowBits << 7) != 0;
      if (!has_escape) {
        for (int shift = 0; shift < 64; shift += 8) put(static_cast<uint8_t>(eight >> shift));
        code += 8;
        continue;
      }
    }
    if (*code != kEscape) {
      put(*code++);
    } else if (++code < last) {
      *out++ = static_cast<char>(*code++);
    }
  }
  done = {static_cast<size_t>(code - codes.data()), static_cast<size_t>(out - text)};
  return out >= end;
}

SymbolCoder::SymbolCoder(std::string_view sample) {
  // Each round can double the length of a symbol, and the last one settles which are worth a code.
  constexpr size_t kRounds = 5;
  Adopt({});
  for (size_t round = 1; round <= kRounds; ++round) {
    Adopt(Candidates(sample.substr(0, sample.size() * round / kRounds)));
  }
}

inline uint32_t SymbolCoder::Match(const Slot* long_symbols, const uint16_t* short_matches,
                                   const char* text) {
  const uint64_t word = WordAt(text);
  const Slot& slot = long_symbols[SlotOf(word)];
  const uint32_t short_match = short_matches[static_cast<uint16_t>(word)];
  // Spelled so that no compiler makes it a branch, which would be mispredicted half the time.
  const uint64_t difference = (word & slot.mask) ^ slot.bytes;
  const auto missed = static_cast<uint32_t>(static_cast<int64_t>(difference | -difference) >> 63);
  return (short_match & missed) | (slot.match & ~missed);
}

// The symbols that the sample uses, and each joined to the next, by the bytes that they would
// cover.
std::vector<SymbolCoder::Symbol> SymbolCoder::Candidates(std::string_view sample) const {
  struct Tally {
    Symbol symbol;
    size_t gain = 0;
  };
  std::vector<Tally> tallies(std::bit_ceil(4 * sample.size() + 1));
  const auto count = [&](size_t place, size_t length) {
    const Symbol symbol{WordAt(sample.data() + place) & MaskOf(length),
                        static_cast<uint8_t>(length)};
    for (size_t i = (symbol.bytes * 0x9e3779b97f4a7c15 >> 40) + length;; ++i) {
      Tally& tally = tallies[i & (tallies.size() - 1)];
      if (tally.gain != 0 && (tally.symbol.bytes != symbol.bytes || tally.symbol.length != length))
        continue;
      // A byte without a code costs two, and slows the expansion.
      tally = {symbol, tally.gain + (length == 1 ? 6 : length)};
      return;
    }
  };
  for (size_t place = 0, previous = 0; place + kLongest <= sample.size(); place += previous) {
    const size_t length =
        Match(long_symbols_.data(), short_matches_.data(), sample.data() + place) >> 8;
    count(place, length);
    if (length > 1) count(place, 1);
    if (previous > 0 && previous < kLongest)
      count(place - previous, std::min(previous + length, kLongest));
    previous = length;
  }
  std::erase_if(tallies, [](const Tally& tally) { return tally.gain <= tally.symbol.length; });
  std::ranges::stable_sort(tallies, std::greater<>(), &Tally::gain);
  std::vector<Symbol> symbols;
  for (const Tally& tally : tallies) symbols.push_back(tally.symbol);
  return symbols;
}

void SymbolCoder::Adopt(std::span<const Symbol> candidates) {
  table_ = {};
  long_symbols_.assign(size_t{1} << kSlotBits, {});
  std::array<uint16_t, 256> singles;
  singles.fill(kNoMatch);
  std::vector<Symbol> pairs;
  size_t code = 0;
  for (Symbol symbol : candidates) {
    if (code == SymbolTable::kSymbols) break;
    Slot& slot = long_symbols_[SlotOf(symbol.bytes)];
    if (symbol.length > 2 && slot.mask != 0) continue;
    symbol.code = static_cast<uint8_t>(code++);
    table_.bytes[symbol.code] = symbol.bytes;
    table_.lengths[symbol.code] = symbol.length;
    const auto match = static_cast<uint16_t>(symbol.length << 8 | symbol.code);
    if (symbol.length == 1) singles[symbol.bytes] = match;
    if (symbol.length == 2) pairs.push_back(symbol);
    if (symbol.length > 2) slot = {symbol.bytes, MaskOf(symbol.length), match};
  }
  short_matches_.clear();
  for (size_t second = 0; second < 256; ++second)
    short_matches_.insert(short_matches_.end(), singles.begin(), singles.end());
  for (const Symbol& pair : pairs) short_matches_[pair.bytes] = 2 << 8 | pair.code;
}

size_t SymbolCoder::Compress(std::string_view text, uint8_t* out) const {
  // Each match waits for the one before, so several parts of the text advance together.
  constexpr size_t kParts = 6;
  const auto match_at = [slots = long_symbols_.data(), pairs = short_matches_.data()](
                            const char* at) { return Match(slots, pairs, at); };
  struct Part {
    const char* next;
    const char* end;
    uint8_t* out;
  };
  const auto start_of = [&](size_t part) { return text.size() * part / kParts; };
  std::array<Part, kParts> parts;
  for (size_t i = 0; i < kParts; ++i) {
    parts[i] = {text.data() + start_of(i), text.data() + start_of(i + 1), out + 2 * start_of(i)};
  }
  const auto put = [](Part& part, uint32_t match) {
    *part.out++ = static_cast<uint8_t>(match);
    if (match == kNoMatch) [[unlikely]] {
      *part.out++ = static_cast<uint8_t>(*part.next);
    }
    part.next += match >> 8;
  };
  // Finding the matches first leaves the registers to that.
  std::array<std::array<uint32_t, kParts>, 256> matches;
  while (true) {
    size_t steps = matches.size();
    for (const Part& part : parts)
      steps = std::min(steps, static_cast<size_t>(part.end - part.next) / kLongest);
    if (steps == 0) break;
    std::array<const char*, kParts> next;
    std::ranges::transform(parts, next.begin(), &Part::next);
    for (size_t step = 0; step < steps; ++step) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kParts; ++i) next[i] += (matches[step][i] = match_at(next[i])) >> 8;
    }
    for (size_t i = 0; i < kParts; ++i) {
      Part part = parts[i];
      for (size_t step = 0; step < steps; ++step) put(part, matches[step][i]);
      parts[i] = part;
    }
  }
  size_t size = 0;
  for (size_t i = 0; i < kParts; ++i) {
    Part part = parts[i];
    while (part.next < part.end) {
      const uint32_t match = match_at(part.next);
      put(part, part.next + (match >> 8) <= part.end ? match : kNoMatch);
    }
    const uint8_t* codes = out + 2 * start_of(i);
    if (part.out > codes) std::memmove(out + size, codes, part.out - codes);
    size += part.out - codes;
  }
  return size;
}

}  // namespace circa
