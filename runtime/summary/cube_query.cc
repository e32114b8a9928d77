#include "runtime/summary/cube_query.h"

#include <fmt/core.h>

#include <algorithm>

#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/query_rewrite.h"
#include "planner/source.h"
#include "runtime/aggregate/group_values.h"
#include "runtime/summary/cube.h"

namespace circa {
namespace {

using enum AggregateFunction;

// A type that holds a value of `type` times any count of rows.
std::optional<Type> TypeOfMultiples(Type type) {
  constexpr int kMostDigits = 26;
  if (IsReal(type)) return type;
  if (type.id == TypeId::kHugeInt || type.precision > kMostDigits) return std::nullopt;
  return IsInteger(type) ? Type{TypeId::kHugeInt} : Type::Decimal(38, type.scale);
}

// Grouping makes the two zeros one cell, which a function of them could tell apart.
bool MayHoldNegativeZero(const Table& table, int column) {
  return std::ranges::any_of(table.segments, [&](const auto& segment) {
    const ColumnChunk& chunk = segment->columns[column];
    return chunk.encoding == Encoding::kFloatBits && !chunk.min.is_null() &&
           chunk.min.real() <= 0 && !(chunk.max.real() < 0);
  });
}

}  // namespace

CubeQuery::CubeQuery(const BoundQuery& query, const SynopsisDeclaration& cube,
                     std::shared_ptr<const Table> cells)
    : query_(query),
      dimensions_(cube.columns),
      stored_(CellAggregates(cube, query.relations[0].fields)),
      of_cells_{.relations = {{.table = cells, .fields = cells->fields}}, .is_aggregation = true} {
  of_cells_.filter = Lower(query.filter);
  for (const ExpressionPtr& key : query.keys) of_cells_.keys.push_back(Lower(key));
  for (const Aggregate& aggregate : query.aggregates) {
    sources_.push_back(aggregate.function == kAvg
                           ? Source{Add(kSum, aggregate), Add(kCount, aggregate)}
                           : Source{Add(aggregate.function, aggregate)});
  }
  const auto list = [&](Type type) {
    of_cells_.outputs.push_back({"", MakeInput(static_cast<int>(of_cells_.outputs.size()), type)});
  };
  for (const ExpressionPtr& key : query.keys) list(key->type);
  for (const Aggregate& aggregate : of_cells_.aggregates) list(aggregate.type);
}

bool CubeQuery::ReadsCubeAlone(const ExpressionPtr& expression) const {
  return std::ranges::all_of(InputsOf(*expression),
                             [&](int input) { return std::ranges::count(dimensions_, input) > 0; });
}

ExpressionPtr CubeQuery::Lower(const ExpressionPtr& expression) {
  return ReplaceInputs(expression, [&](const ExpressionPtr& input) {
    const auto place = std::ranges::find(dimensions_, input->index);
    if (place == dimensions_.end())
      obstacle_ = fmt::format("it is not grouped by {}",
                              Cite(query_.relations[0].fields[input->index].name));
    if (expression->op != Op::kInput &&
        MayHoldNegativeZero(*query_.relations[0].table, input->index))
      obstacle_ = fmt::format("{} may hold -0.0, which shares a cell with 0.0",
                              Cite(query_.relations[0].fields[input->index].name));
    return MakeInput(static_cast<int>(place - dimensions_.begin()), input->type);
  });
}

ExpressionPtr CubeQuery::Stored(size_t aggregate) const {
  return MakeInput(static_cast<int>(dimensions_.size() + aggregate), stored_[aggregate].type);
}

std::optional<Aggregate> CubeQuery::FromCells(AggregateFunction function,
                                              const Aggregate& aggregate) {
  // An average counts its argument as it sums it, which for a FLOAT is through a cast.
  const bool counts_cast =
      function == kCount && aggregate.function == kAvg && aggregate.argument->op == Op::kCast &&
      IsReal(aggregate.argument->type) && IsReal(aggregate.argument->children[0]->type);
  const ExpressionPtr& argument =
      counts_cast ? aggregate.argument->children[0] : aggregate.argument;
  for (size_t i = 0; i < stored_.size(); ++i) {
    if (stored_[i].function == function && SameOrBothNull(stored_[i].argument, argument))
      return OverCells(function, Stored(i));
  }
  return std::nullopt;
}

// All rows of a cell have the same value of the argument.
std::optional<Aggregate> CubeQuery::FromDimensions(AggregateFunction function,
                                                   const Aggregate& aggregate) {
  if (!ReadsCubeAlone(aggregate.argument)) return std::nullopt;
  const ExpressionPtr argument = Lower(aggregate.argument);
  if (function == kMin || function == kMax || function == kCountDistinct)
    return Aggregate{function, argument, nullptr, aggregate.type};
  if (function == kCount)
    return OverCells(
        kCount, OnlyWhere(MakeCall("not", {MakeCall("is_null", {argument}, {})}, {}), Stored(0)));
  const std::optional<Type> wide =
      function == kSum ? TypeOfMultiples(argument->type) : std::nullopt;
  if (!wide) return std::nullopt;
  return Aggregate{kSum, MakeCall("*", {MakeCast(argument, *wide, {}), Stored(0)}, {}), nullptr,
                   IsReal(*wide) ? *wide : Type{TypeId::kHugeInt}};
}

int CubeQuery::Add(AggregateFunction function, const Aggregate& aggregate) {
  std::optional<Aggregate> lowered = FromCells(function, aggregate);
  if (!lowered) lowered = FromDimensions(function, aggregate);
  if (!lowered) {
    obstacle_ = "an aggregate does not follow from its cells";
    return 0;
  }
  lowered->filter = Lower(aggregate.filter);
  return Intern(of_cells_.aggregates, *lowered, SameAggregate);
}

Vector CubeQuery::ValuesOf(size_t aggregate, const Answer& totals) const {
  const Aggregate& wanted = query_.aggregates[aggregate];
  const auto column = [&](int place) -> const Vector& {
    return totals.columns[totals.places[query_.keys.size() + place]];
  };
  const Vector& given = column(sources_[aggregate].value);
  if (wanted.function != kCount && wanted.function != kAvg && given.type == wanted.type)
    return given;
  Vector values(wanted.type, totals.rows);
  for (size_t row = 0; row < totals.rows; ++row) {
    if (wanted.function == kCount) {
      values.integers[row] = given.IsNull(row) ? 0 : given.integers[row];
    } else if (given.IsNull(row)) {
      values.SetNull(row);
    } else if (wanted.function == kSum) {
      const IntegerRange limits = RangeOfType(wanted.type);
      if (given.wide[row] < limits.lo || given.wide[row] > limits.hi) RefuseSum(wanted.type);
      values.SetInteger(row, given.wide[row]);
    } else {
      const int64_t count = column(sources_[aggregate].count).integers[row];
      values.reals[row] = IsReal(given.type) ? given.reals[row] / static_cast<double>(count)
                                             : IntegerAverage(given.IntegerAt(row), count,
                                                              UnitsPerOne(wanted.argument->type));
    }
  }
  return values;
}

Answer CubeQuery::Finish(const Answer& totals, bool with_intervals) const {
  std::vector<Vector> inputs;
  for (size_t i = 0; i < query_.keys.size(); ++i)
    inputs.push_back(totals.columns[totals.places[i]]);
  for (size_t i = 0; i < query_.aggregates.size(); ++i) inputs.push_back(ValuesOf(i, totals));
  return ShapeAnswer(Shape(query_, with_intervals), std::move(inputs), totals.rows);
}

}  // namespace circa
