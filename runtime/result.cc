#include <fmt/core.h>

#include <array>

#include "circa/error.h"
#include "expression/evaluate.h"
#include "runtime/result_data.h"
#include "storage/arrow_export.h"

namespace circa {

std::string_view GuaranteeName(Guarantee guarantee) {
  static constexpr std::array kNames = {"exact", "deterministic", "probabilistic", "asymptotic"};
  return kNames.at(static_cast<size_t>(guarantee));
}

Result::Result(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

const std::vector<ResultColumn>& Result::columns() const { return *data_->columns; }
size_t Result::row_count() const { return data_->answer.rows; }
const QueryInfo& Result::info() const { return data_->answer.info; }

Value Result::At(size_t row, size_t column) const {
  if (row >= row_count() || column >= columns().size()) {
    throw Error(fmt::format("there is no cell ({}, {}) in a result of {} rows and {} columns", row,
                            column, row_count(), columns().size()));
  }
  return data_->answer.columns[data_->answer.places[column]].At(row);
}

std::string Result::TextAt(size_t row, size_t column) const {
  const Value value = At(row, column);
  return value.is_null() ? std::string() : FormatValue(value, data_->zone);
}

void Result::Export(ArrowArrayStream* out) const {
  std::vector<std::string> names;
  for (const ResultColumn& column : columns()) names.push_back(column.name);
  ExportVectors(names, {data_, &data_->answer.columns}, data_->zone.name(), out,
                data_->answer.places);
}

}  // namespace circa
