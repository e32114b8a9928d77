#include "runtime/aggregate/grouping.h"

#include <algorithm>
#include <cmath>

#include "base/paced.h"
#include "base/refusal.h"
#include "circa/error.h"
#include "expression/node.h"
#include "expression/sort.h"
#include "runtime/scan/tabulate.h"

namespace circa {
namespace {

constexpr UInt128 kAllWords = UInt128{1} << 64;

// Gives equal values one id, in ascending order, and returns the id of each.
std::vector<uint32_t> ListValues(Vector& values, GroupKey& key) {
  for (double& real : values.reals) real += 0.0;  // the zeros are one group
  const SortColumn column{&values};
  std::vector<uint32_t> firsts;
  std::vector<uint32_t> ids(values.size);
  for (const uint32_t row : SortRows({&column, 1}, values.size, values.size)) {
    Spend(1);
    if (firsts.empty() || !SameRow(values, firsts.back(), row)) firsts.push_back(row);
    ids[row] = static_cast<uint32_t>(firsts.size() - 1);
  }
  key.coding = KeyCoding::kListed;
  key.listed = values.Take(firsts);
  key.ids = firsts.size();
  return ids;
}

void ListSteps(Steps steps, GroupKey& key, Program& program) {
  key.step_ids = ListValues(steps.values, key);
  key.starts = steps.starts;
  steps.values = Vector(kLaneType, key.step_ids.size());
  std::ranges::copy(key.step_ids, steps.values.integers.begin());
  key.node = program.AddLookup(key.column, std::move(steps));
}

// A CASE that chooses among constant texts can choose among their ids instead. Such a key has no
// column, domain or steps.
bool NumberLabels(GroupKey& key, Program& program) {
  if (key.expression->op != Op::kCase || !IsText(key.expression->type)) return false;
  auto choice = std::make_shared<Expression>(*key.expression);
  std::vector<ExpressionPtr*> branches;
  for (size_t i = 1; i < choice->children.size(); i += 2) branches.push_back(&choice->children[i]);
  branches.push_back(&choice->children.back());
  Vector labels(choice->type, 0);
  for (const ExpressionPtr* branch : branches) {
    if ((*branch)->op != Op::kConstant) return false;
    labels.Append(Vector::Repeat((*branch)->value, 1));
  }
  const std::vector<uint32_t> ids = ListValues(labels, key);
  for (size_t i = 0; i < ids.size(); ++i) *branches[i] = MakeConstant(Value::Integer(ids[i]));
  choice->type = kLaneType;
  key.column = -1;
  key.domain = nullptr;
  key.node = program.Add(choice);
  return true;
}

// So can a function of several small domains that gives a text.
bool NumberCombinations(GroupKey& key, Program& program) {
  std::optional<Vector> values;
  if (IsText(key.expression->type)) values = TabulateJointly(*key.expression, program.table());
  if (!values) return false;
  Vector ids(kLaneType, values->size);
  std::ranges::copy(ListValues(*values, key), ids.integers.begin());
  key.node = program.AddJointLookup(*key.expression, std::move(ids));
  return true;
}

bool ComputesDenseIds(const Node& node, uint64_t listed_ids) {
  const bool computes = node.kind == NodeKind::kScale || node.kind == NodeKind::kCompute;
  return computes && node.is_integer() && node.range.hi - node.range.lo < listed_ids;
}

bool NumberByDomain(GroupKey& key, Program& program) {
  const auto column = SoleColumn(*key.expression, program.table());
  if (!column || !DomainOf(program.table(), *column)->countable()) return false;
  const Domain& domain = *DomainOf(program.table(), *column);
  key.column = *column;
  key.domain = &domain;
  if (key.expression->op == Op::kInput) {
    key.coding = KeyCoding::kOrdinal;
    key.ids = UInt128{domain.size()} + (domain.has_nulls() ? 1 : 0);
    key.node = program.AddOrdinal(*column);
    return true;
  }
  // Arithmetic beats a look-up in a large table, unless a list would make the ids much denser.
  constexpr size_t kManySteps = 4096;
  const std::string_view call =
      key.expression->op == Op::kCall ? FunctionName(*key.expression) : "";
  if (domain.size() > kManySteps && (call == "//" || call == "%")) {
    // Few steps of a monotone function can be told apart on the planes.
    constexpr Int128 kFewSteps = 64;
    const Node& node = program[program.Add(key.expression)];
    const bool is_few =
        node.range.hi - node.range.lo < kFewSteps && IsNonDecreasing(*key.expression);
    if (!is_few && ComputesDenseIds(node, kManySteps)) return false;
  }
  auto steps = Tabulate(*key.expression, program.table(), *column);
  if (!steps || (steps->starts.size() > kManySteps &&
                 ComputesDenseIds(program[program.Add(key.expression)], steps->starts.size()))) {
    return false;
  }
  ListSteps(std::move(*steps), key, program);
  return true;
}

// Whether a DOUBLE has no fraction, as the bin of a histogram has none.
bool IsWhole(const Expression& real) {
  const auto is_whole = [](const ExpressionPtr& part) { return IsWhole(*part); };
  if (real.type.id != TypeId::kDouble) return false;
  switch (real.op) {
    case Op::kConstant:
      return real.value.is_null() || real.value.real() == std::floor(real.value.real());
    case Op::kCast:
      return IsInteger(real.children[0]->type);
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kMultiply:
    case Op::kNegate:
      return std::ranges::all_of(real.children, is_whole);
    case Op::kCall: {
      const std::string_view name = FunctionName(real);
      return real.children.size() == 1 &&
             (name == "floor" || name == "ceil" || name == "trunc" || name == "round");
    }
    default:
      return false;
  }
}

// From 2^52 on, neighbouring doubles are 1 apart, and so are their bits.
bool NumberWholeReals(GroupKey& key, Program& program) {
  constexpr double kUnitSpacing = 0x1p52;
  if (!IsWhole(*key.expression)) return false;
  const Bounds bounds = RangeOf(*key.expression, program.zones().OfTable()).bounds;
  if (bounds.empty() || !(bounds.Magnitude() < kUnitSpacing / 4)) return false;
  const IntegerRange range = StoredRange(bounds, kLaneType);
  key.coding = KeyCoding::kOffset;
  key.offset = static_cast<int64_t>(range.lo);
  const ExpressionPtr shift =
      MakeConstant(Value::Real(kUnitSpacing - static_cast<double>(key.offset)));
  const int shifted =
      program.Add(scalar::MakeNode(Op::kAdd, key.expression->type, {key.expression, shift}));
  key.nullable = program[shifted].nullable;
  key.ids = range.hi - range.lo + (key.nullable ? 2 : 1);
  const Value last = Value::Real(kUnitSpacing + static_cast<double>(key.ids - 1));
  key.node = program.AddScale(program.AddRealBits(program.AddFillNull(shifted, last)), 1,
                              program.AddInteger(static_cast<int64_t>(-OrderedBits(kUnitSpacing))));
  return true;
}

GroupKey MakeKey(const ExpressionPtr& expression, Program& program) {
  if (expression->type.id == TypeId::kInterval) {
    throw MissingFeature(
        "grouping by an INTERVAL is not supported. Group by epoch(…) of it instead");
  }
  GroupKey key{expression};
  program.zones().Include(*expression);
  if (NumberByDomain(key, program) || NumberLabels(key, program) ||
      NumberCombinations(key, program) || NumberWholeReals(key, program))
    return key;
  key.node = program.Add(expression);
  const Node node = program[key.node];
  if (IsReal(node.type)) {
    key.coding = KeyCoding::kRealBits;
    key.ids = kAllWords;
    key.node = program.AddRealBits(key.node);
  } else if (node.is_integer()) {
    key.ids = node.range.hi - node.range.lo + (node.nullable ? 2 : 1);
    if (key.ids > kAllWords) return key;
    key.coding = KeyCoding::kOffset;
    key.offset = static_cast<int64_t>(node.range.lo);
    key.nullable = node.nullable;
    if (key.offset != 0) {
      const int shift = program.AddInteger(static_cast<int64_t>(-node.range.lo));
      key.node = program.AddScale(key.node, 1, shift);
    }
    key.node = program.AddFillNull(key.node, Value::Integer(static_cast<int64_t>(key.ids - 1)));
  }
  return key;
}

}  // namespace

Grouping::Grouping(std::span<const ExpressionPtr> expressions, Program& program) {
  for (const ExpressionPtr& expression : expressions) {
    const GroupKey& key = keys.emplace_back(MakeKey(expression, program));
    is_packed = is_packed && key.coding != KeyCoding::kValue && key.ids <= kAllWords / ids;
    if (is_packed) ids *= key.ids;
  }
  if (!is_packed) return;
  UInt128 stride = ids;
  for (GroupKey& key : keys) {
    stride /= key.ids;
    key.stride = static_cast<uint64_t>(stride);
    const auto base = static_cast<int64_t>(key.ids);
    packed_node = packed_node < 0 ? key.node : program.AddScale(packed_node, base, key.node);
  }
  if (keys.empty()) packed_node = program.AddInteger(0);
}

uint64_t GroupKey::IdIn(uint64_t packed) const {
  if (ids == 1) return 0;
  const uint64_t leading = stride == 1 ? packed : packed / stride;
  return leading < ids ? leading : leading % static_cast<uint64_t>(ids);
}

Vector GroupKey::Decode(std::span<const uint64_t> key_ids) const {
  if (coding == KeyCoding::kOrdinal) return domain->Values(key_ids);
  if (coding == KeyCoding::kListed) {
    Buffer<uint32_t> places;
    PacedAppend(places, key_ids);
    return listed.Take(places);
  }
  Vector values(expression->type, key_ids.size());
  PacedFor(key_ids.size(), [&](size_t row) {
    const uint64_t id = key_ids[row];
    if (coding == KeyCoding::kRealBits ? id == 0 : nullable && id == ids - 1) {
      values.SetNull(row);
    } else if (coding == KeyCoding::kRealBits) {
      values.reals[row] = FromOrderedBits(id);
    } else if (IsReal(values.type)) {
      values.reals[row] = static_cast<double>(static_cast<int64_t>(offset + id));
    } else {
      values.SetInteger(row, static_cast<int64_t>(offset + id));
    }
  });
  return values;
}

}  // namespace circa
