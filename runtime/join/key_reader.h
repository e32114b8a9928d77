#pragma once

#include <optional>
#include <vector>

#include "runtime/scan/batch.h"

namespace circa {

// The parts of a join key, compiled for one table, which must outlive it.
struct KeyReader {
  KeyReader(const Table& table, const std::vector<ExpressionPtr>& keys) : program(table) {
    for (const ExpressionPtr& key : keys) nodes.push_back(program.AddTyped(key));
  }

  // As KeySet takes them.
  std::vector<std::optional<IntegerRange>> Ranges() const {
    std::vector<std::optional<IntegerRange>> ranges;
    for (const int node : nodes)
      ranges.push_back(program[node].is_integer() ? std::optional(program[node].range)
                                                  : std::nullopt);
    return ranges;
  }

  // For the rows that the batch has chosen.
  std::vector<const Vector*> Read(Batch& batch) const {
    std::vector<const Vector*> columns;
    columns.reserve(nodes.size());
    for (const int node : nodes) columns.push_back(&batch.Values(node));
    return columns;
  }

  Program program;
  std::vector<int> nodes;
};

}  // namespace circa
