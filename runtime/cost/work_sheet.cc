#include "runtime/cost/work_sheet.h"

#include <algorithm>
#include <cmath>

namespace circa {
namespace {

// A query that reads less than this finds it in the cache when it is run again.
constexpr double kCachedBytes = 12 << 20;

// The chance that any of that many rows is among a share of them.
double AnyOf(double rows, double share) { return -std::expm1(-rows * share); }

// Roughly, where a logarithm is 1.
double EvaluationsOf(const Expression& expression) {
  const bool reads_text = std::ranges::any_of(
      expression.children, [](const ExpressionPtr& child) { return IsText(child->type); });
  const std::string_view name = expression.op == Op::kCall ? FunctionName(expression) : "";
  const auto is_any_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
  };
  if (name.starts_with("regexp")) return 30;
  if (IsText(expression.type)) return 8;
  if (reads_text) return 4;
  if (is_any_of({"pow", "power", "sin", "cos", "tan", "asin", "acos", "atan", "atan2"})) return 5;
  return name.empty() || is_any_of({"abs", "least", "greatest", "sqrt", "floor", "ceil"}) ? 0.3 : 1;
}

}  // namespace

Work RowWork::Of(const ScanCost& cost) const {
  Work work;
  work[byte] = static_cast<double>(cost.bytes);
  return work.Add(per_row, static_cast<double>(cost.rows))
      .Add(per_passed, static_cast<double>(cost.passed));
}

Work RowWork::Predict(double rows, double density) const {
  Work work;
  work[byte] = rows * bytes_per_row;
  return work.Add(per_row, rows).Add(per_passed, rows * density);
}

ScanOutlook::ScanOutlook(const Table& table, const Predicate& filter,
                         std::span<const Piece> pieces) {
  if (pieces.empty()) return;
  const size_t most_blocks = std::ranges::max(pieces, {}, &Piece::blocks).blocks;
  std::vector<size_t> large;
  for (const Piece& piece : pieces) {
    rows += static_cast<double>(RowsIn(table, piece));
    if (2 * piece.blocks >= most_blocks) large.push_back(piece.segment);
  }
  segment = large[large.size() / 2];
  const size_t asked = std::min<size_t>(large.size(), 5);
  std::vector<Predicate::Test> tests;
  density = 0;
  for (size_t i = 0; i < asked; ++i) {
    density += filter.Guess(table, large[(2 * i + 1) * large.size() / (2 * asked)], 1, tests) /
               static_cast<double>(asked);
  }
}

WorkSheet::WorkSheet(const Program& program, const ScanOutlook& outlook, const Precision* precision)
    : program_(program),
      outlook_(outlook),
      precision_(precision),
      tile_share_(AnyOf(kTileRows, outlook.density)),
      planes_(program.table().fields.size()),
      computed_(program.size()) {
  block_[Step::kTile] = 1.0 / kTileBlocks;
}

const ColumnChunk& WorkSheet::Chunk(int column) const {
  return precision_ != nullptr ? precision_->values.Chunk(outlook_.segment, column)
                               : program_.table().segments[outlook_.segment]->columns[column];
}

void WorkSheet::Read(int column, double planes) {
  planes_[column] = std::max(planes_[column], planes + Chunk(column).validity.width);
}

void WorkSheet::AddPlanes(int column) { Read(column, Chunk(column).codes.width * tile_share_); }

// A block is left once the planes so far decide all of its rows.
void WorkSheet::Compare(int column, const ColumnChunk& chunk, double limits, double reached,
                        double share) {
  double planes = 0;
  int above = 0;
  for (int band = chunk.codes.bands() - 1; band >= 0; --band) {
    planes += chunk.codes.PlanesIn(band) * AnyOf(kBlockRows * std::ldexp(2, -above), reached);
    above += chunk.codes.PlanesIn(band);
  }
  block_[Step::kPlane] += limits * (planes + 3);
  block_[Step::kTile] += limits / 2 / kTileBlocks;
  Read(column, planes * share);
}

