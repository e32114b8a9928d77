// Ordered values as keys: signed 64-bit integers in the same order.
#pragma once

#include <cstdint>
#include <limits>

#include "base/vector.h"
#include "circa/distributions.h"
#include "kernels/encode.h"
#include "synopses/bytes.h"

namespace circa::synopses {

// The type of a synopsis's values, which its first rows fix, but for a decimal's precision.
class KeyType {
 public:
  KeyType() = default;
  explicit KeyType(Type type) : type_(type), is_real_(IsReal(type)) {}

  Type type() const { return type_; }
  bool is_real() const { return is_real_; }
  bool is_summable() const { return IsNumber(type_) || type_.id <= TypeId::kBoolean; }

  // Writes the keys of values without NULLs. Throws Error, and stays as it was, if they have none.
  void Encode(const Vector& values, int64_t* keys);
  // The type of both together. Throws Error if they differ in more than a decimal's precision.
  KeyType With(KeyType other) const;

  Value ValueOf(int64_t key) const;
  // The real, or the stored integer: a decimal's scale is not applied.
  double NumberOf(int64_t key) const {
    if (is_real_) return RealOfKey(key);
    return type_.id == TypeId::kUBigInt ? static_cast<double>(static_cast<uint64_t>(key) ^ kKeySign)
                                        : static_cast<double>(key);
  }
  bool IsFinite(int64_t key) const {
    return !is_real_ || (key < kInfiniteKey && key > ~kInfiniteKey);
  }

  // The keys of exactly the values in `range`. Throws Error if an end does not compare with them.
  KeyRange KeysIn(const ValueRange& range) const;

  // The least key above `end`, or not below it. It may lie beyond 64 bits: for an exact `end` and
  // exact values, it is then still right up to kFarthestExactKey.
  Int128 FirstKey(const Value& end, bool above) const;
  static constexpr Int128 kFarthestExactKey = Int128{1} << 100;

  void Write(Writer& out) const { out.PutType(type_); }
  static KeyType Read(Reader& in);
  // Refuses the bytes unless a value has this key.
  int64_t Checked(int64_t key) const;

 private:
  static constexpr int64_t kInfiniteKey = 0x7ff0000000000000;

  Int128 StoredOf(int64_t key) const;

  Type type_;
  bool is_real_ = false;
};

inline constexpr KeyRange kAllKeys = {std::numeric_limits<int64_t>::min(),
                                      std::numeric_limits<int64_t>::max()};

inline bool Holds(KeyRange range, int64_t key) { return range.min <= key && key <= range.max; }
inline KeyRange Hull(KeyRange a, KeyRange b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max)};
}

inline KeyRange Overlap(KeyRange a, KeyRange b) {
  return {std::max(a.min, b.min), std::min(a.max, b.max)};
}

// Both wrap around, so that any two keys have a distance.
inline uint64_t Distance(int64_t from, int64_t to) {
  return static_cast<uint64_t>(to) - static_cast<uint64_t>(from);
}
inline int64_t Advance(int64_t from, uint64_t distance) {
  return static_cast<int64_t>(static_cast<uint64_t>(from) + distance);
}

}  // namespace circa::synopses
