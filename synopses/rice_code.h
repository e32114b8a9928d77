// Numbers as Rice codes: the high part in unary, then `low_bits` bits. Bytes fill from their low
// end.
#pragma once

#include <cstdint>

#include "synopses/bytes.h"

namespace circa::synopses {

class RiceWriter {
 public:
  explicit RiceWriter(Writer& out) : out_(out) {}

  void Put(uint64_t number, int low_bits) {
    for (uint64_t high = number >> low_bits; high > 0; --high) PutBit(0);
    PutBit(1);
    for (int i = 0; i < low_bits; ++i) PutBit(number >> i & 1);
  }
  // Pads the last byte.
  void Finish() {
    while (used_ != 0) PutBit(0);
  }

 private:
  void PutBit(uint64_t bit) {
    byte_ |= bit << used_;
    if (++used_ < 8) return;
    out_.Put(byte_);
    byte_ = 0;
    used_ = 0;
  }

  Writer& out_;
  uint8_t byte_ = 0;
  int used_ = 0;
};

class RiceReader {
 public:
  explicit RiceReader(Reader& in) : in_(in) {}

  // Throws Error if the number is above `most`.
  uint64_t Get(int low_bits, uint64_t most) {
    UInt128 number = 0;
    while (GetBit() == 0) ++number;
    number <<= low_bits;
    for (int i = 0; i < low_bits; ++i) number |= GetBit() << i;
    Reader::Check(number <= most, "a number is out of range");
    return static_cast<uint64_t>(number);
  }

 private:
  uint64_t GetBit() {
    if (used_ % 8 == 0) byte_ = in_.Get<uint8_t>();
    return byte_ >> (used_++ % 8) & 1;
  }

  Reader& in_;
  uint8_t byte_ = 0;
  uint64_t used_ = 0;
};

// A set of numbers up to `most`, as its size and the gaps between them.
void WriteSet(std::vector<uint64_t> numbers, uint64_t most, Writer& out);
// In ascending order.
std::vector<uint64_t> ReadSet(uint64_t most, Reader& in);

}  // namespace circa::synopses
