// Copies chosen rows of Arrow arrays into a new array of the same type.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/samplers/owned_arrow.h"
#include "storage/arrow_parts.h"

namespace circa::samplers {

// Positions in the buffers of an array.
struct Slots {
  size_t size() const { return rows.size(); }
  int64_t operator[](size_t i) const { return rows[i] + shift; }

  std::span<const int64_t> rows;
  int64_t shift = 0;
};

class Gatherer {
 public:
  // Throws Error, naming `column`, for a format that Arrow does not define.
  static std::unique_ptr<Gatherer> Make(const Schema& schema, const std::string& column);
  virtual ~Gatherer() = default;

  // Throws Error unless the array has the buffers and children of the type, and that many rows.
  virtual void Check(const ArrowArray& array, int64_t rows = 0) const;
  // Whether rows of the array are sure to go with those gathered: offsets stay in their range, and
  // dictionaries stay the same. An array with a dictionary must live until the next is appended.
  virtual bool Fits(const ArrowArray& array) const;
  void Append(const ArrowArray& array, Slots rows);
  // Hands over the rows, and starts afresh.
  std::shared_ptr<Array> Finish();

  int64_t length() const { return out_.length; }

 protected:
  enum class Validity : uint8_t { kBitmap, kNone };

  // Also makes a gatherer for each child.
  Gatherer(const Schema& schema, std::string column, size_t buffers,
           Validity validity = Validity::kBitmap);

  // length() does not count these slots yet.
  virtual void AppendValues(const ArrowArray& array, Slots slots) = 0;
  virtual void FinishValues() {}

  // Room for `count` more values at the end of a buffer.
  template <typename T>
  T* Extend(size_t buffer, size_t count) {
    Buffer<uint8_t>& bytes = out_.buffers[buffer];
    // Most arrays are about as large as the one before.
    if (bytes.empty() && buffer < last_bytes_.size())
      bytes.reserve(std::min(last_bytes_[buffer] / 8 * 9, 64 * count * sizeof(T)));
    bytes.resize(bytes.size() + count * sizeof(T));
    return reinterpret_cast<T*>(bytes.data() + bytes.size()) - count;
  }
  // Returns how many of the bits are set. Null `bits` are all set.
  int64_t AppendBits(size_t buffer, const void* bits, Slots slots);

  template <typename Offset>
  static bool InRange(int64_t value) {
    return value <= std::numeric_limits<Offset>::max();
  }
  template <typename Offset>
  Offset Narrow(int64_t value) const {
    if (!InRange<Offset>(value)) Refuse("its sample overflows its offsets. Pass smaller batches");
    return static_cast<Offset>(value);
  }
  [[noreturn]] void Refuse(std::string_view reason) const;

  std::string column_;
  std::vector<std::unique_ptr<Gatherer>> children_;
  Array out_;

 private:
  size_t buffers_;
  Validity validity_;
  std::vector<size_t> last_bytes_;  // of the buffers that were finished last
};

// Null if the format is not of that kind.
std::unique_ptr<Gatherer> MakeFlatGatherer(const Schema& schema, const std::string& column);
std::unique_ptr<Gatherer> MakeNestedGatherer(const Schema& schema, const std::string& column);

// Calls visit(i) for each i below `count`, some time after fetching address(i).
template <typename Address, typename Visit>
void ForEachFetched(size_t count, const Address& address, const Visit& visit) {
  constexpr size_t kAhead = 96;
  for (size_t i = 0; i < kAhead && i < count; ++i) __builtin_prefetch(address(i));
  size_t i = 0;
  for (; i + kAhead < count; ++i) {
    __builtin_prefetch(address(i + kAhead));
    visit(i);
  }
  for (; i < count; ++i) visit(i);
}

}  // namespace circa::samplers
