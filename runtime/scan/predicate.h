#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/scan/batch.h"
#include "runtime/scan/program.h"
#include "storage/tile.h"

namespace circa {

// Which rows of a segment pass a condition, as far as its zone maps tell.
enum class Verdict : uint8_t { kNone, kSome, kAll };

// A condition compiled for one snapshot. The parts on single columns run on the planes.
class Predicate {
 public:
  // Selects the rows on which `condition` is true. A null condition selects all.
  Predicate(const ExpressionPtr& condition, Program& program);

  Verdict VerdictOn(size_t segment) const { return verdicts_[segment]; }
  // Whether it decodes no value in any segment, and so leaves the batch alone.
  bool IsOnPlanes() const;
  // Ordinals among which the column has its value on every row that passes, or null if unknown.
  const OrdinalSet* OrdinalsOf(int column) const;

  // Removes the rows that fail from `rows`, and returns how many are left. Spoils the batch.
  size_t Apply(Tile& tile, Batch& batch, Mask& rows, size_t count,
               Certainty certainty = Certainty::kExact) const;
  // Adds the columns that it compares on their planes, and those that it decodes.
  void ListColumns(std::vector<int>& compared, std::vector<int>& decoded) const;

  // One part of the condition, as it runs on a segment.
  struct Test {
    double reached = 1;  // the share of the rows that it is applied to
    int column = -1;
    size_t ranges = 0;      // of that column's codes, if it runs on the planes
    int node = -1;          // otherwise, what it computes
    bool searches = false;  // for text in that column, first
  };
  // Guesses the share of a segment's rows that pass, as if its codes were spread evenly and its
  // columns were independent. Adds the tests that run.
  double Guess(const Table& table, size_t segment, double reached, std::vector<Test>& tests) const;

 private:
  enum class Kind : uint8_t { kEvery, kAny, kCodes, kComputed };

  Predicate() = default;
  static Predicate Compile(const ExpressionPtr& condition, bool wanted, Program& program);
  void Adopt(Predicate child);
  void Bind(Program& program);
  void BindCodes(Program& program);
  void BindComputed(Program& program);

  size_t ApplyAny(Tile& tile, Batch& batch, Mask& rows, size_t count, Certainty certainty) const;
  size_t ApplyComputed(Tile& tile, Batch& batch, Mask& rows, size_t count, bool wanted) const;
  size_t ApplySearch(Tile& tile, Batch& batch, Mask& rows) const;

  Kind kind_ = Kind::kEvery;
  std::vector<Predicate> children_;
  std::vector<Verdict> verdicts_;

  // A leaf selects the rows that have one of `ordinals_`, or on which `condition_` is `wanted_`.
  ExpressionPtr condition_;
  bool wanted_ = true;
  int node_ = -1;
  bool may_fail_ = false;
  int column_ = -1;
  OrdinalSet ordinals_;
  std::vector<CodeSet> codes_;  // by segment
  // Text that the column contains wherever the condition is true, and whether that is enough.
  std::string needle_;
  bool needle_suffices_ = false;
};

}  // namespace circa
