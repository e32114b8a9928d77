#include "runtime/scan/program.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "runtime/scan/predicate.h"
#include "runtime/scan/stripes.h"

namespace circa {
namespace {

constexpr IntegerRange kNoIntegers{kInt128Max, kInt128Min};

bool HoldsIntegers(Type type) { return !IsReal(type) && !IsText(type); }

bool Within(IntegerRange range, Type type) {
  const IntegerRange limits = RangeOfType(type);
  return range.lo >= limits.lo && range.hi <= limits.hi;
}

IntegerRange Hull(IntegerRange a, IntegerRange b) {
  return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)};
}

IntegerRange Product(IntegerRange a, IntegerRange b) {
  const auto [lo, hi] = std::minmax({a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi});
  return {lo, hi};
}

// Sets the range of a node that holds integers, and keeps them in 64 bits if they fit.
void SetRange(Node& node, IntegerRange range) {
  node.range = range.lo <= range.hi ? range : IntegerRange{};
  if (!node.is_integer() && node.type.id != TypeId::kInterval && Within(node.range, kLaneType)) {
    node.type = kLaneType;
  }
}

// For the greater-than forms, with the operands swapped.
Arithmetic ArithmeticOf(Op op) {
  static const std::map<Op, Arithmetic> kOfOp = {
      {Op::kAdd, Arithmetic::kAdd},           {Op::kSubtract, Arithmetic::kSubtract},
      {Op::kMultiply, Arithmetic::kMultiply}, {Op::kDivide, Arithmetic::kDivide},
      {Op::kEqual, Arithmetic::kEqual},       {Op::kNotEqual, Arithmetic::kNotEqual},
      {Op::kLess, Arithmetic::kLess},         {Op::kLessEqual, Arithmetic::kLessEqual},
      {Op::kGreater, Arithmetic::kLess},      {Op::kGreaterEqual, Arithmetic::kLessEqual},
      {Op::kAnd, Arithmetic::kAnd},           {Op::kOr, Arithmetic::kOr}};
  return kOfOp.at(op);
}

}  // namespace

bool NeverFails(Op op) { return op >= Op::kEqual && op <= Op::kCoalesce; }

std::vector<int> InputsOfAll(std::vector<ExpressionPtr> expressions) {
  Expression all;
  all.op = Op::kCall;
  all.children = std::move(expressions);
  std::erase(all.children, nullptr);
  return InputsOf(all);
}

IntegerRange StoredRange(Bounds bounds, Type type) {
  if (bounds.empty()) return {};
  IntegerRange range = RangeOfType(type);
  if (type.id == TypeId::kInterval) return range;
  const Bounds stored = Widen(bounds * Bounds::Point(UnitsPerOne(type)), 1e-15);
  if (!(stored.Magnitude() < 1e37)) return range;
  range.lo = std::max(range.lo, static_cast<Int128>(std::ceil(stored.lo)));
  range.hi = std::min(range.hi, static_cast<Int128>(std::floor(stored.hi)));
  return range.lo <= range.hi ? range : IntegerRange{};
}

int Program::Push(Node node) {
  for (const int input : node.inputs) node.may_fail |= nodes_[input].may_fail;
  nodes_.push_back(std::move(node));
  return static_cast<int>(nodes_.size()) - 1;
}

int Program::Add(const ExpressionPtr& expression) {
  if (const auto known = compiled_.find({expression}); known != compiled_.end())
    return known->second;
  const int node = Compile(expression);
  compiled_.try_emplace({expression}, node);
  return node;
}

int Program::AddTyped(const ExpressionPtr& expression) {
  const int node = Add(expression);
  const Node& found = nodes_[node];
  if (found.type == expression->type) return node;
  if (found.kind == NodeKind::kRetype && nodes_[found.inputs[0]].type == expression->type) {
    return found.inputs[0];
  }
  return Push({NodeKind::kRetype, expression->type, {node}, found.range, found.nullable});
}

