#include "runtime/query_plan.h"

#include <algorithm>

#include "runtime/aggregate/exact_answer.h"
#include "runtime/bits/refiner.h"

namespace circa {

QueryPlan::QueryPlan(const ParsedStatement& statement, std::shared_ptr<const Table> table,
                     std::vector<Value> parameters, TimeZone zone)
    : table_(std::move(table)),
      parameters_(std::move(parameters)),
      zone_(std::move(zone)),
      query_(Bind(statement, table_->fields, parameters_, zone_)) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    columns_[i] = std::make_shared<const std::vector<ResultColumn>>(ColumnsOf(query_, i == 1));
  }
  if (query_.is_aggregation) {
    aggregation_.emplace(query_, *table_);
  } else {
    selection_.emplace(query_, *table_);
  }
}

bool QueryPlan::Serves(const Table& table, const std::vector<Value>& parameters,
                       const TimeZone& zone) const {
  const auto same = [](const Value& a, const Value& b) {
    const bool reals = a.type() == b.type() && IsReal(a.type()) && !a.is_null() && !b.is_null();
    return reals ? OrderedBits(a.real()) == OrderedBits(b.real()) : a == b;
  };
  return &table == table_.get() && zone.name() == zone_.name() &&
         std::ranges::equal(parameters, parameters_, same);
}

Answer QueryPlan::RunExactly(bool with_intervals) const {
  return selection_ ? SelectRows(*selection_) : AnswerExactly(*aggregation_, with_intervals);
}

const PrecisionPlan* QueryPlan::Refining(bool streams) const {
  if (!aggregation_ || query_.budget.confidence < 1 || !Refiner::Applies(*aggregation_, streams))
    return nullptr;
  std::call_once(refining_once_, [&] { refining_.emplace(*aggregation_, false); });
  return &*refining_;
}

const SamplePlan* QueryPlan::Sampling() const {
  std::call_once(sampling_once_, [&] {
    if (aggregation_ && SamplePlan::Applies(*aggregation_)) sampling_.emplace(*aggregation_);
    if (sampling_ && !sampling_->IsMostlyBounded()) sampling_.reset();
  });
  return sampling_ ? &*sampling_ : nullptr;
}

}  // namespace circa
