#include "runtime/top/top_procedure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/paced.h"
#include "runtime/procedure/derived_tables.h"
#include "runtime/procedure/parts.h"
#include "runtime/procedure/shares.h"
#include "runtime/top/ranking.h"
#include "runtime/top/top_queries.h"

namespace circa::top {
namespace {

struct Part {
  const Aggregate* list = nullptr;  // null if it finds the rows
  BoundQuery query;
  ProcedurePtr procedure;
  std::string label;
};

struct TopProcedure : Procedure {
  TopProcedure(BoundQuery whole, Compiler outer)
      : query(std::move(whole)), compiler(std::move(outer)) {
    if (std::optional<BoundQuery> rows = RowsQuery(query))
      parts.push_back({nullptr, std::move(*rows), nullptr, "rows"});
    first_list = parts.size();
    for (const Aggregate& aggregate : query.aggregates) {
      if (aggregate.function != AggregateFunction::kTopK) continue;
      parts.push_back({&aggregate, CountsQuery(query, aggregate), nullptr,
                       fmt::format("list {}", parts.size() - first_list + 1)});
    }
    if (parts.size() == 1) parts[0].label.clear();
    const Budget budget = ShareOf(query.budget, 1 / static_cast<double>(parts.size()));
    for (Part& part : parts) {
      Checkpoint();
      part.query.budget = budget;
      if (part.list != nullptr) SetBudget(part.query, *part.list, budget);
      part.procedure = compiler.Compile(part.query);
    }
  }

  std::unique_ptr<Execution> Start(const Request& request) const override;

  BoundQuery query;
  Compiler compiler;
  std::vector<Part> parts;
  size_t first_list = 0;
};

const Vector& ColumnOf(const Answer& answer, size_t column) {
  return answer.columns[answer.places[column]];
}

std::vector<const Vector*> ColumnsIn(const Answer& answer, size_t first, size_t count) {
  std::vector<const Vector*> columns(count);
  for (size_t i = 0; i < count; ++i) columns[i] = &ColumnOf(answer, first + i);
  return columns;
}

// The lists of one aggregate, for each row of the result.
struct Lists {
  Vector ends;
  std::array<Vector, 3> elements;  // the values, and the limits of their counts
  bool is_proven = true;
  bool is_precise = true;
};

class TopExecution : public Execution {
 public:
  TopExecution(const TopProcedure& procedure, const Request& request)
      : procedure_(procedure), query_(procedure.query), request_(request), parts_(request) {}

  Answer Next() override {
    const std::vector<Part>& parts = procedure_.parts;
    // Only the last part streams, since a result needs all.
    if (answers_.empty()) {
      for (const Part& part : std::span(parts).first(parts.size() - 1))
        answers_.push_back(parts_.Finish(part.procedure, request_.settings, part.label));
      parts_.Open(parts.back().procedure, request_.settings, parts.back().label);
      answers_.emplace_back();
    }
    answers_.back() = parts_.Next();
    const bool is_final = answers_.back().info.is_final;
    std::vector<Lists> lists;
    for (size_t i = procedure_.first_list; i < parts.size(); ++i) {
      lists.push_back(ListsOf(i));
      // A plan that does not know of the criterion may end on close counts.
      const bool may_go_on = is_final && query_.budget.error && !request_.settings.is_forced &&
                             answers_[i].info.stopped_by.empty();
      if (may_go_on && !(lists.back().is_proven && lists.back().is_precise) && CountExactly(i))
        lists.back() = ListsOf(i);
    }
    return Assemble(std::move(lists));
  }

  std::vector<PlanVerdict> Survey() override {
    std::vector<PlanVerdict> verdicts;
    for (const Part& part : procedure_.parts) {
      parts_.Open(part.procedure, request_.settings, part.label);
      std::ranges::move(parts_.Survey(), std::back_inserter(verdicts));
    }
    return verdicts;
  }

  std::vector<PlanStep> Steps() const override { return parts_.Steps(); }

 private:
  size_t Rows() const { return procedure_.first_list > 0 ? answers_[0].rows : 1; }

