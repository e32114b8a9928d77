#include "runtime/scan/tabulate.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/paced.h"
#include "circa/error.h"
#include "expression/cast.h"
#include "expression/evaluate.h"
#include "expression/range.h"
#include "runtime/scan/zones.h"

namespace circa {
namespace {

// Trying every value of a domain this small is quicker than a search.
constexpr uint64_t kTinyDomain = 256;
constexpr uint64_t kLargestListedDomain = uint64_t{1} << 17;
constexpr uint64_t kMostTimes = uint64_t{1} << 15;
constexpr double kMostTextBytes = 16 << 20;

// Roughly the longest text in the making of one value, if those of columns have `column_bytes`.
// A domain has values and combinations that no chosen row has, and they may be of any length.
double TextBytesOf(const Expression& expression, const Table& table, double column_bytes) {
  const bool is_text = IsText(expression.type);
  if (expression.op == Op::kInput) return is_text ? column_bytes : 0;
  if (expression.op == Op::kConstant) {
    const Value& value = expression.value;
    return is_text && !value.is_null() ? static_cast<double>(value.text().size()) : 0;
  }
  double bytes = 1;
  for (const ExpressionPtr& child : expression.children) {
    if (is_text || child->op != Op::kConstant)
      bytes = std::max(bytes, TextBytesOf(*child, table, column_bytes));
  }
  const std::string_view call = expression.op == Op::kCall ? FunctionName(expression) : "";
  if (call != "repeat" && call != "lpad" && call != "rpad") return bytes;
  Zones zones(table);
  zones.Include(*expression.children[1]);
  const double count = std::max(RangeOf(*expression.children[1], zones.OfTable()).bounds.hi, 1.0);
  return call == "repeat" ? bytes * count : std::max(bytes, count);
}

Vector EvaluateAt(const Expression& expression, const Domain& domain, int column,
                  std::span<const uint64_t> ordinals) {
  const Vector input = domain.Values(ordinals);
  std::vector<const Vector*> inputs(column + 1);
  inputs[column] = &input;
  return Evaluate(expression, inputs, ordinals.size());
}

bool ComparesWithConstant(const Expression& expression) {
  return expression.op >= Op::kEqual && expression.op <= Op::kGreaterEqual &&
         expression.children[1]->op == Op::kConstant && IsNonDecreasing(*expression.children[0]);
}

// Whether equal results at two values mean the same result between them.
bool IsMonotone(const Expression& expression) {
  if (expression.op >= Op::kLess && ComparesWithConstant(expression)) return true;
  return IsNonDecreasing(expression);
}

// The expression or, if it is a function of one date or time, perhaps that: a monotone part, on
// whose steps the whole is constant. Null if there is none.
const Expression* MonotoneCore(const Expression& expression) {
  if (IsMonotone(expression)) return &expression;
  const Expression* varying = nullptr;
  for (const ExpressionPtr& child : expression.children) {
    if (child->op != Op::kConstant && std::exchange(varying, child.get()) != nullptr)
      return nullptr;
  }
  const Expression* core = varying != nullptr ? MonotoneCore(*varying) : nullptr;
  return core != nullptr && core->op != Op::kInput && scalar::HasDate(core->type) ? core : nullptr;
}

// Whether it changes within each of a few short ranges, so that a search would be wasted.
bool SeemsTooSteep(const Expression& expression, const Domain& domain, int column,
                   size_t most_steps) {
  constexpr size_t kRanges = 8;
  const uint64_t length = domain.size() / (4 * most_steps);
  if (length == 0 || most_steps < 8 * kRanges) return false;
  std::vector<uint64_t> points;
  for (size_t i = 0; i < kRanges; ++i)
    points.insert(points.end(),
                  {domain.size() / kRanges * i, domain.size() / kRanges * i + length});
  const Vector values = EvaluateAt(expression, domain, column, points);
  for (size_t i = 0; i < points.size(); i += 2) {
    if (SameRow(values, i, i + 1)) return false;
  }
  return true;
}

// Finds where a monotone expression changes, by splitting every range whose ends differ.
std::optional<std::vector<uint64_t>> SearchSteps(const Expression& expression, const Domain& domain,
                                                 int column, size_t most_steps) {
  std::vector<uint64_t> starts = {0};
  std::vector<CodeRange> open = {{0, domain.size() - 1}};
  while (!open.empty()) {
    if (starts.size() + open.size() > most_steps) return std::nullopt;
    const size_t parts = open.size() < 4 ? 16 : 4;
    std::vector<uint64_t> points;
    for (const auto [first, last] : open) {
      for (size_t i = 0; i <= parts; ++i) {
        points.push_back(first + static_cast<uint64_t>(UInt128{last - first} * i / parts));
      }
    }
    const Vector values = EvaluateAt(expression, domain, column, points);
    open.clear();
    for (size_t i = 1; i < points.size(); ++i) {
      if (i % (parts + 1) == 0 || SameRow(values, i - 1, i)) continue;
      if (points[i] - points[i - 1] == 1) {
        starts.push_back(points[i]);
      } else {
        open.push_back({points[i - 1], points[i]});
      }
    }
  }
  std::ranges::sort(starts, Paced(std::less()));
  return starts;
}

std::optional<Steps> FindSteps(const Expression& expression, const Table& table, int column) {
  const Domain& domain = *DomainOf(table, column);
  std::optional<std::vector<uint64_t>> starts;
  if (const Expression* core = domain.size() > kTinyDomain ? MonotoneCore(expression) : nullptr) {
    // Hours or days lie too far apart to index an array, so it pays to list more of them.
    const bool is_sparse =
        scalar::HasDate(core->type) && (core != &expression || scalar::IsTimestamp(core->type));
    const uint64_t most_steps =
        std::max(4 + table.rows / 4096, is_sparse ? std::min(table.rows / 64, kMostTimes) : 0);
    if (!SeemsTooSteep(*core, domain, column, most_steps))
      starts = SearchSteps(*core, domain, column, most_steps);
  }
  const uint64_t affordable = std::clamp(table.rows / 16, kTinyDomain, kLargestListedDomain);
  if (!starts && (domain.is_text() || domain.size() <= affordable)) {
    PacedReserve(starts.emplace(), domain.size() + 1);
    PacedFor(domain.size(), [&](size_t ordinal) { starts->push_back(ordinal); });
  }
  if (!starts) return std::nullopt;
  if (domain.has_nulls()) starts->push_back(domain.size());
  // The texts of a dictionary are in memory already, so only their growth counts.
  constexpr double kMostGrowth = 1024;
  const double bytes = TextBytesOf(expression, table, 1);
  if (bytes > kMostGrowth && bytes * static_cast<double>(starts->size()) > kMostTextBytes)
    return std::nullopt;

  const Vector values = EvaluateAt(expression, domain, column, *starts);
  Steps steps;
  std::vector<uint32_t> changes;
  PacedFor(starts->size(), [&](size_t i) {
    if (i > 0 && (*starts)[i] != domain.size() && SameRow(values, i - 1, i)) return;
    PacedPush(changes, static_cast<uint32_t>(i));
    PacedPush(steps.starts, (*starts)[i]);
  });
  steps.values = values.Take(changes);
  return steps;
}

ExpressionPtr MakeLogic(Op op, std::vector<ExpressionPtr> children) {
  auto condition = std::make_shared<Expression>();
  condition->op = op;
  condition->type = {TypeId::kBoolean};
  condition->children = std::move(children);
  return condition;
}

// The same condition in terms of monotone ones, or null.
ExpressionPtr ToOrderings(const Expression& condition, size_t longest_list) {
  const auto& children = condition.children;
  if (condition.op == Op::kEqual && ComparesWithConstant(condition)) {
    return MakeLogic(Op::kAnd,
                     {MakeLogic(Op::kGreaterEqual, children), MakeLogic(Op::kLessEqual, children)});
  }
  if (condition.op == Op::kNotEqual && ComparesWithConstant(condition)) {
    return MakeLogic(Op::kNot, {MakeLogic(Op::kEqual, children)});
  }
  if (condition.op == Op::kIn && children.size() <= longest_list + 1 &&
      IsNonDecreasing(*children[0])) {
    std::vector<ExpressionPtr> options;
    for (size_t i = 1; i < children.size(); ++i) {
      options.push_back(MakeLogic(Op::kEqual, {children[0], children[i]}));
    }
    return MakeLogic(Op::kOr, std::move(options));
  }
  return nullptr;
}

}  // namespace

Steps MembershipOf(const OrdinalSet& ordinals) {
  Steps steps{{0}};
  PacedReserve(steps.starts, 1 + 2 * ordinals.ranges().size());
  PacedForEach(ordinals.ranges(), [&](CodeRange range) {
    steps.starts.insert(steps.starts.end(), {range.first, range.last + 1});
  });
  steps.values = Vector({TypeId::kBoolean}, steps.starts.size());
  PacedFor(steps.starts.size(),
           [&](size_t i) { steps.values.integers[i] = static_cast<int64_t>(i % 2); });
  return steps;
}

bool SameRow(const Vector& values, size_t a, size_t b) {
  if (values.IsNull(a) || values.IsNull(b)) return values.IsNull(a) == values.IsNull(b);
  return VisitPhysical(values.type, [&]<typename T>(T) {
    const auto& items = values.values<T>();
    if constexpr (std::is_same_v<T, double>) {
      return OrderedBits(items[a]) == OrderedBits(items[b]);
    } else {
      return items[a] == items[b];
    }
  });
}

std::optional<int> SoleColumn(const Expression& expression, const Table& table) {
  const std::vector<int> columns = InputsOf(expression);
  if (columns.size() != 1 || DomainOf(table, columns[0]) == nullptr) return std::nullopt;
  return columns[0];
}

std::optional<Steps> Tabulate(const Expression& expression, const Table& table, int column) {
  try {
    return FindSteps(expression, table, column);
  } catch (const Error&) {
    return std::nullopt;  // only a row that the query reaches may raise the error
  }
}

std::optional<Vector> TabulateJointly(const Expression& expression, const Table& table) {
  const std::vector<int> columns = InputsOf(expression);
  const uint64_t affordable = std::clamp(table.rows / 8, kTinyDomain, kLargestListedDomain);
  const auto is_text = [&](int column) { return IsText(table.fields[column].type); };
  if (columns.size() < 2 || std::ranges::none_of(columns, is_text)) return std::nullopt;
  uint64_t count = 1;
  for (const int column : columns) {
    const Domain* domain = DomainOf(table, column);
    if (domain == nullptr || !domain->countable() || domain->size() > affordable ||
        (count *= domain->ordinals()) > affordable)
      return std::nullopt;
  }
  std::vector<Vector> values(columns.size());
  std::vector<const Vector*> inputs(columns.back() + 1);
  std::vector<uint64_t> ordinals(count);
  size_t column_bytes = 0;
  for (size_t i = 0, stride = count; i < columns.size(); ++i) {
    const Domain& domain = *DomainOf(table, columns[i]);
    stride /= domain.ordinals();
    PacedFor(count, [&](size_t row) { ordinals[row] = row / stride % domain.ordinals(); });
    values[i] = domain.Values(ordinals);
    inputs[columns[i]] = &values[i];
    PacedForEach(values[i].texts, [&](std::string_view text) { column_bytes += text.size(); });
  }
  const auto size = static_cast<double>(count);
  if (TextBytesOf(expression, table, static_cast<double>(column_bytes) / size) * size >
      kMostTextBytes)
    return std::nullopt;
  try {
    return Evaluate(expression, inputs, count);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<OrdinalSet> OrdinalsWhere(const Expression& condition, bool wanted,
                                        const Table& table, int column) {
  const Domain& domain = *DomainOf(table, column);
  const auto& children = condition.children;
  if (domain.size() > kTinyDomain) {
    if (condition.op == Op::kNot) return OrdinalsWhere(*children[0], !wanted, table, column);
    if (condition.op == Op::kIsNull && children[0]->op == Op::kInput) {
      return wanted ? OrdinalSet(domain.size(), domain.size()) : OrdinalSet(0, domain.size() - 1);
    }
    // Searching for one value takes about as long as evaluating the list on 2,000 rows.
    const size_t longest_list =
        domain.countable() ? std::clamp<size_t>(table.rows / 8000, 32, 2048) : 8;
    if (const ExpressionPtr simpler = ToOrderings(condition, longest_list)) {
      return OrdinalsWhere(*simpler, wanted, table, column);
    }
    if (condition.op == Op::kAnd || condition.op == Op::kOr) {
      const bool all = (condition.op == Op::kAnd) == wanted;
      std::vector sets = {all ? OrdinalSet(0, domain.size()) : OrdinalSet()};
      for (const ExpressionPtr& child : children) {
        auto part = OrdinalsWhere(*child, wanted, table, column);
        if (!part) return std::nullopt;
        sets.push_back(*std::move(part));
      }
      // In pairs, since adding one at a time would take the square of a long chain's length.
      for (size_t step = 1; step < sets.size(); step *= 2) {
        for (size_t i = 0; i + step < sets.size(); i += 2 * step)
          sets[i] = all ? Intersect(sets[i], sets[i + step]) : Unite(sets[i], sets[i + step]);
      }
      return std::move(sets[0]);
    }
  }
  const auto steps = Tabulate(condition, table, column);
  if (!steps) return std::nullopt;
  OrdinalSet set;
  const uint64_t end = domain.size() + (domain.has_nulls() ? 1 : 0);
  PacedFor(steps->starts.size(), [&](size_t i) {
    if (steps->values.IsNull(i) || (steps->values.integers[i] != 0) != wanted) return;
    set.Add(steps->starts[i], (i + 1 < steps->starts.size() ? steps->starts[i + 1] : end) - 1);
  });
  return set;
}

}  // namespace circa
