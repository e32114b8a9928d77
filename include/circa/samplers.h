// One-pass samplers of Arrow batches for other engines, and the estimators that match them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "circa/arrow.h"

namespace circa {

// Keeps each row with a chance of `rate`, independently.
struct UniformSampling {
  double rate = 1;
};

// Keeps the first `at_least` rows of every group with a weight of 1, and the others at `rate`.
struct DistinctSampling {
  std::vector<std::string> keys;
  double rate = 1;
  uint64_t at_least = 1;
  // With more groups than this, it starts counting afresh, and so keeps more rows.
  uint64_t most_groups = uint64_t{1} << 22;
};

// Keeps all rows of a share `rate` of the keys. Which keys depends on the seed and their values
// alone, so tables that are sampled with one seed join as the whole ones do. NULL is a value.
struct UniverseSampling {
  std::vector<std::string> keys;
  double rate = 1;
};

// Keeps `rows` rows, or all if there are fewer, with every such set equally likely. A second
// column, named as the weight with "_priority" added, lets MergeReservoirs combine samples.
struct ReservoirSampling {
  uint64_t rows = 1;
};

using SamplingDesign =
    std::variant<UniformSampling, DistinctSampling, UniverseSampling, ReservoirSampling>;

struct BatchSamplerOptions {
  uint64_t seed = 0;
  // Each part of a table needs a number of its own, or the parts keep the same row numbers.
  uint64_t partition = 0;
  std::string weight = "weight";  // the name of the added column of doubles
};

// Samples one partition. The sample has the input's columns, types and order, and does not depend
// on how the input is cut into batches. One thread may use a sampler at a time. Methods throw Error
// for a bad argument, after which the sampler may only be destroyed.
class BatchSampler {
 public:
  // `schema` is that of a record batch, and is only read.
  BatchSampler(const ArrowSchema& schema, const SamplingDesign& design,
               const BatchSamplerOptions& options = {});
  BatchSampler(BatchSampler&&) noexcept;
  BatchSampler& operator=(BatchSampler&&) noexcept;
  ~BatchSampler();

  void ExportSchema(ArrowSchema* out) const;

  // Takes the batch over. It is released on return, or with dictionaries during a later call.
  void Push(ArrowArray* batch);
  // Makes all rows kept so far ready. A reservoir has none before, and takes no batch after.
  void Flush();
  // Moves the next ready batch to `out`, if there is one. It shares no memory with the input.
  bool Pull(ArrowArray* out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The functions below take their input streams over, even if they throw.

// Makes `out` a stream that reads `input` through a BatchSampler as it is read itself.
void SampleStream(ArrowArrayStream* input, const SamplingDesign& design,
                  const BatchSamplerOptions& options, ArrowArrayStream* out);

// Turns whole reservoirs of different partitions into one of `rows` rows, which can be merged
// again. It has the same rows in whatever order and steps they are merged.
void MergeReservoirs(std::span<ArrowArrayStream> reservoirs, uint64_t rows,
                     const std::string& weight, ArrowArrayStream* out);

struct SampleAggregate {
  enum class Function : uint8_t { kCount, kSum, kMean };

  std::string name;
  Function function = Function::kCount;
  std::string column;  // empty to count rows
};

struct SampleQuery {
  std::vector<SampleAggregate> aggregates;
  std::vector<std::string> group_by;
  // A join of universe samples may name the weight of each side. The largest counts, once.
  std::vector<std::string> weights = {"weight"};
  // The keys of a universe sample. Groups by all of them are complete, and are not scaled.
  std::vector<std::string> universe;
  // The size of a reservoir before any filter. Without it, the errors of totals are overstated.
  uint64_t reservoir_rows = 0;
  double confidence = 0.95;  // of each interval by itself
};

// Horvitz-Thompson estimates from a sample, which may have been filtered or joined since. `out` has
// a row for each group in the sample: the keys, and for each aggregate x the doubles x, x_se, x_lo
// and x_hi. The intervals are normal ones, so its metadata has "guarantee": "asymptotic".
void EstimateFromSample(ArrowArrayStream* sample, const SampleQuery& query, ArrowArrayStream* out);

}  // namespace circa