void WorkSheet::AddComparisons(int column, double limits, double share) {
  Compare(column, Chunk(column), limits * share, outlook_.density, share);
}

void WorkSheet::Decode(int column, double reached) {
  const ColumnChunk& chunk = Chunk(column);
  if (chunk.encoding != Encoding::kText) {
    const double planes = chunk.codes.width * AnyOf(kBlockRows, reached);
    block_[Step::kDecodedPlane] += planes + 8 * AnyOf(kBlockRows, reached);
    return Read(column, planes);
  }
  if (planes_[column] > 0) return;
  const Segment& segment = *program_.table().segments[outlook_.segment];
  const double bytes = static_cast<double>(segment.TextBytes(column, 0)) * kBlockRows /
                       static_cast<double>(std::min<size_t>(segment.rows, kTileRows)) *
                       AnyOf(kTileRows, reached);
  block_[Step::kTextByte] += bytes;
  Read(column, bytes / kBlockBytes);
}

void WorkSheet::Compute(int index, double reached, Work& per_value, double values) {
  if (computed_[index]) return;
  computed_[index] = true;
  const Node& node = program_[index];
  for (const int input : node.inputs) Compute(input, reached, per_value, values);
  if (node.kind == NodeKind::kConstant || node.kind == NodeKind::kRetype) return;
  block_[Step::kTile] += AnyOf(kTileRows, reached) / kTileBlocks;
  if (node.kind == NodeKind::kColumn || node.kind == NodeKind::kOrdinal) {
    Decode(node.column, reached);
    const bool looks_up = node.kind == NodeKind::kOrdinal && node.domain->countable()
                              ? !node.domain->MapOf(outlook_.segment).table.empty()
                              : IsText(node.type);
    per_value[Step::kLane] += (1 + Chunk(node.column).codes.bands() / 2.0) * values;
    per_value[Step::kGather] += looks_up ? values : 0;
  } else if (node.kind == NodeKind::kTest) {
    AddFilter(*node.test, reached);
    per_value[Step::kLane] += 2 * values;
  } else if (node.kind == NodeKind::kEvaluated) {
    per_value[Step::kEvaluation] += EvaluationsOf(*node.expression) * values;
  } else if (node.kind == NodeKind::kLookup || node.kind == NodeKind::kRealBits) {
    per_value[Step::kGather] += values;
  } else {
    const bool is_simple = node.op == Arithmetic::kAdd || node.op == Arithmetic::kSubtract ||
                           node.op == Arithmetic::kMultiply;
    per_value[Step::kLane] += (is_simple && node.kind != NodeKind::kToReal ? 1 : 4) * values;
  }
}

void WorkSheet::AddNode(int node) { Compute(node, outlook_.density, passed_, 1); }

void WorkSheet::AddFilter(const Predicate& filter, double reached) {
  std::vector<Predicate::Test> tests;
  filter.Guess(program_.table(), outlook_.segment, reached, tests);
  for (const Predicate::Test& test : tests) {
    if (test.ranges > 0) {
      const ColumnChunk& chunk = precision_ != nullptr
                                     ? precision_->filters.Chunk(outlook_.segment, test.column)
                                     : Chunk(test.column);
      Compare(test.column, chunk, 2 * static_cast<double>(test.ranges), test.reached);
    }
    if (test.searches) Decode(test.column, test.reached);
    if (test.node < 0) continue;
    const double share = test.reached * (test.searches ? 0.1 : 1);
    Compute(test.node, share, block_, share * kBlockRows);
    block_[Step::kLane] += share * kBlockRows;
    computed_.assign(computed_.size(), false);  // a filter spoils the batch
  }
}

RowWork WorkSheet::Total() const {
  RowWork total{Work().Add(block_, 1.0 / kBlockRows), passed_};
  for (const double planes : planes_) total.bytes_per_row += planes / 8;
  if (total.bytes_per_row * outlook_.rows < kCachedBytes) total.byte = Step::kCachedByte;
  return total;
}

}  // namespace circa
