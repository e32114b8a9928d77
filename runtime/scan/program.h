// Expressions compiled for one snapshot of a table. Its zone maps prove which arithmetic fits
// 64-bit lanes unchecked, functions of one column become look-ups, and Evaluate does the rest.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/types.h"
#include "expression/expression.h"
#include "expression/expression_map.h"
#include "kernels/arithmetic.h"
#include "runtime/scan/lookup.h"
#include "runtime/scan/zones.h"

namespace circa {

class Predicate;

inline constexpr Type kLaneType{TypeId::kBigInt};

// The stored integers of `type` that stand for numbers inside `bounds`, or 0 if there is none.
IntegerRange StoredRange(Bounds bounds, Type type);

// The columns that any of the expressions read. Some may be null.
std::vector<int> InputsOfAll(std::vector<ExpressionPtr> expressions);

enum class NodeKind : uint8_t {
  kConstant,   // `constant`
  kColumn,     // the values of `column`; integers × `multiplier` + `addend`
  kOrdinal,    // their ordinals in `domain`, never NULL
  kLookup,     // `lookup` at the ordinals of input 0
  kScale,      // input 0 × `multiplier` + input 1
  kCompute,    // input 0 `op` input 1
  kToReal,     // input 0 as a double, over `divisor`
  kRealBits,   // OrderedBits of input 0, with the zeros made one, and 0 for NULL
  kFillNull,   // input 0, with `constant` for NULL
  kChoose,     // input 1 where input 0 is not 0, else input 2
  kTest,       // 1 on the rows that pass `test`, which runs on the planes, else 0
  kRetype,     // the stored integers of input 0
  kEvaluated,  // `expression`, whose inputs are the numbers of nodes
};

struct Node {
  NodeKind kind = NodeKind::kConstant;
  // Of its vector. Integers that fit 64 bits may have any such type in place of their own.
  Type type = kLaneType;
  std::vector<int> inputs;
  IntegerRange range;  // of its stored integers, if it has those
  bool nullable = false;
  // Whether it may raise an error, and so must see only the rows that the query reaches.
  bool may_fail = false;

  int column = -1;
  const Domain* domain = nullptr;
  Value constant;
  Arithmetic op = Arithmetic::kAdd;
  int64_t multiplier = 1;
  int64_t addend = 0;
  double divisor = 1;
  std::shared_ptr<const Lookup> lookup;
  std::shared_ptr<const Predicate> test;
  ExpressionPtr expression;

  bool is_plain_column() const {
    return kind == NodeKind::kColumn && multiplier == 1 && addend == 0;
  }
  bool is_integer() const { return PhysicalOf(type) == Physical::kInt64; }
};

// Whether the operation itself is defined for all operands.
bool NeverFails(Op op);

// Nodes are numbered as they are added, and a Batch computes only those it is asked for.
class Program {
 public:
  explicit Program(const Table& table) : table_(table), zones_(table) {}

  // Equal expressions share a node.
  int Add(const ExpressionPtr& expression);
  // The same, but the vector has the expression's own type.
  int AddTyped(const ExpressionPtr& expression);

  // Building blocks for group keys. Their integers wrap modulo 2^64.
  int AddOrdinal(int column);
  int AddLookup(int column, Steps steps);
  // `values` are laid out as TabulateJointly gives those of the expression.
  int AddJointLookup(const Expression& expression, Vector values);
  int AddInteger(int64_t value);
  int AddScale(int input, int64_t multiplier, int addend);
  int AddFillNull(int input, Value value);
  int AddRealBits(int input);

  // Whether a node is a column of numbers that Tile::SelectBeyond can search in every segment.
  bool IsSearchable(int node) const;

  // As StripesForRows, but more for a small table if a row takes long, as one of text does.
  size_t StripesFor(uint64_t rows) const;

  const Table& table() const { return table_; }
  Zones& zones() { return zones_; }
  const Zones& zones() const { return zones_; }
  const Node& operator[](int node) const { return nodes_[node]; }
  size_t size() const { return nodes_.size(); }

 private:
  int Push(Node node);
  int Compile(const ExpressionPtr& expression);
  int AddConstant(const Value& value);
  int AddLookupAt(int ordinals, uint64_t last_ordinal, Steps steps);
  int AddColumn(const Expression& input);
  std::optional<int> TryCast(const Expression& cast);
  std::optional<int> TryIntegerArithmetic(const Expression& expression);
  std::optional<int> TryRealArithmetic(const Expression& expression);
  std::optional<int> TryIntegerDivision(const Expression& call);
  std::optional<int> TryCondition(const Expression& condition);
  std::optional<int> TryTest(const ExpressionPtr& condition);
  std::optional<int> TryBranches(const Expression& expression);
  int AddEvaluated(const Expression& expression);
  int AddComputed(Type type, Arithmetic op, int left, int right);
  int AddIntegerArithmetic(Arithmetic op, int left, int right);
  std::optional<int> WithRange(int node, IntegerRange range, Type type);

  const Table& table_;
  Zones zones_;
  std::vector<Node> nodes_;
  ExpressionMap<int> compiled_;
  ExpressionMap<int> tests_;  // by their conditions
};

}  // namespace circa
