#include "storage/arrow_field.h"

#include <fmt/core.h>

#include <array>
#include <string_view>

namespace circa {

std::string ArrowFormatOf(Type type, const std::string& time_zone) {
  // The formats of the types up to DOUBLE, in the order of TypeId.
  static constexpr std::array kPlain = {"n", "b", "c", "s", "i", "l", "d:38,0",
                                        "C", "S", "I", "L", "f", "g"};
  const auto unit = [&] { return std::string_view("smun").at(type.scale / 3); };
  switch (type.id) {
    case TypeId::kDecimal:
      return fmt::format("d:{},{}", type.precision, type.scale);
    case TypeId::kDate:
      return "tdD";
    case TypeId::kTime:
      return fmt::format("tt{}", unit());
    case TypeId::kTimestamp:
      return fmt::format("ts{}:", unit());
    case TypeId::kTimestampTz:
      return fmt::format("ts{}:{}", unit(), time_zone);
    case TypeId::kInterval:
      return "tin";
    case TypeId::kVarchar:
      return "u";
    default:
      return kPlain.at(static_cast<size_t>(type.id));
  }
}

SchemaData& MakeSchema(std::string format, std::string name, size_t children, ArrowSchema& out) {
  auto data = std::make_unique<SchemaData>(children);
  SchemaData& result = *data;
  data->format = std::move(format);
  data->name = std::move(name);
  out = {.format = data->format.c_str(),
         .name = data->name.c_str(),
         .flags = data->format == "+s" ? 0 : ARROW_FLAG_NULLABLE,
         .n_children = static_cast<int64_t>(children),
         .children = data->pointers.data()};
  HandOver(std::move(data), out);
  return result;
}

}  // namespace circa
