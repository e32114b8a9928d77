#include "runtime/seek/split_procedure.h"

#include <fmt/core.h>

#include <algorithm>

#include "expression/rewrite.h"
#include "runtime/procedure/parts.h"
#include "runtime/procedure/shares.h"
#include "runtime/seek/plan_names.h"
#include "runtime/workers.h"

namespace circa {
namespace {

struct SplitProcedure : Procedure {
  std::unique_ptr<Execution> Start(const Request& request) const override;

  // The rows of both parts' answers, in the query's order and within its LIMIT.
  Answer Merge(const Answer& exact, Answer sampled, bool with_intervals) const {
    const std::vector<ResultColumn> roles = ColumnsOf(part, with_intervals);
    std::vector<Vector> columns;
    std::vector<ExpressionPtr> values;  // by output
    Shape shape({.order = query.order, .limit = query.limit, .offset = query.offset}, false);
    for (size_t i = 0; i < roles.size(); ++i) {
      columns.emplace_back(sampled.columns[sampled.places[i]])
          .Append(exact.columns[exact.places[i]]);
      const ExpressionPtr input = MakeInput(static_cast<int>(i), roles[i].type);
      if (roles[i].role == ColumnRole::kValue) values.push_back(input);
      if (values.size() <= query.outputs.size()) shape.outputs.push_back(input);
    }
    for (size_t i = 0; i < order_outputs.size(); ++i)
      shape.order[i].expression = values[order_outputs[i]];
    Answer answer = ShapeAnswer(shape, std::move(columns), sampled.rows + exact.rows);
    answer.info = std::move(sampled.info);
    return answer;
  }

  BoundQuery query;
  // What both parts have in common. The keys of the order are among its outputs, at these places.
  BoundQuery part;
  std::vector<size_t> order_outputs;
  ProcedurePtr first;  // exact, and null if there is just one part
  ProcedurePtr last;
  std::string reason;
};

class SplitExecution : public Execution {
 public:
  SplitExecution(const SplitProcedure& procedure, const Request& request)
      : procedure_(procedure), request_(request), settings_(request.settings), parts_(request) {
    settings_.is_forced = false;
  }

  Answer Next() override {
    if (!std::exchange(has_started_, true)) {
      if (procedure_.first != nullptr) exact_ = parts_.Finish(procedure_.first, settings_);
      parts_.Open(procedure_.last, settings_);
    }
    Answer answer = parts_.Next();
    if (procedure_.first != nullptr) {
      request_.machine.workers.Run(1, [&] {
        answer = procedure_.Merge(exact_, std::move(answer), settings_.with_intervals);
      });
    }
    answer.info.plan = kRarePlan;
    answer.info.rows_total = procedure_.query.relations[0].table->rows;
    // A scan of all rows for the common values meets the rare ones again.
    answer.info.rows_read = std::min(answer.info.rows_read, answer.info.rows_total);
    return answer;
  }

  std::vector<PlanVerdict> Survey() override {
    PlanVerdict whole{std::string(kRarePlan), {.error = 0}, true, procedure_.reason};
    for (const ProcedurePtr& part : {procedure_.first, procedure_.last}) {
      if (part == nullptr) continue;
      parts_.Open(part, settings_);
      for (const PlanVerdict& verdict : parts_.Survey()) {
        if (!verdict.is_chosen) continue;
        const Forecast& forecast = verdict.forecast;
        whole.forecast.work.Add(forecast.work);
        whole.guarantee = std::max(whole.guarantee, verdict.guarantee);
        whole.forecast.rows += forecast.rows;
        whole.forecast.error = forecast.error;
        whole.forecast.is_tentative = forecast.is_tentative;
        Cost& cost = whole.forecast.cost;
        cost = {cost.seconds + forecast.cost.seconds, cost.joules + forecast.cost.joules,
                std::max(cost.threads, forecast.cost.threads)};
        if (part == procedure_.last)
          whole.reason += fmt::format(" by the plan \"{}\"", verdict.plan);
      }
    }
    return {whole};
  }

  std::vector<PlanStep> Steps() const override {
    std::vector<PlanStep> steps = parts_.Steps();
    for (PlanStep& step : steps) step.plan = kRarePlan;
    return steps;
  }

 private:
  const SplitProcedure& procedure_;
  Request request_;
  RunSettings settings_;
  Parts parts_;
  bool has_started_ = false;
  Answer exact_;
};

std::unique_ptr<Execution> SplitProcedure::Start(const Request& request) const {
  return std::make_unique<SplitExecution>(*this, request);
}

}  // namespace

ProcedurePtr CompileOnRareRows(BoundQuery query, std::shared_ptr<const Table> rows,
                               const Compiler& compiler) {
  auto procedure = std::make_shared<SplitProcedure>();
  procedure->query = query;
  procedure->reason =
      fmt::format("only the {} rows of the rare values can pass, and are read", rows->rows);
  query.relations[0].table = std::move(rows);
  procedure->last = compiler.Compile(std::move(query));
  return procedure;
}

ProcedurePtr CompileSplit(BoundQuery query, const RareValues& rare,
                          std::shared_ptr<const Table> rows, uint64_t rows_read,
                          const Compiler& compiler) {
  auto procedure = std::make_shared<SplitProcedure>();
  procedure->query = query;
  for (const OrderKey& key : query.order) {
    const auto is_same = [&](const OutputColumn& output) {
      return SameExpression(*output.expression, *key.expression);
    };
    procedure->order_outputs.push_back(std::ranges::find_if(query.outputs, is_same) -
                                       query.outputs.begin());
    if (procedure->order_outputs.back() == query.outputs.size())
      query.outputs.push_back({"", key.expression});
  }
  if (query.limit) {
    query.limit = RowsReached(query.offset, query.limit);
  } else {
    query.order.clear();
  }
  query.offset = 0;
  procedure->part = query;
  procedure->reason = fmt::format(
      "the {} rows of the rare values are exact, and the groups of {} common value{} follow",
      rows->rows, rare.common_values(), rare.common_values() == 1 ? "" : "s");

  BoundQuery exact = query;
  exact.relations[0].table = std::move(rows);
  exact.budget = {.objective = query.budget.objective};
  DropApproximateNames(exact.aggregates);
  procedure->first = compiler.Compile(std::move(exact));
  query.filter = AllOf({rare.is_common(), query.filter});
  if (query.budget.rows) *query.budget.rows -= rows_read;
  procedure->last = compiler.Compile(std::move(query));
  return procedure;
}

}  // namespace circa
