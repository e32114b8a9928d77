#include "runtime/subquery/envelope.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/interrupt.h"
#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/query_rewrite.h"
#include "runtime/estimate/estimated_answer.h"
#include "runtime/estimate/stored_bounds.h"
#include "runtime/subquery/substitution.h"

namespace circa::subquery {
namespace {

constexpr const char* kListOfGroups = "the list of groups";

Aggregate Of(AggregateFunction function, const ExpressionPtr& argument) {
  TypedAggregate typed = TypeAggregate(function, argument);
  return {.function = function, .argument = std::move(typed.argument), .type = typed.type};
}

// The sure side, as a condition that is never NULL on the possible rows. Null if the two are one.
ExpressionPtr Decider(const TwoSided& sides) {
  if (sides.sure == sides.possible) return nullptr;
  return sides.has_nulls ? FalseIfNull(sides.sure) : sides.sure;
}

double Middle(Bounds bounds) { return bounds.finite() ? std::midpoint(bounds.lo, bounds.hi) : 0; }

// From 0 to a total, as for any part of terms of one sign.
Bounds UpTo(const ValueRange& total) { return {0, std::max(total.bounds.hi, 0.0)}; }
Bounds DownTo(const ValueRange& total) { return {std::min(total.bounds.lo, 0.0), 0}; }

}  // namespace

ValueRange RangeIn(const Answer& answer, size_t column, size_t row) {
  const auto at = [&](size_t part) { return answer.columns[answer.places[column + part]].At(row); };
  const Value value = at(0);
  if (!HasBounds(value.type())) return {};
  return {Hull(RangeOfValue(at(1)).bounds, RangeOfValue(at(2)).bounds), value.is_null()};
}

Envelope::Envelope(const BoundQuery& query, std::vector<ValueRange> ranges,
                   std::span<const Type> types)
    : ranges_(std::move(ranges)), judged_(query) {
  std::vector<ExpressionPtr> inputs;
  std::vector<ExpressionPtr> middles;
  for (size_t i = 0; i < types.size(); ++i) {
    inputs.push_back(
        MakeInput(static_cast<int>(query.keys.size() + judged_.aggregates.size()), types[i]));
    const bool has_bounds = HasBounds(types[i]) && ranges_[i].bounds.finite();
    judged_.aggregates.push_back({.type = HasBounds(types[i]) ? types[i] : Type{TypeId::kDouble}});
    middles.push_back(
        has_bounds ? StoredConstant(Middle(ranges_[i].bounds) * UnitsPerOne(types[i]), types[i])
                   : MakeConstant(Value::Null(types[i])));
  }
  VisitGroupExpressions(
      judged_, [&](ExpressionPtr& expression) { expression = Substitute(expression, inputs); });
  // A group's share of the rows that pass is in doubt too.
  judged_.budget.groups_above = 0;
  converges_ = Judge::CanJudge(judged_);

  std::vector<ExpressionPtr> possible;
  std::vector<ExpressionPtr> sure;
  for (const ExpressionPtr& condition : Conjuncts(query.filter)) {
    const TwoSided sides = BothSidesOf(condition, ranges_);
    converges_ = converges_ && sides.converges;
    possible.push_back(sides.possible);
    sure.push_back(Decider(sides));
  }
  scan_ = {.relations = query.relations,
           .filter = AllOf(std::move(possible)),
           .is_aggregation = true,
           .keys = query.keys};
  const ExpressionPtr sure_rows = AllOf(std::move(sure));
  for (const Aggregate& aggregate : query.aggregates)
    recipes_.push_back(Plan(aggregate, sure_rows, middles));
  if (scan_.aggregates.empty() || (sure_rows != nullptr && !query.keys.empty())) {
    const int count = Add(Of(AggregateFunction::kCount, nullptr), sure_rows);
    if (!query.keys.empty()) witness_ = count;
  }
  const auto output = [&](Type type) {
    scan_.outputs.push_back({"", MakeInput(static_cast<int>(scan_.outputs.size()), type)});
  };
  for (const ExpressionPtr& key : scan_.keys) output(key->type);
  for (const Aggregate& aggregate : scan_.aggregates) output(aggregate.type);
}

int Envelope::Add(Aggregate aggregate, ExpressionPtr filter) {
  aggregate.filter = std::move(filter);
  return Intern(scan_.aggregates, aggregate, SameAggregate);
}

Envelope::Recipe Envelope::Plan(const Aggregate& aggregate, const ExpressionPtr& sure_rows,
                                std::span<const ExpressionPtr> middles) {
  using enum AggregateFunction;
  using enum Recipe::Kind;
  const AggregateFunction function = aggregate.function;
  const ExpressionPtr& argument = aggregate.argument;
  const TwoSided own = BothSidesOf(aggregate.filter, ranges_);
  converges_ = converges_ && own.converges;
  if (sure_rows == nullptr && own.sure == own.possible && !ReadsSubquery(argument))
    return {kItself, Add(aggregate, own.sure)};
  // More rows move these one way only.
  const bool is_monotone = function == kMin || function == kMax || function == kCountDistinct;
  const bool is_total = function == kCount || function == kSum || function == kAvg;
  if (ReadsSubquery(argument) || !(is_monotone || is_total)) {
    converges_ = false;
    Aggregate guess = aggregate;
    guess.argument = Substitute(argument, middles);
    return {kUnbounded, Add(std::move(guess), own.possible)};
  }

  const ExpressionPtr sure = AllOf({sure_rows, own.sure});
  const ExpressionPtr doubted = AllOf({sure_rows, Decider(own)});
  const ExpressionPtr undecided = AllOf({own.possible, MakeCall("not", {doubted}, {})});
  Recipe recipe = {.sure = Add(aggregate, sure)};
  if (is_monotone || function == kCount) {
    recipe.kind = is_monotone ? kMonotone : kTally;
    recipe.undecided = Add(aggregate, is_monotone ? own.possible : undecided);
    return recipe;
  }
  const auto sum_where = [&](std::string_view comparison) {
    return Add(Of(kSum, argument),
               AllOf({undecided, MakeCall(comparison, {argument, MakeNumberLiteral("0")}, {})}));
  };
  recipe.kind = function == kAvg ? kAverage : kTotal;
  recipe.gains = sum_where(">");
  recipe.losses = sum_where("<");
  if (function != kAvg) return recipe;
  recipe.undecided = Add(Of(kCount, argument), undecided);
  recipe.sure_count = Add(Of(kCount, argument), sure);
  return recipe;
}

ValueRange Envelope::Follow(const Recipe& recipe, std::span<const ValueRange> scanned) {
  using enum Recipe::Kind;
  const ValueRange& sure = scanned[recipe.sure];
  if (recipe.kind == kItself) return sure;
  if (recipe.kind == kUnbounded) return {};
  const ValueRange& undecided = scanned[recipe.undecided];
  if (recipe.kind == kTally) return {sure.bounds + UpTo(undecided), false};
  if (recipe.kind == kMonotone)
    return sure.may_be_null ? ValueRange{} : ValueRange{Hull(sure.bounds, undecided.bounds), false};
  const Bounds change = DownTo(scanned[recipe.losses]) + UpTo(scanned[recipe.gains]);
  if (recipe.kind == kTotal) {
    return {(sure.may_be_null ? Hull(sure.bounds, Bounds::Point(0)) : sure.bounds) + change,
            sure.may_be_null};
  }
  if (sure.may_be_null) return {};
  // k more rows move an average a of n rows by (their sum - k a) / (n + k).
  const Bounds count = scanned[recipe.sure_count].bounds;
  return {sure.bounds +
              (change - UpTo(undecided) * sure.bounds) / Bounds::Point(std::max(count.lo, 1.0)),
          false};
}

std::vector<GroupBounds> Envelope::Carry(std::span<const GroupBounds> scanned,
                                         bool as_estimates) const {
  std::vector<GroupBounds> groups(scanned.size());
  for (size_t i = 0; i < scanned.size(); ++i) {
    Checkpoint();
    std::vector<ValueRange>& inputs = groups[i].inputs;
    inputs.reserve(judged_.keys.size() + judged_.aggregates.size());
    inputs.resize(judged_.keys.size());
    const auto aggregates = std::span(scanned[i].inputs).last(scan_.aggregates.size());
    for (const Recipe& recipe : recipes_) inputs.push_back(Follow(recipe, aggregates));
    inputs.insert(inputs.end(), ranges_.begin(), ranges_.end());
    for (ValueRange& input : inputs) {
      if (as_estimates && input.bounds.finite()) input.bounds = Bounds::Point(Middle(input.bounds));
    }
  }
  return groups;
}

bool Envelope::AllExist(std::span<const GroupBounds> scanned) const {
  return !witness_ || std::ranges::all_of(scanned, [&](const GroupBounds& group) {
    return std::span(group.inputs).last(scan_.aggregates.size())[*witness_].bounds.lo > 0;
  });
}

std::string Envelope::Obstacle(const Judge& judge, std::span<const GroupBounds> groups) {
  for (const GroupBounds& group : groups) {
    if (judge.Of(group) == Standing::kOpen) return judge.Obstacle(group);
  }
  return judge.Settle(groups) ? "" : "ORDER BY";
}

Criterion::Test Envelope::TestFor(std::vector<Vector>,
                                  std::span<const GroupBounds> estimates) const {
  return [this,
          middles = Carry(estimates, true)](std::span<const GroupBounds> scanned) -> std::string {
    if (!AllExist(scanned)) return kListOfGroups;
    const std::vector<GroupBounds> groups = Carry(scanned, false);
    Judge judge(judged_);
    judge.Frame(groups, middles, 0);
    return Obstacle(judge, groups);
  };
}

Answer Envelope::Result(const Answer& scanned, std::span<const ExpressionPtr> estimates) const {
  const size_t keys = scan_.keys.size();
  const auto column_of = [&](size_t aggregate) { return keys + 3 * aggregate; };
  const auto values_of = [&](size_t column) -> const Vector& {
    return scanned.columns[scanned.places[column]];
  };
  std::vector<GroupBounds> read(scanned.rows);
  std::vector<GroupBounds> guessed(scanned.rows);
  for (size_t row = 0; row < scanned.rows; ++row) {
    Checkpoint();
    for (size_t i = 0; i < scan_.aggregates.size(); ++i) {
      read[row].inputs.push_back(RangeIn(scanned, column_of(i), row));
      guessed[row].inputs.push_back(RangeOfValue(values_of(column_of(i)).At(row)));
    }
  }
  std::vector<GroupBounds> groups = Carry(read, false);
  std::vector<GroupBounds> middles = Carry(guessed, true);

  std::vector<Vector> inputs;
  for (size_t key = 0; key < keys; ++key) {
    const Vector& values = inputs.emplace_back(values_of(key));
    for (size_t row = 0; row < scanned.rows; ++row)
      groups[row].inputs[key] = middles[row].inputs[key] = RangeOfValue(values.At(row));
  }
  for (const Recipe& recipe : recipes_) {
    Vector& values = inputs.emplace_back(values_of(column_of(recipe.sure)));
    for (size_t row = 0; recipe.kind != Recipe::Kind::kItself && row < scanned.rows; ++row) {
      const Bounds middle = middles[row].inputs[inputs.size() - 1].bounds;
      if (middle.finite() && (!values.IsNull(row) || middle.lo != 0))
        SetStored(values, row, middle.lo * UnitsPerOne(values.type));
    }
  }
  for (const ExpressionPtr& estimate : estimates)
    inputs.push_back(Vector::Repeat(estimate->value, scanned.rows));

  Judge judge(judged_);
  judge.Frame(groups, middles, 0);
  const auto standings = Judge::CanJudge(judged_) ? judge.Settle(groups, false) : std::nullopt;
  const bool has_all = scanned.info.all_groups && AllExist(read);
  const bool selects = judged_.having != nullptr || judged_.limit || judged_.offset > 0;
  const std::string obstacle = has_all ? Obstacle(judge, groups) : kListOfGroups;
  std::vector<uint32_t> rows;
  for (uint32_t row = 0; row < scanned.rows; ++row) {
    if (!has_all || !standings || (*standings)[row] == Standing::kListed) rows.push_back(row);
  }
  Shape shape(judged_, false);
  if (has_all && standings) {
    shape.having = nullptr;
    if (judge.ranks()) shape.offset = 0;
    for (Vector& input : inputs) input = input.Take(rows);
  }
  Answer answer = ShapeEstimates(
      judged_, std::move(shape), std::move(inputs), rows.size(), judge.tolerances(),
      [&](size_t output, size_t row) {
        return RangeOf(*judged_.outputs[output].expression, groups[rows[row]].inputs).bounds;
      });
  answer.info = scanned.info;
  answer.info.all_groups = has_all && (standings || !selects);
  answer.info.budget_met = obstacle.empty() && Judge::CanJudge(judged_);
  if (!obstacle.empty()) answer.info.limited_by = obstacle;
  return answer;
}

}  // namespace circa::subquery