int Program::Compile(const ExpressionPtr& expression) {
  const Op op = expression->op;
  if (op == Op::kConstant) return AddConstant(expression->value);
  zones_.Include(*expression);
  if (op == Op::kInput) return AddColumn(*expression);

  std::optional<int> node;
  if (op == Op::kCast) {
    node = TryCast(*expression);
  } else if (op >= Op::kAdd && op <= Op::kNegate) {
    node = IsReal(expression->type) ? TryRealArithmetic(*expression)
                                    : TryIntegerArithmetic(*expression);
  } else if (op >= Op::kEqual && op <= Op::kOr && op != Op::kIn) {
    node = TryCondition(*expression);
  } else if (op == Op::kCall) {
    node = TryIntegerDivision(*expression);
  }
  if (node && !nodes_[*node].may_fail) return *node;
  // One comparison on the planes beats a look-up.
  if (op == Op::kCase && expression->children.size() == 3 && TryTest(expression->children[0])) {
    if ((node = TryBranches(*expression))) return *node;
  }
  const auto column = SoleColumn(*expression, table_);
  if (column && DomainOf(table_, *column)->countable()) {
    if (auto steps = Tabulate(*expression, table_, *column)) {
      return AddLookup(*column, std::move(*steps));
    }
  }
  if (op == Op::kCase || op == Op::kCoalesce) node = TryBranches(*expression);
  if (node) return *node;
  if (auto values = TabulateJointly(*expression, table_))
    return AddJointLookup(*expression, std::move(*values));
  return AddEvaluated(*expression);
}

int Program::AddConstant(const Value& value) {
  Node node{.type = value.type(), .nullable = value.is_null(), .constant = value};
  if (HoldsIntegers(node.type)) {
    SetRange(node, node.nullable ? kNoIntegers : IntegerRange{value.integer(), value.integer()});
    node.constant =
        node.nullable ? Value::Null(node.type) : Value::Integer(value.integer(), node.type);
  }
  return Push(std::move(node));
}

bool Program::IsSearchable(int node) const {
  const Node& found = nodes_[node];
  return found.is_plain_column() && (found.is_integer() || IsReal(found.type)) &&
         DomainOf(table_, found.column) != nullptr;
}

size_t Program::StripesFor(uint64_t rows) const {
  constexpr uint64_t kSlowRow = 4;
  constexpr size_t kMostAdded = 4;
  const bool is_slow = std::ranges::any_of(nodes_, [](const Node& node) {
    return node.kind == NodeKind::kEvaluated ||
           (node.kind == NodeKind::kColumn && IsText(node.type));
  });
  return std::max(StripesForRows(rows),
                  is_slow ? std::min(StripesForRows(rows * kSlowRow), kMostAdded) : 1);
}

int Program::AddInteger(int64_t value) { return AddConstant(Value::Integer(value)); }

int Program::AddColumn(const Expression& input) {
  Node node{.kind = NodeKind::kColumn, .type = input.type, .column = input.index};
  node.nullable = zones_.OfTable()[input.index].may_be_null;
  if (HoldsIntegers(node.type)) {
    IntegerRange range = kNoIntegers;
    for (const auto& segment : table_.segments) {
      const ColumnChunk& chunk = segment->columns[input.index];
      if (!chunk.min.is_null()) range = Hull(range, {chunk.min.integer(), chunk.max.integer()});
    }
    SetRange(node, range);
  }
  return Push(std::move(node));
}

int Program::AddOrdinal(int column) {
  const auto known = std::ranges::find_if(nodes_, [&](const Node& node) {
    return node.kind == NodeKind::kOrdinal && node.column == column;
  });
  if (known != nodes_.end()) return static_cast<int>(known - nodes_.begin());
  return Push({.kind = NodeKind::kOrdinal, .column = column, .domain = DomainOf(table_, column)});
}

int Program::AddLookup(int column, Steps steps) {
  return AddLookupAt(AddOrdinal(column), DomainOf(table_, column)->size(), std::move(steps));
}

int Program::AddJointLookup(const Expression& expression, Vector values) {
  int joint = -1;
  for (const int column : InputsOf(expression)) {
    const auto base = static_cast<int64_t>(DomainOf(table_, column)->ordinals());
    joint = joint < 0 ? AddOrdinal(column) : AddScale(joint, base, AddOrdinal(column));
  }
  std::vector<uint64_t> starts(values.size);
  std::iota(starts.begin(), starts.end(), 0);
  const uint64_t last = starts.back();
  return AddLookupAt(joint, last, {std::move(starts), std::move(values)});
}

