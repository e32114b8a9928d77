#include "storage/record.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/types.h"
#include "base/valid_type.h"
#include "circa/error.h"
#include "storage/checksums.h"
#include "storage/valid_utf8.h"

namespace circa {
namespace {

constexpr std::array<uint8_t, 8> kMagic = {'C', 'I', 'R', 'C', 'A', 'D', 'B', '\n'};

struct Header {
  std::array<uint8_t, 8> magic = kMagic;
  uint64_t version = kFormatVersion;
  uint64_t size = 0;
  uint64_t checksum = 0;
};

ByteSpan BytesOf(const std::string& text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

}  // namespace

bool StartsLikeRecord(ByteSpan bytes) {
  const size_t size = std::min(bytes.size(), kMagic.size());
  return std::ranges::equal(bytes.first(size), std::span(kMagic).first(size));
}

size_t ClaimedRecordSize(ByteSpan bytes) {
  Header header;
  if (bytes.size() < sizeof(header)) return bytes.size();
  std::memcpy(&header, bytes.data(), sizeof(header));
  return sizeof(header) + std::min(header.size, bytes.size() - sizeof(header));
}

RecordWriter::RecordWriter() { Put(Header{}); }

void RecordWriter::Put(const std::string& text) {
  Put(uint64_t{text.size()});
  bytes_ += text;
}

void RecordWriter::Put(const Value& value) {
  (*this)(value.type(), value.is_null());
  if (value.is_null()) return;
  if (IsText(value.type())) return Put(value.text());
  IsReal(value.type()) ? Put(value.real()) : Put(value.integer());
}

uint64_t RecordWriter::checksum() const {
  return Checksum(BytesOf(bytes_).subspan(sizeof(Header)));
}

ByteSpan RecordWriter::Finish() {
  const Header header{.size = bytes_.size() - sizeof(Header), .checksum = checksum()};
  std::memcpy(bytes_.data(), &header, sizeof(header));
  return BytesOf(bytes_);
}

RecordReader::RecordReader(std::filesystem::path file, ByteSpan bytes)
    : file_(std::move(file)), rest_(bytes) {
  Header header;
  Get(header);
  if (header.magic == kMagic && header.version > kFormatVersion) {
    throw NewerFormat(fmt::format(
        "the database file \"{}\" has format version {}, but this Circa reads only up to {}. "
        "Upgrade Circa. If no newer Circa has written to it, it is damaged",
        file_.string(), header.version, kFormatVersion));
  }
  if (header.magic != kMagic || header.version != kFormatVersion) {
    RefuseDamagedFile(file_, "it does not start as Circa's files do");
  }
  rest_ = Take(header.size);
  if (Checksum(rest_) != header.checksum)
    RefuseDamagedFile(file_, "its metadata fails its checksum");
  size_ = sizeof(Header) + header.size;
  checksum_ = header.checksum;
}

void RecordReader::Get(bool& flag) {
  const uint8_t byte = Take(1)[0];
  if (byte > 1) RefuseDamagedFile(file_, "a flag is neither set nor clear");
  flag = byte == 1;
}

void RecordReader::Get(Type& type) {
  (*this)(type.id, type.precision, type.scale);
  if (!IsValidType(type)) RefuseDamagedFile(file_, "it names a type that does not exist");
}

void RecordReader::Get(std::string& text) {
  uint64_t size = 0;
  Get(size);
  const ByteSpan bytes = Take(size);
  text.assign(bytes.begin(), bytes.end());
}

void RecordReader::Get(Value& value) {
  const auto read = [&](auto field) {
    Get(field);
    return field;
  };
  const Type type = read(Type());
  if (read(false)) {
    value = Value::Null(type);
  } else if (IsText(type)) {
    value = Value::Text(read(std::string()));
    if (!IsUtf8(value.text())) RefuseDamagedFile(file_, "a value is not UTF-8");
  } else if (IsReal(type)) {
    value = Value::Real(read(0.0), type);
  } else {
    value = Value::Integer(read(Int128{0}), type);
    if (const auto [lo, hi] = RangeOfType(type); value.integer() < lo || value.integer() > hi)
      RefuseDamagedFile(file_, "a value lies outside its type");
  }
}

ByteSpan RecordReader::Take(size_t count) {
  if (count > rest_.size()) RefuseDamagedFile(file_, "it ends too early");
  return std::exchange(rest_, rest_.subspan(count)).first(count);
}

}  // namespace circa
