#include "planner/report/report_binder.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/aggregate_names.h"
#include "planner/expression_binder.h"
#include "planner/query_rewrite.h"

namespace circa {
namespace {

constexpr int kProvisionalGroupings = 1 << 28;
constexpr int kProvisionalWindows = 1 << 29;
constexpr Type kBigInt = {TypeId::kBigInt};

struct WindowName {
  std::string_view name;
  WindowKind kind;
  size_t fewest;  // arguments
  size_t most;
};

constexpr WindowName kWindowNames[] = {
    {"row_number", WindowKind::kAggregate, 0, 0}, {"rank", WindowKind::kRank, 0, 0},
    {"dense_rank", WindowKind::kDenseRank, 0, 0}, {"first_value", WindowKind::kFirstValue, 1, 1},
    {"last_value", WindowKind::kLastValue, 1, 1}, {"lag", WindowKind::kFirstValue, 1, 3},
    {"lead", WindowKind::kFirstValue, 1, 3},
};

bool IsWindowAggregate(std::string_view name) {
  using enum AggregateFunction;
  const std::optional<AggregateFunction> function = FindAggregate(name);
  return !IsCountIf(name) && !IsApproximate(name) &&
         (function == kCount || function == kSum || function == kAvg || function == kMin ||
          function == kMax);
}

}  // namespace

bool IsWindowFunction(std::string_view name) {
  return std::ranges::count(kWindowNames, name, &WindowName::name) > 0;
}

ExpressionPtr ReportBinder::Bind(const Syntax& node) {
  if (node.kind == SyntaxKind::kGrouping) return BindGrouping(node);
  const int index = Intern(window_nodes_, &node,
                           [&](const Syntax* a, const Syntax* b) { return scope_.Same(*a, *b); });
  if (index >= std::ssize(report_.windows)) {
    report_.windows.resize(index + 1);
    Window window = BindWindow(node);
    report_.windows[index] = std::move(window);
  }
  return MakeInput(kProvisionalWindows + index, report_.windows[index].type);
}

void ReportBinder::RequireNoWindow(const Syntax& node, const ExpressionPtr& bound,
                                   std::string_view place) const {
  const std::vector<int> inputs = bound != nullptr ? InputsOf(*bound) : std::vector<int>();
  if (!inputs.empty() && inputs.back() >= kProvisionalWindows) FailWindowIn(source_, node, place);
}

void FailWindowIn(const Source& source, const Syntax& node, std::string_view place) {
  source.Fail(node.offset, fmt::format("{} cannot hold a window function. Compute it in a derived "
                                       "table, and select from that",
                                       place));
}

int ReportBinder::KeyOf(const Syntax& node) const {
  const ExpressionPtr key = expressions_.FindKey(node);
  if (key == nullptr)
    source_.Fail(node.offset, "an argument of GROUPING must be a key of GROUP BY");
  // A constant is left out only where there is one set, which has all keys.
  return key->op == Op::kInput ? key->index : 0;
}

ExpressionPtr ReportBinder::BindGrouping(const Syntax& node) {
  constexpr size_t kMostArguments = 63;
  if (node.children.empty() || node.children.size() > kMostArguments)
    source_.Fail(node.offset, fmt::format("GROUPING takes from 1 to {} keys", kMostArguments));
  KeyList keys;
  for (const Syntax* child : node.children) keys.push_back(KeyOf(*child));
  return MakeInput(kProvisionalGroupings + Intern(report_.groupings, keys, std::equal_to()),
                   kBigInt);
}

ExpressionPtr ReportBinder::BindPart(const Syntax& node) {
  ExpressionPtr bound = expressions_.BindToGroups(node, ExpressionBinder::Clause::kOutput);
  RequireNoWindow(node, bound, "a window");
  return bound;
}

int64_t ReportBinder::BindDistance(const Syntax& node, std::string_view place,
                                   bool may_be_negative) {
  constexpr int64_t kBeyondAllRows = int64_t{1} << 40;
  ExpressionPtr distance = scope_.IsConstant(node) ? expressions_.BindToRows(node, place) : nullptr;
  if (distance != nullptr)
    distance = source_.At(node.offset, [&] { return MakeCast(distance, kBigInt, zone_); });
  if (distance == nullptr || distance->op != Op::kConstant || distance->value.is_null() ||
      (distance->value.integer() < 0 && !may_be_negative)) {
    source_.Fail(node.offset, fmt::format("{} must be a constant whole number{}", place,
                                          may_be_negative ? "" : ", and not negative"));
  }
  return std::clamp(static_cast<int64_t>(distance->value.integer()), -kBeyondAllRows,
                    kBeyondAllRows);
}

void ReportBinder::BindAggregate(const Syntax& node, Window& window) {
  window.function = FindAggregate(node.text).value();
  const size_t arguments = node.window->arguments;
  if (arguments > 1 || (arguments == 0 && window.function != AggregateFunction::kCount))
    source_.Fail(node.offset, fmt::format("{} takes one argument", node.text));
  ExpressionPtr argument = arguments > 0 ? BindPart(*node.children[0]) : window.argument;
  TypedAggregate typed =
      source_.At(node.offset, [&] { return TypeAggregate(window.function, argument); });
  window.argument = std::move(typed.argument);
  window.type = typed.type;
  if (!node.has_filter) return;
  const Syntax& filter = *node.children[arguments];
  if (ExpressionPtr condition = expressions_.AsCondition(filter, BindPart(filter)))
    window.argument = OnlyWhere(std::move(condition), window.argument);
}

// Also for first_value and last_value, which have one argument.
void ReportBinder::BindNeighbour(const Syntax& node, Window& window) {
  const size_t arguments = node.window->arguments;
  window.argument = BindPart(*node.children[0]);
  window.type = window.argument->type;
  window.fallback = MakeConstant(Value::Null(window.type));
  if (arguments == 3) {
    const ExpressionPtr fallback = BindPart(*node.children[2]);
    window.fallback = source_.At(node.children[2]->offset,
                                 [&] { return MakeCast(fallback, window.type, zone_); });
  }
  if (node.text != "lag" && node.text != "lead") return;
  int64_t distance =
      arguments > 1 ? BindDistance(*node.children[1], "the offset of " + node.text, true) : 1;
  if (node.text == "lag") distance = -distance;
  window.frame = {distance, distance, false};
}

Window ReportBinder::BindWindow(const Syntax& node) {
  const WindowSyntax& shape = *node.window;
  Window window{.argument = MakeConstant(Value::Boolean(true)),
                .partition_keys = shape.partition_keys,
                .type = kBigInt};
  size_t child = shape.arguments + (node.has_filter ? 1 : 0);
  for (size_t i = 0; i < shape.partition_keys; ++i)
    window.order.push_back({BindPart(*node.children[child++])});
  for (const WindowSyntax::Direction& direction : shape.order)
    window.order.push_back(
        {BindPart(*node.children[child++]), direction.descending, direction.nulls_first});
  const auto bind_end = [&](WindowSyntax::End end) -> std::optional<int64_t> {
    if (end == WindowSyntax::End::kUnbounded) return std::nullopt;
    if (end == WindowSyntax::End::kCurrent) return 0;
    const int64_t distance = BindDistance(*node.children[child++], "a distance in a frame", false);
    return end == WindowSyntax::End::kPreceding ? -distance : distance;
  };
  window.frame = {bind_end(shape.first), bind_end(shape.last), !shape.counts_rows};

  if (IsWindowAggregate(node.text)) {
    BindAggregate(node, window);
    return window;
  }
  const auto* known = std::ranges::find(kWindowNames, node.text, &WindowName::name);
  if (known == std::end(kWindowNames)) {
    source_.Refuse(node.offset, fmt::format("{} with OVER", Cite(node.text)),
                   "Windows take count, sum, avg, min, max, lag, lead, first_value, last_value, "
                   "row_number, rank and dense_rank");
  }
  if (shape.arguments < known->fewest || shape.arguments > known->most || node.has_filter) {
    source_.Fail(node.offset,
                 fmt::format("{} takes {}, and no FILTER", node.text,
                             known->most == 0   ? "no argument"
                             : known->most == 1 ? "one argument"
                                                : "a value, then perhaps an offset and a default"));
  }
  window.kind = known->kind;
  if (shape.arguments > 0) {
    BindNeighbour(node, window);
  } else if (window.kind == WindowKind::kAggregate) {
    window.frame = {.takes_peers = false};
  } else {
    window.argument = nullptr;
  }
  return window;
}

void ReportBinder::Finish(BoundQuery& query) {
  const std::vector<std::vector<size_t>>& sets = scope_.select().grouping_sets;
  if (sets.size() <= 1 && report_.groupings.empty() && report_.windows.empty()) return;
  for (const std::vector<size_t>& set : sets) {
    KeyList& keys = report_.sets.emplace_back();
    for (const size_t place : set) keys.push_back(expressions_.KeyAt(place)->index);
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  }
  if (sets.empty()) {
    KeyList& all = report_.sets.emplace_back(query.keys.size());
    std::iota(all.begin(), all.end(), 0);
  }
  query.report = std::make_shared<const Report>(std::move(report_));
  const auto groupings = static_cast<int>(FirstGrouping(query));
  const auto windows = static_cast<int>(FirstWindow(query));
  VisitGroupExpressions(query, [&](ExpressionPtr& expression) {
    expression = ReplaceInputs(expression, [&](const ExpressionPtr& input) {
      const int index = input->index;
      if (index < kProvisionalGroupings) return input;
      return MakeInput(index < kProvisionalWindows ? index - kProvisionalGroupings + groupings
                                                   : index - kProvisionalWindows + windows,
                       input->type);
    });
  });
}

}  // namespace circa