int Program::AddLookupAt(int ordinals, uint64_t last_ordinal, Steps steps) {
  Vector& values = steps.values;
  Node node{NodeKind::kLookup, values.type, {ordinals}};
  IntegerRange range = kNoIntegers;
  for (size_t row = 0; row < values.size; ++row) {
    node.nullable |= values.IsNull(row);
    if (values.IsNull(row) || !HoldsIntegers(values.type)) continue;
    range = Hull(range, {values.IntegerAt(row), values.IntegerAt(row)});
  }
  if (!node.nullable) values.valid.clear();
  if (HoldsIntegers(values.type)) SetRange(node, range);
  if (node.type != values.type) {
    values.integers.assign(values.wide.begin(), values.wide.end());
    values.type = node.type;
  }
  node.lookup = std::make_shared<Lookup>(std::move(steps), last_ordinal);
  return Push(std::move(node));
}

int Program::AddScale(int input, int64_t multiplier, int addend) {
  return Push({.kind = NodeKind::kScale,
               .inputs = {input, addend},
               .nullable = nodes_[input].nullable || nodes_[addend].nullable,
               .multiplier = multiplier});
}

int Program::AddFillNull(int input, Value value) {
  const Node& source = nodes_[input];
  if (!source.nullable) return input;
  Node node{NodeKind::kFillNull, source.type, {input}};
  if (node.is_integer()) node.range = Hull(source.range, {value.integer(), value.integer()});
  node.constant = std::move(value);
  return Push(std::move(node));
}

int Program::AddRealBits(int input) { return Push({NodeKind::kRealBits, kLaneType, {input}}); }

// Accepts a new node if its results fit both a lane and their SQL type.
std::optional<int> Program::WithRange(int node, IntegerRange range, Type type) {
  if (!Within(range, kLaneType) || !Within(range, type)) return std::nullopt;
  nodes_[node].range = range;
  if (PhysicalOf(type) == Physical::kInt64) nodes_[node].type = type;
  return node;
}

std::optional<int> Program::TryCast(const Expression& cast) {
  const Type from = cast.children[0]->type;
  const Type to = cast.type;
  if (from.id == TypeId::kFloat && to.id == TypeId::kDouble) {
    const int input = Add(cast.children[0]);
    return AddComputed(to, Arithmetic::kMultiply, input, AddConstant(Value::Real(1)));
  }
  if (!IsExactNumber(from) || !IsNumber(to) || to.id == TypeId::kFloat) return std::nullopt;
  const int input = Add(cast.children[0]);
  if (!nodes_[input].is_integer()) return std::nullopt;
  const IntegerRange range = nodes_[input].range;
  if (IsReal(to)) {
    // One division rounds correctly only while both of its operands are exact.
    constexpr Int128 kExact = Int128{1} << 53;
    if (from.scale > 0 && (from.scale > 22 || range.lo < -kExact || range.hi > kExact)) {
      return std::nullopt;
    }
    return Push({.kind = NodeKind::kToReal,
                 .type = to,
                 .inputs = {input},
                 .nullable = nodes_[input].nullable,
                 .divisor = UnitsPerOne(from)});
  }
  const int digits = to.scale - from.scale;
  if (digits < 0 || digits > 18) return std::nullopt;
  if (digits == 0) return Within(range, to) ? std::optional(input) : std::nullopt;
  const Int128 factor = PowerOfTen(digits);
  return WithRange(
      AddIntegerArithmetic(Arithmetic::kMultiply, input, AddInteger(static_cast<int64_t>(factor))),
      Product(range, {factor, factor}), to);
}

std::optional<int> Program::TryIntegerArithmetic(const Expression& expression) {
  const bool negate = expression.op == Op::kNegate;
  const int left = negate ? AddInteger(0) : Add(expression.children[0]);
  const int right = Add(expression.children.back());
  if (!nodes_[left].is_integer() || !nodes_[right].is_integer()) return std::nullopt;
  const Arithmetic op = negate ? Arithmetic::kSubtract : ArithmeticOf(expression.op);
  const IntegerRange a = nodes_[left].range;
  const IntegerRange b = nodes_[right].range;
  IntegerRange range = Product(a, b);
  if (op == Arithmetic::kAdd) range = {a.lo + b.lo, a.hi + b.hi};
  if (op == Arithmetic::kSubtract) range = {a.lo - b.hi, a.hi - b.lo};
  return WithRange(AddIntegerArithmetic(op, left, right), range, expression.type);
}

