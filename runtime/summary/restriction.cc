#include "runtime/summary/restriction.h"

#include <algorithm>
#include <array>
#include <map>

#include "expression/rewrite.h"
#include "runtime/scan/tabulate.h"

namespace circa {
namespace {

constexpr size_t kMostRanges = 256;

// For `column = constant` and `column IN (…)`, which need no domain.
std::optional<Restriction> ListedValues(const Expression& condition) {
  const auto& children = condition.children;
  if ((condition.op != Op::kEqual && condition.op != Op::kIn) || children[0]->op != Op::kInput ||
      children[1]->op != Op::kConstant || children[1]->value.is_null() ||
      children.size() > kMostRanges + 1)
    return std::nullopt;
  Restriction restriction{children[0]->index};
  for (const ExpressionPtr& child : std::span(children).subspan(1)) {
    const Value& value = child->value;
    const auto is_same = [&](const synopses::ValueRange& other) {
      if (!IsReal(value.type())) return other.lower == value;
      return !SqlLess(other.lower.real(), value.real()) &&
             !SqlLess(value.real(), other.lower.real());
    };
    if (std::ranges::none_of(restriction.ranges, is_same))
      restriction.ranges.push_back({value, value});
  }
  return restriction;
}

}  // namespace

std::optional<Restriction> RestrictionTo(const OrdinalSet& ordinals, const Table& table,
                                         int column) {
  if (ordinals.ranges().size() > kMostRanges) return std::nullopt;
  const Domain& domain = *DomainOf(table, column);
  Restriction restriction{column, {}, ordinals.Contains(domain.size()), domain.countable()};
  // Neighbours, as in x = 1 OR x = 2, are taken apart for the kinds that count single values.
  constexpr double kFewValues = 8;
  const bool splits = domain.countable() && ordinals.Count() <= kFewValues;
  for (const CodeRange range : ordinals.ranges()) {
    const uint64_t end = std::min(range.last + 1, domain.size());
    for (uint64_t first = range.first, last = 0; first < end; first = last + 1) {
      last = splits ? first : end - 1;
      const Vector ends = domain.Values(std::array{first, last});
      // A synopsis takes the two zeros as one value.
      if (!domain.countable() &&
          ((first > 0 && OrderedBits(ends.reals[0]) == OrderedBits(0.0)) ||
           (end < domain.size() && OrderedBits(ends.reals[1]) == OrderedBits(-0.0))))
        return std::nullopt;
      restriction.ranges.push_back({ends.At(0), ends.At(1)});
      restriction.is_points = restriction.is_points && first == last;
    }
  }
  return restriction;
}

std::optional<std::vector<Restriction>> RestrictionsOf(const ExpressionPtr& condition,
                                                       const Table& table) {
  std::map<int, std::vector<ExpressionPtr>> by_column;
  for (const ExpressionPtr& part : Conjuncts(condition)) {
    const std::vector<int> columns = InputsOf(*part);
    if (columns.size() != 1) return std::nullopt;
    by_column[columns[0]].push_back(part);
  }
  std::vector<Restriction> restrictions;
  for (const auto& [column, parts] : by_column) {
    const ExpressionPtr whole = AllOf(parts);
    std::optional<Restriction> restriction = ListedValues(*whole);
    if (!restriction && DomainOf(table, column) != nullptr) {
      if (const auto ordinals = OrdinalsWhere(*whole, true, table, column))
        restriction = RestrictionTo(*ordinals, table, column);
    }
    if (!restriction) return std::nullopt;
    restrictions.push_back(std::move(*restriction));
  }
  return restrictions;
}

}  // namespace circa
