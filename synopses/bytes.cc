#include "synopses/bytes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/valid_type.h"
#include "circa/error.h"
#include "storage/checksums.h"

namespace circa::synopses {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<uint8_t, 4> kMagic = {'C', 'S', 'Y', 'N'};
constexpr uint8_t kVersion = 1;
constexpr size_t kLengthOffset = 6;
constexpr size_t kHeaderBytes = kLengthOffset + sizeof(uint64_t);
constexpr size_t kChecksumBytes = sizeof(uint64_t);

[[noreturn]] void RefuseBytes(std::string_view reason) {
  throw Error(fmt::format("cannot read the synopsis: {}", reason));
}

}  // namespace

Writer::Writer(Kind kind, uint64_t rows) {
  PutArray<uint8_t>(kMagic);
  Put(kVersion);
  Put(static_cast<uint8_t>(kind));
  Put(uint64_t{0});
  PutVarint(rows);
}

void Writer::Append(const void* data, size_t size) {
  bytes_.resize(bytes_.size() + size);
  std::copy_n(static_cast<const uint8_t*>(data), size, bytes_.data() + bytes_.size() - size);
}

void Writer::PutVarint(uint64_t number) {
  for (; number >= 128; number >>= 7) bytes_.push_back(static_cast<uint8_t>(number | 128));
  bytes_.push_back(static_cast<uint8_t>(number));
}

void Writer::PutSignedVarint(int64_t number) {
  PutVarint(static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63));
}

void Writer::PutText(std::string_view text) {
  PutVarint(text.size());
  Append(text.data(), text.size());
}

void Writer::PutType(Type type) {
  bytes_.insert(bytes_.end(), {static_cast<uint8_t>(type.id), type.precision, type.scale});
}

std::vector<uint8_t> Writer::Finish() && {
  const uint64_t length = bytes_.size() + kChecksumBytes;
  std::memcpy(&bytes_[kLengthOffset], &length, sizeof(length));
  Put(Checksum(bytes_));
  return std::move(bytes_);
}

Reader::Reader(std::span<const uint8_t> bytes) : rest_(bytes) {
  const size_t magic = std::min(bytes.size(), kMagic.size());
  if (!std::ranges::equal(Take(magic), std::span(kMagic).first(magic))) {
    RefuseBytes("the bytes do not start as Circa's synopses do. Pass what serialising one gave");
  }
  if (bytes.size() < kHeaderBytes + kChecksumBytes) {
    RefuseBytes(fmt::format("it is cut short after {} bytes. Pass all of them", bytes.size()));
  }
  const auto version = Get<uint8_t>();
  if (version > kVersion) {
    RefuseBytes(
        fmt::format("it has format version {}, but this Circa reads only up to {}. Upgrade Circa",
                    version, kVersion));
  }
  kind_ = static_cast<Kind>(Get<uint8_t>());
  if (const auto length = Get<uint64_t>(); length != bytes.size()) {
    RefuseBytes(fmt::format("it is {}, with {} bytes where it should have {}. Pass exactly those",
                            length > bytes.size() ? "cut short" : "too long", bytes.size(),
                            length));
  }
  const std::span fields = Take(rest_.size() - kChecksumBytes);
  Check(Get<uint64_t>() == Checksum(bytes.first(bytes.size() - kChecksumBytes)),
        "it fails its checksum");
  Check(version == kVersion, "it has no format version");
  rest_ = fields;
  rows_ = GetVarint();
  Check(rows_ <= INT64_MAX, "it counts too many rows");
}

uint64_t Reader::GetVarint() {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const uint64_t byte = Get<uint8_t>();
    Check(shift < 63 || byte <= 1, "a number has more than 64 bits");
    number |= (byte & 127) << shift;
    if (byte < 128) return number;
  }
}

int64_t Reader::GetSignedVarint() {
  const uint64_t folded = GetVarint();
  return static_cast<int64_t>(folded >> 1 ^ -(folded & 1));
}

std::string_view Reader::GetText() {
  const std::span text = Take(GetVarint());
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

Type Reader::GetType() {
  const Type type{static_cast<TypeId>(Get<uint8_t>()), Get<uint8_t>(), Get<uint8_t>()};
  Check(IsValidType(type), "it names a type that does not exist");
  return type;
}

std::span<const uint8_t> Reader::Take(size_t count) {
  Expect(count, 1);
  return std::exchange(rest_, rest_.subspan(count)).first(count);
}

size_t Reader::Expect(uint64_t count, size_t bytes_each) const {
  Check(UInt128{count} * bytes_each <= rest_.size(), "its fields end too early");
  return count;
}

void Reader::RefuseDamaged(std::string_view fault) {
  RefuseBytes(fmt::format("it is damaged, as {}. Use another copy, or build it again", fault));
}

}  // namespace circa::synopses