// Decoding scales a column anyway, so arithmetic with a constant becomes part of that.
int Program::AddIntegerArithmetic(Arithmetic op, int left, int right) {
  const bool column_first = nodes_[left].kind == NodeKind::kColumn;
  Node column = nodes_[column_first ? left : right];
  const Node& other = nodes_[column_first ? right : left];
  if (column.kind == NodeKind::kColumn && other.kind == NodeKind::kConstant && !other.nullable) {
    const Int128 constant = other.constant.integer();
    const bool subtracts = op == Arithmetic::kSubtract;
    Int128 factor = subtracts && !column_first ? -1 : 1;
    Int128 shift = subtracts && column_first ? -constant : constant;
    if (op == Arithmetic::kMultiply) factor = std::exchange(shift, 0);
    column.type = kLaneType;
    if (!__builtin_add_overflow(column.addend * factor, shift, &column.addend) &&
        !__builtin_mul_overflow(column.multiplier, factor, &column.multiplier)) {
      return Push(std::move(column));
    }
  }
  return AddComputed(kLaneType, op, left, right);
}

int Program::AddComputed(Type type, Arithmetic op, int left, int right) {
  return Push({.kind = NodeKind::kCompute,
               .type = type,
               .inputs = {left, right},
               .nullable = nodes_[left].nullable || nodes_[right].nullable,
               .op = op});
}

// x // y and x % y, for a positive constant y.
std::optional<int> Program::TryIntegerDivision(const Expression& call) {
  const std::string_view name = FunctionName(call);
  if ((name != "//" && name != "%") || !IsInteger(call.type)) return std::nullopt;
  const int left = Add(call.children[0]);
  const int right = Add(call.children[1]);
  constexpr Int128 kLimit = Int128{1} << 51;
  const IntegerRange range = nodes_[left].range;
  const Int128 divisor = nodes_[right].range.lo;
  if (nodes_[right].kind != NodeKind::kConstant || divisor <= 0 || divisor >= kLimit ||
      range.lo <= -kLimit || range.hi >= kLimit) {
    return std::nullopt;
  }
  const int quotient = AddComputed(kLaneType, Arithmetic::kDivide, left, right);
  if (name == "//") return WithRange(quotient, {range.lo / divisor, range.hi / divisor}, call.type);
  return WithRange(
      AddScale(quotient, -static_cast<int64_t>(divisor), left),
      {std::clamp<Int128>(range.lo, 1 - divisor, 0), std::clamp<Int128>(range.hi, 0, divisor - 1)},
      call.type);
}

// Comparisons of numbers, and AND and OR of conditions that are never NULL.
std::optional<int> Program::TryCondition(const Expression& condition) {
  const Op op = condition.op;
  const bool connects = op == Op::kAnd || op == Op::kOr;
  std::vector<int> parts;
  for (const ExpressionPtr& child : condition.children) {
    if (IsText(child->type)) return std::nullopt;
    parts.push_back(Add(child));
    const Node& part = nodes_[parts.back()];
    const bool fits = part.is_integer() || IsReal(part.type);
    if (!fits || (connects && (part.nullable || part.may_fail))) return std::nullopt;
  }
  // Each part nests a call of the batch.
  constexpr size_t kMostParts = 16;
  if (parts.size() > kMostParts) return std::nullopt;
  if (op == Op::kGreater || op == Op::kGreaterEqual) std::swap(parts[0], parts[1]);
  int node = parts[0];
  for (size_t i = 1; i < parts.size(); ++i)
    node = AddComputed(kLaneType, ArithmeticOf(op), node, parts[i]);
  return WithRange(node, {0, 1}, condition.type);
}

