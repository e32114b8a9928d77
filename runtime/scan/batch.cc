#include "runtime/scan/batch.h"

#include <algorithm>
#include <bit>

#include "base/paced.h"
#include "expression/evaluate.h"
#include "kernels/real_functions.h"
#include "runtime/scan/predicate.h"
#include "storage/decode_column.h"

namespace circa {
namespace {

// Fresh pages would cost a sampled query more than its rows do.
// A paused query may be unwound while its thread ends, after they have gone.
constinit thread_local bool are_spares_gone = false;
thread_local struct Spares {
  ~Spares() { are_spares_gone = true; }
  std::vector<Vector> vectors;
} spares;
constexpr size_t kMostSpareVectors = 64;

void ReserveSlack(Vector& vector) {
  VisitPhysical(vector.type,
                [&]<typename T>(T) { vector.values<T>().reserve(kTileRows + kDecodeSlack); });
}

// Lanes that only move values treat doubles as their bits.
const int64_t* BitsOf(const Vector& vector) {
  return IsReal(vector.type) ? reinterpret_cast<const int64_t*>(vector.reals.data())
                             : vector.integers.data();
}
int64_t* BitsOf(Vector& vector) { return const_cast<int64_t*>(BitsOf(std::as_const(vector))); }
int64_t BitsOf(const Value& value) {
  return IsReal(value.type()) ? std::bit_cast<int64_t>(value.real())
                              : static_cast<int64_t>(value.integer());
}

bool IsPlainConstant(const Node& node) {
  return node.kind == NodeKind::kConstant && !node.nullable;
}

}  // namespace

Batch::Batch(const Program& program, Tile& tile)
    : program_(program),
      tile_(tile),
      computed_(program.size()),
      values_(std::move(spares.vectors)) {
  values_.resize(std::max(values_.size(), program.size()));
  for (const Vector& vector : values_) inputs_.push_back(&vector);
}

Batch::~Batch() {
  values_.erase(values_.begin() + std::min<ptrdiff_t>(std::ssize(values_), kMostSpareVectors),
                values_.end());
  for (Vector& vector : values_) vector.owners.clear();
  if (!are_spares_gone) spares.vectors = std::move(values_);
}

void Batch::Choose(const Mask& rows, size_t count, bool only_those) {
  const bool whole = count == tile_.rows() || (!only_those && count * 4 > tile_.rows() * 3);
  rows_ = whole ? RowChoice{nullptr, tile_.rows()} : RowChoice{&rows, count};
  ++choice_;
}

const Mask& Batch::ToBatch(const Mask& mask, Mask& scratch) const {
  if (!is_compact()) return mask;
  CompactMask(mask, *rows_.mask, tile_.blocks(), scratch);
  return scratch;
}

const Mask& Batch::ToTile(const Mask& mask, Mask& scratch) const {
  if (!is_compact()) return mask;
  ExpandMask(mask, *rows_.mask, tile_.blocks(), scratch);
  return scratch;
}

const Vector& Batch::Values(int node) {
  Vector& out = values_[node];
  if (computed_[node] != choice_) {
    out.Reset(program_[node].type, size());
    ReserveSlack(out);
    tile_.Tick();
    Spend(size() / 16);  // a program may have thousands of nodes
    Compute(program_[node], out);
    computed_[node] = choice_;
  }
  return out;
}

template <typename T>
Operand<T> Batch::OperandOf(int node) {
  if (IsPlainConstant(program_[node])) {
    return {nullptr, std::bit_cast<T>(BitsOf(program_[node].constant))};
  }
  return {reinterpret_cast<const T*>(BitsOf(Values(node)))};
}

void Batch::Compute(const Node& node, Vector& out) {
  const std::vector<int>& in = node.inputs;
  switch (node.kind) {
    case NodeKind::kConstant:
      if (IsPlainConstant(node) && node.is_integer()) {
        std::ranges::fill(out.integers, BitsOf(node.constant));
        return;
      }
      out = Vector::Repeat(node.constant, size());
      return ReserveSlack(out);
    case NodeKind::kColumn:
      return DecodeColumn(
          tile_, node.column, rows_, out,
          {static_cast<uint64_t>(node.addend), static_cast<uint64_t>(node.multiplier)});
    case NodeKind::kOrdinal:
      return DecodeOrdinals(tile_, node.column, *node.domain, rows_, out);
    case NodeKind::kLookup:
      return node.lookup->Apply(BitsOf(Values(in[0])), out);
    case NodeKind::kScale:
      ScaleIntegers(BitsOf(Values(in[0])), node.multiplier, OperandOf<int64_t>(in[1]), size(),
                    BitsOf(out));
      return InheritNulls(node, out);
    case NodeKind::kCompute:
      if (node.is_integer() && IsReal(program_[in[0]].type)) {
        CompareReals(node.op, OperandOf<double>(in[0]), OperandOf<double>(in[1]), size(),
                     out.integers.data());
      } else if (node.is_integer()) {
        circa::Compute(node.op, OperandOf<int64_t>(in[0]), OperandOf<int64_t>(in[1]), size(),
                       out.integers.data());
      } else {
        circa::Compute(node.op, OperandOf<double>(in[0]), OperandOf<double>(in[1]), size(),
                       out.reals.data());
      }
      return InheritNulls(node, out);
    case NodeKind::kToReal:
      IntegersToReals(BitsOf(Values(in[0])), node.divisor, size(), out.reals.data());
      return InheritNulls(node, out);
    case NodeKind::kRealBits: {
      const Vector& reals = Values(in[0]);
      RealsToBits({reals.reals.data(), size()}, BitsOf(out));
      if (!reals.valid.empty()) FillNulls(BitsOf(out), reals.valid.data(), 0, size(), BitsOf(out));
      return;
    }
    case NodeKind::kFillNull: {
      const Vector& input = Values(in[0]);
      if (input.valid.empty()) {
        std::copy_n(BitsOf(input), size(), BitsOf(out));
        return;
      }
      return FillNulls(BitsOf(input), input.valid.data(), BitsOf(node.constant), size(),
                       BitsOf(out));
    }
    case NodeKind::kChoose:
      return ComputeChoice(node, out);
    case NodeKind::kTest:
      return ComputeTest(node, out);
    case NodeKind::kRetype:
      return ComputeRetype(node, out);
    case NodeKind::kEvaluated:
      return ComputeEvaluated(node, out);
  }
}

void Batch::InheritNulls(const Node& node, Vector& out) {
  for (const int input : node.inputs) {
    if (!program_[input].nullable) continue;
    const Buffer<uint8_t>& valid = Values(input).valid;
    if (valid.empty()) continue;
    if (out.valid.empty()) {
      out.valid.resize(valid.size());
      std::ranges::copy(valid, out.valid.begin());
    } else {
      std::ranges::transform(out.valid, valid, out.valid.begin(), std::bit_and<>());
    }
  }
}

void Batch::ComputeChoice(const Node& node, Vector& out) {
  const std::vector<int>& in = node.inputs;
  const int64_t* flags = BitsOf(Values(in[0]));
  circa::Choose(flags, OperandOf<int64_t>(in[1]), OperandOf<int64_t>(in[2]), size(), BitsOf(out));
  if (!node.nullable) return;
  const Vector& chosen = Values(in[1]);
  const Vector& other = Values(in[2]);
  out.valid.resize(size());
  for (size_t row = 0; row < size(); ++row) {
    const bool taken = flags[row] != 0;
    out.valid[row] = static_cast<uint8_t>((int{taken} & int{!chosen.IsNull(row)}) |
                                          (int{!taken} & int{!other.IsNull(row)}));
  }
}

void Batch::ComputeTest(const Node& node, Vector& out) {
  Mask passed;
  is_compact() ? passed.Slice(*rows_.mask, 0, tile_.blocks()) : passed.Fill(size());
  node.test->Apply(tile_, *this, passed, size());
  // A mask is laid out just as a single plane is.
  const PlaneView plane{reinterpret_cast<const uint8_t*>(&passed), kTileBlocks, 1};
  DecodeIntegers({plane, 0, tile_.blocks()}, rows_, {}, out.integers.data());
}

void Batch::ComputeRetype(const Node& node, Vector& out) {
  const Vector& input = Values(node.inputs[0]);
  const auto copy = [&](const auto& from) {
    node.is_integer() ? static_cast<void>(std::ranges::copy(from, out.integers.begin()))
                      : static_cast<void>(std::ranges::copy(from, out.wide.begin()));
  };
  PhysicalOf(input.type) == Physical::kInt64 ? copy(input.integers) : copy(input.wide);
  InheritNulls(node, out);
}

void Batch::ComputeEvaluated(const Node& node, Vector& out) {
  for (const int input : node.inputs) Values(input);
  Vector result = Evaluate(*node.expression, inputs_, size());
  VisitPhysical(node.type, [&]<typename T>(T) {
    std::copy_n(result.values<T>().begin(), size(), out.values<T>().begin());
  });
  out.valid = std::move(result.valid);
  out.owners = std::move(result.owners);
}

}  // namespace circa
