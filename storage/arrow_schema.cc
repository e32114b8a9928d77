#include "storage/arrow_schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "base/types.h"
#include "storage/column_error.h"
#include "storage/limits.h"
#include "storage/valid_utf8.h"

namespace circa {
namespace {

using enum ArrowLayout;

struct KnownFormat {
  std::string_view format;
  ArrowLayout layout;
  Type type;
  int64_t multiplier = 1;
};

constexpr auto kFormats = std::to_array<KnownFormat>({
    {"n", kNull, {TypeId::kNull}},
    {"b", kBits, {TypeId::kBoolean}},
    {"c", kInt8, {TypeId::kTinyInt}},
    {"s", kInt16, {TypeId::kSmallInt}},
    {"i", kInt32, {TypeId::kInteger}},
    {"l", kInt64, {TypeId::kBigInt}},
    {"C", kUInt8, {TypeId::kUTinyInt}},
    {"S", kUInt16, {TypeId::kUSmallInt}},
    {"I", kUInt32, {TypeId::kUInteger}},
    {"L", kUInt64, {TypeId::kUBigInt}},
    {"e", kHalf, {TypeId::kFloat}},
    {"f", kFloat, {TypeId::kFloat}},
    {"g", kDouble, {TypeId::kDouble}},
    {"u", kString, {TypeId::kVarchar}},
    {"U", kLargeString, {TypeId::kVarchar}},
    {"vu", kStringView, {TypeId::kVarchar}},
    {"tdD", kInt32, {TypeId::kDate}},
    {"tdm", kDateMilliseconds, {TypeId::kDate}},
    {"tts", kInt32, Type::Time(), 1'000'000},
    {"ttm", kInt32, Type::Time(), 1'000},
    {"ttu", kInt64, Type::Time()},
    {"ttn", kInt64, Type::Time(9)},
    {"tss:", kInt64, Type::Timestamp(0)},
    {"tsm:", kInt64, Type::Timestamp(3)},
    {"tsu:", kInt64, Type::Timestamp(6)},
    {"tsn:", kInt64, Type::Timestamp(9)},
    // The star stands for any time zone, which does not change the instants.
    {"tss:*", kInt64, Type::TimestampTz(), 1'000'000},
    {"tsm:*", kInt64, Type::TimestampTz(), 1'000},
    {"tsu:*", kInt64, Type::TimestampTz()},
    {"tsn:*", kInt64, Type::TimestampTz(9)},
});

// Reads "d:precision,scale" or "d:precision,scale,bits".
std::optional<KnownFormat> ParseDecimal(std::string_view format) {
  constexpr int kMostDigits = 38;
  std::array numbers = {0, -1, 128};
  const char* separator = format.data() + 1;
  const char* end = format.data() + format.size();
  for (int& number : numbers) {
    if (separator != end) separator = std::from_chars(separator + 1, end, number).ptr;
  }
  const auto [precision, scale, bits] = numbers;
  if (separator != end || precision < 1 || scale < 0 || scale > kMostDigits) return {};
  const Type type = Type::Decimal(std::clamp(precision, scale, kMostDigits), scale);
  for (const auto& [size, layout] :
       {std::pair{32, kInt32}, {64, kInt64}, {128, kInt128}, {256, kInt256}}) {
    if (bits == size) return KnownFormat{format, layout, type};
  }
  return {};
}

std::optional<KnownFormat> ParseFormat(std::string_view format) {
  if (format.starts_with("d:")) return ParseDecimal(format);
  std::string pattern(format);
  if (format.starts_with("ts") && format.size() > 4) pattern = pattern.substr(0, 4) + '*';
  const auto* known = std::ranges::find(kFormats, pattern, &KnownFormat::format);
  return known == kFormats.end() ? std::nullopt : std::optional(*known);
}

[[noreturn]] void RefuseFormat(std::string_view column, std::string_view format) {
  static constexpr auto kKinds = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"+s", "structs"},
      {"+m", "maps"},
      {"+u", "unions"},
      {"+r", "run-end encoded values"},
      {"+", "lists"},
      {"z", "binary data"},
      {"Z", "binary data"},
      {"vz", "binary data"},
      {"w:", "fixed-size binary data"},
      {"tD", "durations"},
      {"ti", "intervals"},
      {"d:", "decimals with a scale outside 0 to 38"},
      {"", "values of an unknown type"},
  });
  const auto* kind = std::ranges::find_if(
      kKinds, [&](const auto& candidate) { return format.starts_with(candidate.first); });
  RefuseColumn(column, fmt::format("it holds {} (Arrow format \"{}\"), which are not supported. "
                                   "Leave it out, or cast it to a number or a string",
                                   kind->second, format));
}

// The metadata is a count of pairs, then each key and value after its length, all in 32 bits.
std::string_view ExtensionOf(const ArrowSchema& schema) {
  const char* next = schema.metadata;
  const auto number = [&] {
    int32_t read = 0;
    std::memcpy(&read, std::exchange(next, next + sizeof read), sizeof read);
    return static_cast<size_t>(std::max(read, 0));
  };
  const auto text = [&] {
    const size_t size = number();
    return std::string_view(std::exchange(next, next + size), size);
  };
  for (size_t pairs = next == nullptr ? 0 : number(); pairs > 0; --pairs) {
    const std::string_view key = text();
    const std::string_view value = text();
    if (key == "ARROW:extension:name") return value;
  }
  return {};
}

ArrowColumn ParseColumn(const ArrowSchema& schema) {
  const std::string name = schema.name == nullptr ? "" : schema.name;
  if (!IsUtf8(name)) throw Error("cannot load a column whose name is not valid UTF-8. Rename it");
  const ArrowSchema& values = schema.dictionary == nullptr ? schema : *schema.dictionary;
  if (values.dictionary != nullptr) {
    RefuseColumn(name, "its dictionary is itself dictionary-encoded. Decode one of the two");
  }
  if (ExtensionOf(values) == "pandas.period") {
    RefuseColumn(name,
                 "it holds periods of pandas, which Arrow keeps only as ordinals. Leave it out, "
                 "convert it with .dt.start_time, or load the pandas frame itself");
  }
  const std::optional<KnownFormat> known = ParseFormat(values.format);
  if (!known) RefuseFormat(name, values.format);
  ArrowColumn column{{name, known->type}, known->layout, std::nullopt, known->multiplier};
  if (schema.dictionary != nullptr) {
    const std::optional<KnownFormat> index = ParseFormat(schema.format);
    if (!index || !IsInteger(index->type)) {
      RefuseColumn(name, "its dictionary indices are not integers");
    }
    column.index_layout = index->layout;
  }
  return column;
}

}  // namespace

std::optional<ArrowColumn> TryParseColumn(const ArrowSchema& schema) {
  try {
    return ParseColumn(schema);
  } catch (const Error&) {
    return {};
  }
}

std::vector<ArrowColumn> ParseSchema(const ArrowSchema& schema) {
  if (std::string_view(schema.format) != "+s") {
    throw Error("cannot load the Arrow stream: it holds one bare array. Pass a table instead");
  }
  if (schema.n_children == 0) throw Error("cannot load a table that has no columns");
  if (std::cmp_greater(schema.n_children, kMaxColumns)) {
    throw Error(fmt::format("cannot load a table of {} columns: the limit is {}. Leave some out",
                            schema.n_children, kMaxColumns));
  }
  std::vector<ArrowColumn> columns;
  std::unordered_set<std::string> names;
  for (int64_t i = 0; i < schema.n_children; ++i) {
    const std::string& name = columns.emplace_back(ParseColumn(*schema.children[i])).field.name;
    CheckNameLength("column", name);
    if (!names.insert(FoldCase(name)).second) {
      RefuseColumn(name, "another column has the same name, ignoring case. Rename one of them");
    }
  }
  return columns;
}

}  // namespace circa