std::optional<int> Program::TryRealArithmetic(const Expression& expression) {
  if (expression.type.id != TypeId::kDouble) return std::nullopt;
  const bool negate = expression.op == Op::kNegate;
  const int left = Add(expression.children[0]);
  const int right = negate ? AddConstant(Value::Real(-1)) : Add(expression.children[1]);
  return AddComputed(expression.type, negate ? Arithmetic::kMultiply : ArithmeticOf(expression.op),
                     left, right);
}

std::optional<int> Program::TryTest(const ExpressionPtr& condition) {
  if (const auto known = tests_.find({condition}); known != tests_.end()) return known->second;
  auto test = std::make_shared<const Predicate>(condition, *this);
  if (!test->IsOnPlanes()) return std::nullopt;
  const int node = Push(
      {.kind = NodeKind::kTest, .range = {0, 1}, .test = std::move(test), .expression = condition});
  tests_.try_emplace({condition}, node);
  return node;
}

// Lanes compute every branch on every row, so no part may fail.
std::optional<int> Program::TryBranches(const Expression& expression) {
  constexpr size_t kMostChildren = 33;  // each branch nests a call of the batch
  if (expression.children.size() > kMostChildren) return std::nullopt;
  std::vector<int> parts;
  for (const ExpressionPtr& child : expression.children) {
    const bool is_condition = expression.op == Op::kCase && parts.size() % 2 == 0 &&
                              parts.size() + 1 < expression.children.size();
    const std::optional<int> test = is_condition ? TryTest(child) : std::nullopt;
    parts.push_back(test ? *test : Add(child));
    const Node& part = nodes_[parts.back()];
    if (part.may_fail || !(part.is_integer() || IsReal(part.type))) return std::nullopt;
  }
  int result = parts.back();
  if (expression.op == Op::kCoalesce) {
    const Node& last = nodes_[result];
    if (parts.size() != 2 || last.kind != NodeKind::kConstant || last.nullable) return std::nullopt;
    return AddFillNull(parts[0], last.constant);
  }
  for (size_t i = parts.size() - 1; i >= 2; i -= 2) {
    const int condition = AddFillNull(parts[i - 2], Value::Boolean(false));
    const Node& chosen = nodes_[parts[i - 1]];
    const Node& other = nodes_[result];
    result = Push({NodeKind::kChoose,
                   chosen.type,
                   {condition, parts[i - 1], result},
                   Hull(chosen.range, other.range),
                   chosen.nullable || other.nullable});
  }
  return result;
}

int Program::AddEvaluated(const Expression& expression) {
  auto rewritten = std::make_shared<Expression>(expression);
  const bool is_lazy = expression.op == Op::kCase || expression.op == Op::kCoalesce ||
                       expression.op == Op::kAnd || expression.op == Op::kOr;
  const auto over_nodes = [&](const auto& self, const ExpressionPtr& child, bool lazy) {
    if (child->op == Op::kConstant) return child;
    const int node = AddTyped(child);
    if (!lazy || !nodes_[node].may_fail) return MakeInput(node, child->type);
    // A part that may fail stays inside, where it sees only the rows that need it.
    auto copy = std::make_shared<Expression>(*child);
    for (ExpressionPtr& part : copy->children) part = self(self, part, true);
    return ExpressionPtr(copy);
  };
  for (ExpressionPtr& child : rewritten->children) child = over_nodes(over_nodes, child, is_lazy);

  const ValueRange range = RangeOf(expression, zones_.OfTable());
  Node node{NodeKind::kEvaluated, expression.type, InputsOf(*rewritten)};
  if (HoldsIntegers(node.type)) node.range = StoredRange(range.bounds, node.type);
  node.nullable = range.may_be_null;
  node.may_fail = !NeverFails(expression.op) ||
                  std::ranges::any_of(expression.children, [&](const ExpressionPtr& child) {
                    return child->op != Op::kConstant && nodes_[Add(child)].may_fail;
                  });
  node.expression = std::move(rewritten);
  Node narrowed{NodeKind::kRetype, node.type, {}, {}, node.nullable};
  if (HoldsIntegers(node.type)) SetRange(narrowed, node.range);
  narrowed.inputs = {Push(std::move(node))};
  return narrowed.type == expression.type ? narrowed.inputs[0] : Push(std::move(narrowed));
}

}  // namespace circa
