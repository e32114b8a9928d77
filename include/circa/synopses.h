// The vocabulary of all synopses: small summaries that see each row once, merge, and say how far
// off their answers can be. The kinds are in circa/sketches.h and circa/distributions.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "circa/arrow.h"
#include "circa/result.h"

namespace circa {
struct Vector;
}

namespace circa::synopses {

// The numbers are stored in serialised bytes.
enum class Kind : uint8_t {
  kHyperLogLog = 1,
  kMinimumValues = 2,
  kCountMin = 3,
  kCountSketch = 4,
  kFrequentItems = 5,
  kKll = 6,
  kEquiWidth = 7,
  kEquiDepth = 8,
  kVOptimal = 9,
  kGrid = 10,
  kWavelet = 11,
};

// "hyperloglog", "kmv", "count_min", "count_sketch", "frequent_items", "kll", "equi_width",
// "equi_depth", "v_optimal", "grid" or "wavelet".
std::string_view KindName(Kind kind);

// The truth lies from `lower` to `upper`, and so does `value`. The confidence is that of this one
// answer, over the choice of the seed.
struct Estimate {
  double value = 0;
  double lower = 0;
  double upper = 0;
  Guarantee guarantee = Guarantee::kExact;
  double confidence = 1;

  static Estimate Exact(double value) { return {value, value, value}; }
  // For limits that surely hold. It is exact if they meet.
  static Estimate Sure(double value, double lower, double upper);
  // For limits that hold at a confidence. Both move `value` inside the limits.
  static Estimate Likely(double value, double lower, double upper, double confidence,
                         Guarantee guarantee = Guarantee::kProbabilistic);

  bool operator==(const Estimate&) const = default;
};

// An Arrow array of scalars, which stays the caller's.
struct ArrowValues {
  const ArrowSchema* schema = nullptr;
  const ArrowArray* array = nullptr;
};

// What to read of a stream of record batches.
struct StreamColumns {
  std::vector<std::string> values;  // if empty: all but the weights
  std::string weights;              // if empty: none
};

enum class Weights : uint8_t {
  kNone,
  kCounts,  // whole numbers from 0 up
  kSigned,  // whole numbers
  kReal,    // finite numbers
};

// What a kind of synopsis is fed.
struct Input {
  size_t columns = 1;
  Weights weights = Weights::kNone;  // always optional: a row weighs 1 without them
  bool binary = false;               // whether Arrow's binary arrays count as strings
};

class Reader;
class Writer;
struct Rows;

// Any number of threads may call its const methods, or one thread the others. All throw Error for
// bad input. A failed update may have added some of its rows; a failed merge changes nothing.
class Synopsis {
 public:
  virtual ~Synopsis() = default;

  virtual Kind kind() const = 0;
  virtual Input input() const { return {}; }
  // The rows that it has seen, whatever their weights.
  uint64_t count() const { return count_; }
  // What it holds in memory. Serialised, it is often smaller.
  virtual size_t bytes() const = 0;

  // Each adds rows, and skips those with a NULL value or weight.
  void Update(std::span<const ArrowValues> columns, std::optional<ArrowValues> weights = {});
  void Update(ArrowValues values, std::optional<ArrowValues> weights = {}) {
    Update({&values, 1}, weights);
  }
  // Reads and releases a stream of record batches or of plain arrays.
  void Update(ArrowArrayStream* stream, const StreamColumns& columns = {});
  void Update(std::span<const int64_t> values);
  void Update(std::span<const double> values);
  // For Circa's own layers.
  void Update(std::span<const Vector* const> columns, const Vector* weights = nullptr);
  void Update(const Vector& values, const Vector* weights = nullptr);

  // Adds the rows of another synopsis of the same kind, which may be this one.
  void Merge(const Synopsis& other);

  virtual std::unique_ptr<Synopsis> Clone() const = 0;

  std::vector<uint8_t> Serialize() const;
  // Refuses bytes that are cut short, damaged, of a newer format, or not of the `expected` kind.
  static std::unique_ptr<Synopsis> Deserialize(std::span<const uint8_t> bytes,
                                               std::optional<Kind> expected = {});

 protected:
  Synopsis() = default;
  Synopsis(const Synopsis&) = default;
  Synopsis& operator=(const Synopsis&) = default;

  // In these two, count() does not yet include the new rows. `other` is another object of this
  // kind.
  virtual void Add(const Rows& rows) = 0;
  virtual void Absorb(const Synopsis& other) = 0;
  virtual void Write(Writer& out) const = 0;

  // Throws Error: "cannot <action> the <kind> synopsis: <reason>".
  [[noreturn]] void Refuse(std::string_view action, std::string_view reason) const;
  void set_count(uint64_t count) { count_ = count; }

 private:
  uint64_t count_ = 0;
};

// Deserialize for a class that has one kind.
template <typename Class>
Class DeserializeAs(std::span<const uint8_t> bytes) {
  return std::move(static_cast<Class&>(*Synopsis::Deserialize(bytes, Class::kKind)));
}

}  // namespace circa::synopses
