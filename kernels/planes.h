// The layout of bit planes, which is the same in memory, on disk and for every vector width.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace circa {

inline constexpr size_t kBlockRows = 512;
inline constexpr size_t kBlockBytes = kBlockRows / 8;  // of one plane
inline constexpr size_t kBlockWords = kBlockRows / 64;
inline constexpr int kBandPlanes = 8;

// The scan works on this many blocks at a time.
inline constexpr size_t kTileBlocks = 8;
inline constexpr size_t kTileRows = kTileBlocks * kBlockRows;
inline constexpr size_t kTileWords = kTileBlocks * kBlockWords;

constexpr size_t BlocksFor(size_t rows) { return (rows + kBlockRows - 1) / kBlockRows; }

// Unsigned codes of `width` bits, 0 to 128, for `blocks` blocks of rows.
//
// Band k holds byte k of each code, so only the top band can have fewer than 8 planes. Bands are
// stored top band first. A band is a run of blocks; a block is its planes, most significant first;
// a plane is 64 bytes, in which row r is bit r % 8 of byte r / 8. Rows that pad the last block
// have code 0. `data` is aligned to 64 bytes.
struct PlaneView {
  const uint8_t* data = nullptr;
  uint32_t blocks = 0;
  int width = 0;

  int bands() const { return (width + kBandPlanes - 1) / kBandPlanes; }
  int PlanesIn(int band) const { return std::min(kBandPlanes, width - band * kBandPlanes); }
  size_t bytes() const { return size_t{blocks} * width * kBlockBytes; }

  // Where the planes of `block` in `band` start, counted from `data`.
  size_t Offset(int band, size_t block) const {
    const size_t planes = PlanesIn(band);
    const size_t above = width - band * kBandPlanes - planes;
    return (above * blocks + planes * block) * kBlockBytes;
  }
};

// Maps doubles to integers of the same order: -0 is just below +0, and every NaN is the one code
// above infinity. The high bits are the sign, the exponent and the leading mantissa bits.
inline uint64_t OrderedBits(double value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  const uint64_t bits = value != value ? 0x7ff8000000000000 : std::bit_cast<uint64_t>(value);
  return (bits & kSign) != 0 ? ~bits : bits | kSign;
}
inline double FromOrderedBits(uint64_t ordered) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  return std::bit_cast<double>((ordered & kSign) != 0 ? ordered ^ kSign : ~ordered);
}

// The same for floats.
inline uint32_t OrderedBits(float value) {
  constexpr uint32_t kSign = uint32_t{1} << 31;
  const uint32_t bits = value != value ? 0x7fc00000 : std::bit_cast<uint32_t>(value);
  return (bits & kSign) != 0 ? ~bits : bits | kSign;
}
inline float FromOrderedBits(uint32_t ordered) {
  constexpr uint32_t kSign = uint32_t{1} << 31;
  return std::bit_cast<float>((ordered & kSign) != 0 ? ordered ^ kSign : ~ordered);
}

}  // namespace circa
