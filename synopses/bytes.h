// The serialised form of a synopsis: a frame around the fields of its kind. All is little-endian.
//
//   "CSYN", version (1 byte), kind (1), length of the whole (8), rows (varint), fields, XXH3 (8)
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "circa/synopses.h"

namespace circa::synopses {

// Every pattern of its bytes is a value.
template <typename T>
concept PlainNumber =
    (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) || std::is_same_v<T, Int128>;

class Writer {
 public:
  Writer(Kind kind, uint64_t rows);

  template <PlainNumber T>
  void Put(T number) {
    Append(&number, sizeof(number));
  }
  // Without its length.
  template <PlainNumber T>
  void PutArray(std::span<const T> numbers) {
    Append(numbers.data(), numbers.size_bytes());
  }
  // Seven bits a byte.
  void PutVarint(uint64_t number);
  void PutSignedVarint(int64_t number);
  void PutText(std::string_view text);
  void PutType(Type type);

  std::vector<uint8_t> Finish() &&;

 private:
  void Append(const void* data, size_t size);

  std::vector<uint8_t> bytes_;
};

// Every method throws Error if the bytes do not hold what it asks for. A valid checksum proves
// nothing about the fields: a kind checks each, and allocates only for counts that Expect passed.
class Reader {
 public:
  // Checks the frame. `bytes` must outlive the reader.
  explicit Reader(std::span<const uint8_t> bytes);

  Kind kind() const { return kind_; }
  // What count() will be. Below 2^63.
  uint64_t rows() const { return rows_; }
  size_t remaining() const { return rest_.size(); }

  template <PlainNumber T>
  T Get() {
    T number;
    std::memcpy(&number, Take(sizeof(number)).data(), sizeof(number));
    return number;
  }
  uint64_t GetVarint();
  int64_t GetSignedVarint();
  std::string_view GetText();
  Type GetType();
  std::span<const uint8_t> Take(size_t count);

  // Returns `count`, if that many items of at least `bytes_each` can follow.
  size_t Expect(uint64_t count, size_t bytes_each) const;
  // `fault` says what is wrong otherwise, such as "its edges are not in order".
  static void Check(bool holds, std::string_view fault) {
    if (!holds) RefuseDamaged(fault);
  }

 private:
  [[noreturn]] static void RefuseDamaged(std::string_view fault);

  std::span<const uint8_t> rest_;
  Kind kind_{};
  uint64_t rows_ = 0;
};

}  // namespace circa::synopses
