// A stored sample is a copy of a table in which like rows share a segment, a bin, and each bin has
// planes for only a random part of its rows.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/bounds.h"
#include "storage/run_pipeline.h"
#include "storage/sample_declaration.h"
#include "storage/segment_image.h"
#include "storage/table.h"

namespace circa {

// The bins of some consecutive input rows.
struct SampleLayer {
  uint64_t rows = 0;
  std::vector<int> absent;     // the columns that it could not take, which it stores as NULL
  std::vector<Bounds> biases;  // by bin: the range of the expression that the sample is biased by
  // See docs/samples.md.
  double balance = 1;
  double error = 0;
  std::vector<SegmentFileId> files;
  Segments bins;  // in a folder, empty until the table is opened

  bool operator==(const SampleLayer& other) const { return files == other.files; }
};

struct SampleRecord : SampleDeclaration {
  // They cover the table's first rows, in order, and end where one of its runs does.
  std::vector<SampleLayer> layers;

  uint64_t Covered() const;
  uint64_t Kept() const;
  bool operator==(const SampleRecord&) const = default;
};

// A sample as the queries of one snapshot see it.
struct StoredSample {
  StoredSample(SampleRecord sample, const Table& whole);

  bool HasColumn(int column) const;

  SampleRecord record;
  // The bins, and then the table's own segments for the rows that no layer covers yet.
  std::shared_ptr<const Table> table;
  std::vector<Bounds> biases;  // by segment
};

// Draws samples for a catalog, which cannot evaluate an expression itself.
class LayerMaker {
 public:
  // A layer with fewer rows could bound nothing, so none is made.
  static constexpr uint64_t kFewestRows = 2 * kBlockRows;

  virtual ~LayerMaker() = default;
  // Throws Error if the sample's bias means nothing for these columns.
  virtual void Check(const SampleDeclaration& sample, const std::vector<Field>& fields) const = 0;
  // Of all but the first `skipped` input rows, which lie in the table's first run. If `is_strict`,
  // it throws Error where it would have to give up on the strata.
  virtual SampleLayer Make(const SampleDeclaration& sample,
                           const std::shared_ptr<const Table>& table, uint64_t skipped,
                           uint64_t most_rows, bool is_strict) const = 0;
};

// Those of the samples that suit a table of other columns, without layers. `maker` may be null if
// there is none.
std::vector<SampleRecord> CarriedOver(std::span<const SampleRecord> samples,
                                      std::span<const Field> from, const std::vector<Field>& to,
                                      const LayerMaker* maker);

// How many of the first segments an append must leave as they are, since the samples will go on
// reading the others directly. It is 0 if those are so many rows that the samples are to catch up.
size_t SettledSegments(std::span<const SampleRecord> samples, const Segments& segments);

// Makes the sample cover all of the segments, unless its size allows too few rows.
void CatchUp(SampleRecord& sample, const Segments& segments, const RunTarget& target,
             const LayerMaker& maker, bool is_strict);

}  // namespace circa
