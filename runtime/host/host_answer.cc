#include "runtime/host/host_answer.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "circa/error.h"
#include "runtime/result_data.h"
#include "runtime/route/explain.h"
#include "storage/arrow_checks.h"
#include "storage/arrow_import.h"
#include "storage/arrow_parts.h"

namespace circa {
namespace {

bool IsValid(const ArrowArray& array, size_t slot) {
  return !MayHaveNulls(array) || BitAt(array.buffers[0], slot) != 0;
}

// Gathers the values of one column, or of its lists, from batch after batch.
class ValueGatherer {
 public:
  ValueGatherer(const ArrowSchema& schema, const HostColumn& host) {
    if (std::string_view(schema.format) == "tin") {
      column_.field.type = {TypeId::kInterval};
    } else if (const std::optional<ArrowColumn> known = TryParseColumn(schema)) {
      column_ = *known;
      if (host.is_huge) column_.field.type = {TypeId::kHugeInt};
    } else {
      throw Error(
          fmt::format("Circa has no type for the column \"{}\". Cast it to text", host.name));
    }
    column_.field.name = host.name;
    values_.Reset(column_.field.type, 0);
  }

  void Add(ArrowArray* array, size_t first, size_t count) {
    if (count == 0) return;
    Vector more;
    if (column_.field.type.id == TypeId::kInterval) {
      more = Intervals(*array, first, count);
    } else {
      const ArrowArray parent{.length = array->length, .n_children = 1, .children = &array};
      BatchColumn{column_, parent, 0}.Read(first, count, more);
      if (IsText(more.type)) more.OwnTexts();
    }
    values_.Append(more);
  }

  Vector& values() { return values_; }

 private:
  static Vector Intervals(const ArrowArray& array, size_t first, size_t count) {
    struct Interval {
      uint32_t months;
      uint32_t days;
      int64_t nanoseconds;
    };
    Vector values({TypeId::kInterval}, count);
    for (size_t row = 0; row < count; ++row) {
      const size_t slot = array.offset + first + row;
      const auto [months, days, nanoseconds] = LoadAt<Interval>(array.buffers[1], slot);
      values.wide[row] = static_cast<Int128>(UInt128{months} << 96 | UInt128{days} << 64 |
                                             static_cast<uint64_t>(nanoseconds / 1000));
      if (!IsValid(array, slot)) values.SetNull(row);
    }
    return values;
  }

  ArrowColumn column_;
  Vector values_;
};

class ColumnGatherer {
 public:
  ColumnGatherer(const ArrowSchema& schema, const HostColumn& host)
      : is_list_(std::string_view(schema.format) == "+l"),
        gathered_(is_list_ ? *schema.children[0] : schema, host) {}

  void Add(ArrowArray* array, size_t first, size_t count) {
    if (!is_list_) return gathered_.Add(array, first, count);
    first += array->offset;
    const auto offset = [&](size_t row) { return LoadAt<int32_t>(array->buffers[1], first + row); };
    const int64_t shift = static_cast<int64_t>(gathered_.values().size) - offset(0);
    Vector ends({TypeId::kBigInt}, count);
    for (size_t row = 0; row < count; ++row) {
      ends.integers[row] = offset(row + 1) + shift;
      if (!IsValid(*array, first + row)) ends.SetNull(row);
    }
    ends_.Append(ends);
    gathered_.Add(array->children[0], offset(0), offset(count) - offset(0));
  }

  // Moves the column into `answer`, and describes it.
  ResultColumn Finish(const std::string& name, Answer& answer) {
    const Type type = gathered_.values().type;
    if (!is_list_) {
      answer.columns.push_back(std::move(gathered_.values()));
      return {name, type};
    }
    answer.elements[answer.columns.size()] = std::move(gathered_.values());
    answer.columns.push_back(std::move(ends_));
    return {name, {TypeId::kVarchar}, ColumnRole::kValue, type};
  }

 private:
  bool is_list_;
  ValueGatherer gathered_;
  Vector ends_{{TypeId::kBigInt}, 0};
};

Result ResultOf(std::vector<ResultColumn> columns, Answer answer, const TimeZone& zone) {
  return Result(std::make_shared<const Result::Data>(
      Result::Data{std::make_shared<const std::vector<ResultColumn>>(std::move(columns)),
                   std::move(answer), zone}));
}

}  // namespace

Result ImportHostAnswer(ArrowArrayStream* rows, std::span<const HostColumn> columns,
                        const TimeZone& zone) {
  Released<ArrowArrayStream> stream;
  Released<ArrowSchema> schema;
  OpenStream(rows, stream, schema);
  if (schema.n_children != std::ssize(columns))
    throw std::logic_error("the host's answer has other columns than it described");
  std::vector<ColumnGatherer> gatherers;
  for (size_t i = 0; i < columns.size(); ++i)
    gatherers.emplace_back(*schema.children[i], columns[i]);

  Answer answer{.info = {.plan = "host"}};
  for (Released<ArrowArray> batch; NextBatch(stream, columns.size(), batch); batch.Reset()) {
    if (batch.length == 0) continue;
    for (size_t i = 0; i < columns.size(); ++i)
      gatherers[i].Add(batch.children[i], batch.offset, batch.length);
    answer.rows += batch.length;
  }

  std::vector<ResultColumn> described;
  for (size_t i = 0; i < columns.size(); ++i) {
    const ResultColumn value = gatherers[i].Finish(columns[i].name, answer);
    described.push_back(value);
    if (columns[i].has_limits) {
      described.push_back({value.name + "_lo", value.type, ColumnRole::kLower, value.element});
      described.push_back({value.name + "_hi", value.type, ColumnRole::kUpper, value.element});
    }
    answer.places.resize(described.size(), i);
  }
  return ResultOf(std::move(described), std::move(answer), zone);
}

Result ExplainHandOver(std::string_view reason) {
  const PlanVerdict verdict{.plan = "host", .is_chosen = true, .reason = std::string(reason)};
  Explanation explanation(EstimatesOf({&verdict, 1}), nullptr);
  for (size_t i = 0; i < explanation.columns.size(); ++i) {
    if (explanation.columns[i].name.starts_with("predicted_") ||
        explanation.columns[i].name == "threads")
      explanation.answer.columns[i].SetNull(0);
  }
  explanation.answer.info.plan = "explain";
  return ResultOf(std::move(explanation.columns), std::move(explanation.answer), {});
}

}  // namespace circa