  Lists ListsOf(size_t part) const {
    const Answer& counted = answers_[part];
    const size_t keys = query_.keys.size();
    GroupNumbers numbers;
    numbers.Of(ColumnsIn(answers_[0], answers_[0].places.size() - keys, keys), Rows());
    const Ranking ranking(numbers.Of(ColumnsIn(counted, 0, keys), counted.rows), Rows(),
                          ColumnOf(counted, keys), ColumnOf(counted, keys + 1).integers,
                          procedure_.parts[part].list->top);
    Lists lists{Vector({TypeId::kBigInt}, Rows())};
    std::vector<uint32_t> leaders;
    PacedFor(Rows(), [&](size_t row) {
      PacedAppend(leaders, ranking.Leaders(row));
      if (ranking.Leaders(row).empty()) lists.ends.SetNull(row);
      lists.ends.integers[row] = std::ssize(leaders);
    });
    const Vector& lower = ColumnOf(counted, keys + 2);
    const Vector& upper = ColumnOf(counted, keys + 3);
    lists.elements = {ColumnOf(counted, keys).Take(leaders), lower.Take(leaders),
                      upper.Take(leaders)};
    lists.elements[0].OwnTexts();
    if (keys == 0 || IsExact(counted)) return lists;

    std::vector<Bounds> limits(counted.rows);
    PacedFor(counted.rows, [&](size_t row) {
      limits[row] = {static_cast<double>(lower.integers[row]),
                     static_cast<double>(upper.integers[row])};
    });
    lists.is_proven = counted.info.all_groups && ranking.IsProven(limits);
    const std::optional<ErrorBudget>& error = procedure_.parts[part].query.budget.error;
    lists.is_precise = !error || ranking.IsPrecise(limits, *error);
    return lists;
  }

  // False if a limit leaves no room for that. Exact counts take no share of the confidence.
  bool CountExactly(size_t index) {
    const Part& part = procedure_.parts[index];
    BoundQuery query = CountsQuery(query_, *part.list);
    Budget budget = parts_.Left(query_.budget, LargestTable(query_));
    budget.error.reset();
    SetBudget(query, *part.list, budget);
    Answer exact =
        parts_.Finish(procedure_.compiler.Compile(std::move(query)), request_.settings, part.label);
    answers_[index].info.stopped_by = exact.info.stopped_by;
    if (!IsExact(exact)) return false;
    answers_[index] = std::move(exact);
    return true;
  }

  Answer Assemble(std::vector<Lists> lists) const {
    Answer answer{.rows = Rows(), .info = Combined(answers_, query_.budget)};
    QueryInfo& info = answer.info;
    parts_.Account(info);
    info.all_groups =
        std::ranges::all_of(answers_, [](const Answer& part) { return part.info.all_groups; });
    if (procedure_.first_list > 0) answer.columns = answers_[0].columns;
    const size_t first_place = answer.columns.size();
    for (Lists& list : lists) {
      info.all_groups = info.all_groups && list.is_proven;
      if (query_.budget.error && !(list.is_proven && list.is_precise)) info.budget_met = false;
      for (Vector& elements : list.elements) {
        answer.elements.emplace(answer.columns.size(), std::move(elements));
        answer.columns.push_back(list.ends);
      }
    }
    size_t column = 0;  // of the rows' answer
    for (const OutputColumn& output : query_.outputs) {
      const Aggregate* list = ListIn(query_, output);
      const size_t part =
          std::ranges::find(procedure_.parts, list, &Part::list) - procedure_.parts.begin();
      for (size_t i = 0; i < (ReadsAggregate(*output.expression, query_) ? 3 : 1); ++i) {
        answer.places.push_back(list != nullptr
                                    ? first_place + 3 * (part - procedure_.first_list) + i
                                    : answers_[0].places[column++]);
      }
    }
    return answer;
  }

  const TopProcedure& procedure_;
  const BoundQuery& query_;
  Request request_;
  Parts parts_;
  std::vector<Answer> answers_;  // by part
};

std::unique_ptr<Execution> TopProcedure::Start(const Request& request) const {
  return std::make_unique<TopExecution>(*this, request);
}

}  // namespace
}  // namespace circa::top

namespace circa {

bool HasLists(const BoundQuery& query) {
  return std::ranges::count(query.aggregates, AggregateFunction::kTopK, &Aggregate::function) > 0;
}

ProcedurePtr CompileWithLists(BoundQuery query, const Compiler& compiler) {
  return std::make_shared<top::TopProcedure>(std::move(query), compiler);
}

}  // namespace circa
