#include <fmt/core.h>

#include <array>
#include <numeric>

#include "circa/error.h"
#include "expression/evaluate.h"
#include "expression/format_list.h"
#include "runtime/result_data.h"
#include "storage/arrow_export.h"

namespace circa {
namespace {

size_t PlaceOf(const Result::Data& data, size_t row, size_t column) {
  if (row >= data.answer.rows || column >= data.columns->size()) {
    throw Error(fmt::format("there is no cell ({}, {}) in a result of {} rows and {} columns", row,
                            column, data.answer.rows, data.columns->size()));
  }
  return data.answer.places[column];
}

Vector ElementsAt(const Answer& answer, size_t place, size_t row) {
  const Buffer<int64_t>& ends = answer.columns[place].integers;
  const int64_t first = row == 0 ? 0 : ends[row - 1];
  std::vector<uint32_t> rows(ends[row] - first);
  std::iota(rows.begin(), rows.end(), static_cast<uint32_t>(first));
  return answer.elements.at(place).Take(rows);
}

}  // namespace

std::string_view GuaranteeName(Guarantee guarantee) {
  static constexpr std::array kNames = {"exact", "deterministic", "probabilistic", "asymptotic"};
  return kNames.at(static_cast<size_t>(guarantee));
}

Result::Result(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

const std::vector<ResultColumn>& Result::columns() const { return *data_->columns; }
size_t Result::row_count() const { return data_->answer.rows; }
const QueryInfo& Result::info() const { return data_->answer.info; }

Value Result::At(size_t row, size_t column) const {
  const size_t place = PlaceOf(*data_, row, column);
  Value cell = data_->answer.columns[place].At(row);
  if (!columns()[column].element) return cell;
  if (cell.is_null()) return Value::Null(columns()[column].type);
  return Value::Text(FormatList(ElementsAt(data_->answer, place, row), data_->zone));
}

std::optional<Result> Result::ListAt(size_t row, size_t column) const {
  const size_t place = PlaceOf(*data_, row, column);
  const ResultColumn& lists = columns()[column];
  if (!lists.element)
    throw Error(fmt::format("column \"{}\" holds {}, and no lists. Read it with At", lists.name,
                            lists.type.Name()));
  if (data_->answer.columns[place].IsNull(row)) return std::nullopt;
  auto list =
      std::make_shared<Data>(Data{std::make_shared<const std::vector<ResultColumn>>(
                                      1, ResultColumn{lists.name, *lists.element, lists.role}),
                                  {.info = info(), .places = {0}},
                                  data_->zone});
  list->answer.rows = list->answer.columns.emplace_back(ElementsAt(data_->answer, place, row)).size;
  return Result(std::move(list));
}

std::string Result::TextAt(size_t row, size_t column) const {
  const Value value = At(row, column);
  return value.is_null() ? std::string() : FormatValue(value, data_->zone);
}

void Result::Export(ArrowArrayStream* out) const {
  std::vector<std::string> names;
  for (const ResultColumn& column : columns()) names.push_back(column.name);
  ExportVectors(names, {data_, &data_->answer.columns}, data_->zone.name(), out,
                data_->answer.places, {data_, &data_->answer.elements});
}

}  // namespace circa
