// Reading a result.
#include <fmt/format.h>

#include <limits>

#include "capi/boundary.h"
#include "capi/handles.h"

namespace circa::capi {
namespace {

static_assert(CIRCA_EXACT == static_cast<int>(Guarantee::kExact) &&
              CIRCA_DETERMINISTIC == static_cast<int>(Guarantee::kDeterministic) &&
              CIRCA_PROBABILISTIC == static_cast<int>(Guarantee::kProbabilistic) &&
              CIRCA_ASYMPTOTIC == static_cast<int>(Guarantee::kAsymptotic));
static_assert(CIRCA_ROLE_VALUE == static_cast<int>(ColumnRole::kValue) &&
              CIRCA_ROLE_LOWER == static_cast<int>(ColumnRole::kLower) &&
              CIRCA_ROLE_UPPER == static_cast<int>(ColumnRole::kUpper));

const Result& Open(const circa_result* handle) { return Required(handle, "result")->result; }

circa_info InfoOf(const Result& result) {
  const QueryInfo& info = result.info();
  return {.row_count = result.row_count(),
          .column_count = result.columns().size(),
          .guarantee = static_cast<int32_t>(info.guarantee),
          .budget_met = info.budget_met,
          .is_final = info.is_final,
          .all_groups = info.all_groups,
          .unlisted_group_rows = info.unlisted_group_rows,
          .confidence = info.confidence,
          .stopped_by = info.stopped_by.c_str(),
          .limited_by = info.limited_by.c_str(),
          .plan = info.plan.c_str(),
          .threads = info.threads,
          .rounds = info.rounds,
          .rows_read = info.rows_read,
          .rows_total = info.rows_total,
          .bytes_read = info.bytes_read,
          .synopsis_bytes = info.synopsis_bytes,
          .seconds = info.seconds,
          .planning_seconds = info.planning_seconds,
          .joules = info.joules};
}

circa_column ColumnOf(const Result& result, uint64_t index) {
  if (index >= result.columns().size()) {
    throw Error(fmt::format("the result has no column {}: it has {}, counted from 0", index,
                            result.columns().size()));
  }
  const ResultColumn& column = result.columns()[index];
  return {.name = column.name.c_str(), .role = static_cast<int64_t>(column.role)};
}

double NumberAt(const Result& result, uint64_t row, uint64_t index) {
  const Value value = result.At(row, index);
  const ResultColumn& column = result.columns()[index];
  if (column.type.id > TypeId::kDecimal) {
    throw Error(
        fmt::format("cannot read column \"{}\" as a number: it is a {}. Use circa_result_text",
                    column.name, column.element ? "list" : column.type.Name()));
  }
  return value.is_null() ? std::numeric_limits<double>::quiet_NaN() : value.ToDouble();
}

char* NewTextAt(const Result& result, uint64_t row, uint64_t column) {
  if (result.At(row, column).is_null()) return nullptr;
  const std::string text = result.TextAt(row, column);
  char* copy = new char[text.size() + 1];
  std::memcpy(copy, text.c_str(), text.size() + 1);
  return copy;
}

}  // namespace
}  // namespace circa::capi

using circa::capi::Guarded;
using circa::capi::Open;
using circa::capi::Required;
using circa::capi::WriteSized;

circa_status circa_result_info(const circa_result* result, circa_info* out) {
  return Guarded([&] { WriteSized(circa::capi::InfoOf(Open(result)), out); });
}

circa_status circa_result_column(const circa_result* result, uint64_t column, circa_column* out) {
  return Guarded([&] { WriteSized(circa::capi::ColumnOf(Open(result), column), out); });
}

circa_status circa_result_export(const circa_result* result, ArrowArrayStream* out) {
  return Guarded([&] {
    *Required(out, "out") = {};
    Open(result).Export(out);
  });
}

circa_status circa_result_number(const circa_result* result, uint64_t row, uint64_t column,
                                 double* out) {
  return Guarded([&] { *Required(out, "out") = circa::capi::NumberAt(Open(result), row, column); });
}

circa_status circa_result_text(const circa_result* result, uint64_t row, uint64_t column,
                               char** out) {
  return circa::capi::Produce(out,
                              [&] { return circa::capi::NewTextAt(Open(result), row, column); });
}

void circa_text_free(char* text) { delete[] text; }

void circa_result_free(circa_result* result) { delete result; }
