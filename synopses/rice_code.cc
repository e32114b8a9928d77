#include "synopses/rice_code.h"

#include <algorithm>
#include <bit>

namespace circa::synopses {
namespace {

int LowBitsOfGaps(uint64_t most, uint64_t size) {
  return 63 - std::countl_zero(most / std::max<uint64_t>(size, 1) | 1);
}

}  // namespace

void WriteSet(std::vector<uint64_t> numbers, uint64_t most, Writer& out) {
  std::ranges::sort(numbers);
  out.PutVarint(numbers.size());
  const int low_bits = LowBitsOfGaps(most, numbers.size());
  RiceWriter codes(out);
  for (size_t i = 0; i < numbers.size(); ++i)
    codes.Put(numbers[i] - (i > 0 ? numbers[i - 1] : 0), low_bits);
  codes.Finish();
}

std::vector<uint64_t> ReadSet(uint64_t most, Reader& in) {
  const uint64_t size = in.GetVarint();
  const int low_bits = LowBitsOfGaps(most, size);
  RiceReader codes(in);
  std::vector<uint64_t> numbers;
  for (uint64_t last = 0; numbers.size() < size; numbers.push_back(last)) {
    const uint64_t gap = codes.Get(low_bits, most - last);
    Reader::Check(gap > 0 || numbers.empty(), "it lists a hash twice");
    last += gap;
  }
  return numbers;
}

}  // namespace circa::synopses
