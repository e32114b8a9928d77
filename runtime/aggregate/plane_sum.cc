#include "runtime/aggregate/plane_sum.h"

#include <algorithm>
#include <cmath>

#include "kernels/bit_serial.h"
#include "kernels/decode.h"
#include "kernels/reduce.h"
#include "kernels/squares.h"

namespace circa {
namespace {

// With these, the digits of a real factor stay below 2^56, and a tile of products fits 128 bits.
constexpr double kLargestRealAddend = 16;
constexpr Int128 kLargestRealOfIntegers = Int128{1} << 53;

bool IsSmallWholeNumber(const Node& node) {
  return node.kind == NodeKind::kConstant && !node.nullable &&
         std::abs(node.constant.real()) <= kLargestRealAddend &&
         node.constant.real() == std::trunc(node.constant.real());
}

bool IsGate(const Program& program, const Node& node) {
  if (node.kind != NodeKind::kChoose || node.nullable) return false;
  const Node& other = program[node.inputs[2]];
  return program[node.inputs[0]].kind == NodeKind::kTest && other.kind == NodeKind::kConstant &&
         other.constant.ToDouble() == 0;
}

int ExponentOf(const ColumnChunk& chunk) {
  return std::ilogb(std::max(std::abs(chunk.min.real()), std::abs(chunk.max.real())));
}

// Most numbers fit 64 bits, from which they convert several times as fast.
double RealOf(UInt128 twos_complement) {
  const auto wide = static_cast<Int128>(twos_complement);
  const auto narrow = static_cast<int64_t>(wide);
  return narrow == wide ? static_cast<double>(narrow) : static_cast<double>(wide);
}

}  // namespace

bool PlaneSum::ReadFactor(const Program& program, int index, Factor& factor) {
  const Node& node = program[index];
  if (node.kind == NodeKind::kColumn) {
    factor = {node.column, !node.is_integer(), node.multiplier, node.addend};
    return node.is_integer() || node.type.id == TypeId::kDouble;
  }
  if (node.kind == NodeKind::kToReal) {
    const IntegerRange range = program[node.inputs[0]].range;
    const bool found = ReadFactor(program, node.inputs[0], factor);
    factor.divisor = node.divisor;
    return found && std::max(-range.lo, range.hi) <= kLargestRealOfIntegers;
  }
  const bool shifts = node.op == Arithmetic::kAdd || node.op == Arithmetic::kSubtract;
  if (node.kind != NodeKind::kCompute || node.is_integer() || !shifts) return false;
  // As in 1 − discount.
  const Node& column = program[node.inputs[1]];
  const Node& constant = program[node.inputs[0]];
  if (column.kind != NodeKind::kColumn || !IsSmallWholeNumber(constant)) return false;
  factor = {column.column, true, node.op == Arithmetic::kAdd ? 1 : -1,
            static_cast<int64_t>(constant.constant.real())};
  return true;
}

PlaneSum::PlaneSum(const Program& program, int node) {
  if (IsGate(program, program[node])) {
    gate_ = program[program[node].inputs[0]].test;
    node = program[node].inputs[1];
  }
  const Node& root = program[node];
  if (gate_ != nullptr && root.kind == NodeKind::kConstant && root.is_integer()) {
    constant_ = root.constant.integer();
    return;
  }
  const bool is_product = root.kind == NodeKind::kCompute && root.op == Arithmetic::kMultiply;
  for (const int part : is_product ? root.inputs : std::vector{node}) {
    if (ReadFactor(program, part, factors_.emplace_back())) continue;
    *this = {};
    return;
  }
}

std::vector<int> PlaneSum::Columns() const {
  std::vector<int> columns;
  for (const Factor& factor : factors_) columns.push_back(factor.column);
  return columns;
}

PlaneSum::Line PlaneSum::LineOf(const Factor& factor, const ColumnChunk& chunk) {
  const Int128 units = factor.is_real ? PowerOfTen(chunk.digits) : 1;
  const auto multiplier = static_cast<UInt128>(factor.multiplier);
  return {multiplier * chunk.base + units * factor.addend, multiplier * chunk.step,
          factor.divisor * static_cast<double>(static_cast<int64_t>(units))};
}

bool PlaneSum::IsLinear(const ChunkOf& chunk_of) const {
  return (!factors_.empty() || gate_ != nullptr) &&
         std::ranges::none_of(factors_, [&](const Factor& factor) {
           return chunk_of(factor.column).encoding == Encoding::kFloatBits;
         });
}

bool PlaneSum::IsNarrow(const ChunkOf& chunk_of) const {
  constexpr int kLargestExponent = 400;  // so that a product neither overflows nor vanishes
  return !factors_.empty() && gate_ == nullptr &&
         std::ranges::all_of(factors_, [&](const Factor& factor) {
           const ColumnChunk& chunk = chunk_of(factor.column);
           return chunk.encoding == Encoding::kFloatBits && chunk.step >> 32 != 0 &&
                  factor.multiplier == 1 && factor.addend == 0 &&
                  std::abs(std::max(ExponentOf(chunk), -2000)) < kLargestExponent;
         });
}

double PlaneSum::InFloats(Tile& tile, const Mask& rows) const {
  alignas(kBlockBytes) std::array<std::array<float, kTileRows>, 2> values;
  int exponents = 0;
  for (size_t i = 0; i < factors_.size(); ++i) {
    const ColumnChunk& chunk = tile.chunk(factors_[i].column);
    const int exponent = ExponentOf(chunk);
    DecodeNarrowReals(tile.Codes(factors_[i].column),
                      {static_cast<uint64_t>(chunk.base), chunk.step}, exponent, values[i].data());
    exponents += exponent;
  }
  const float* factors = factors_.size() == 2 ? values[1].data() : nullptr;
  return std::ldexp(SumSelected(values[0].data(), factors, rows, tile.rows()), exponents);
}

double PlaneSum::Cost(const ChunkOf& chunk_of, bool with_moments) const {
  if (with_moments && factors_.size() > 1) return kInfinity;
  if (!with_moments && IsNarrow(chunk_of)) return 150 * static_cast<double>(factors_.size());
  int planes = 0;
  double pairs = 1;
  for (const Factor& factor : factors_) {
    const int width = chunk_of(factor.column).codes.width;
    planes += width;
    pairs *= width + 1;
  }
  if (with_moments) pairs *= 1 + planes / 2.0;
  const int most = with_moments ? kMaxSquaredPlanes : kMaxSummedPlanes;
  return planes <= most && IsLinear(chunk_of) ? pairs : kInfinity;
}

ExactSum PlaneSum::InTile::OfRows(const Mask& rows, size_t count, Moments* moments) {
  if (sum_.gate_ == nullptr) return OfFactors(rows, count, moments);
  Mask passed;
  passed.Slice(rows, 0, tile_.blocks());
  const size_t hits = sum_.gate_->Apply(tile_, batch_, passed, count);
  if (moments != nullptr) *moments = {static_cast<double>(hits), RealOf(sum_.constant_)};
  const ExactSum total = sum_.factors_.empty() || hits == 0 ? ExactSum{sum_.constant_ * hits}
                                                            : OfFactors(passed, hits, moments);
  if (moments != nullptr) moments->Merge({static_cast<double>(count - hits), 0});
  return total;
}

ExactSum PlaneSum::InTile::OfFactors(const Mask& rows, size_t count, Moments* moments) {
  const std::vector<Factor>& factors = sum_.factors_;
  for (size_t i = 0; !is_open_ && i < factors.size(); ++i) {
    lines_[i] = LineOf(factors[i], tile_.chunk(factors[i].column));
    codes_[i] = tile_.Codes(factors[i].column);
  }
  is_open_ = true;
  const auto& [a, b] = lines_;
  if (factors.size() == 2) {
    const ProductSums sums = SumProducts(codes_[0], codes_[1], rows);
    const UInt128 total = a.base * (b.base * count + b.step * sums.b) +
                          a.step * (b.base * sums.a + b.step * sums.products);
    return {static_cast<Int128>(total), a.divisor * b.divisor};
  }
  const auto [sum, squares] = moments != nullptr
                                  ? SumSquaredCodes(codes_[0], rows)
                                  : SumAndSquares<uint64_t>{SumCodes(codes_[0], rows)};
  if (moments != nullptr) {
    // Around a whole code, the powers are exact.
    const uint64_t pivot = sum / count;
    const uint64_t offsets = sum % count;
    const double step = RealOf(a.step) / a.divisor;
    *moments = {static_cast<double>(count),
                RealOf(a.base + a.step * pivot) / a.divisor,
                {static_cast<double>(offsets) * step,
                 static_cast<double>(squares - pivot * (sum + offsets)) * step * step}};
  }
  return {static_cast<Int128>(a.base * count + a.step * sum), a.divisor};
}

bool PlaneSum::IsRecorded(const Segment& segment) const {
  return factors_.size() == 1 && gate_ == nullptr &&
         IsLinear([&](int column) -> const ColumnChunk& { return segment.columns[column]; });
}

ExactSum PlaneSum::OfSegment(const Segment& segment) const {
  const ColumnChunk& chunk = segment.columns[factors_[0].column];
  const Line line = LineOf(factors_[0], chunk);
  const UInt128 total = line.base * (segment.rows - chunk.null_count) + line.step * chunk.code_sum;
  return {static_cast<Int128>(total), line.divisor};
}

}  // namespace circa
