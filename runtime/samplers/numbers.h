// Reads a column of an Arrow batch as doubles.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "circa/error.h"
#include "runtime/samplers/row_keys.h"

namespace circa::samplers {

inline ColumnReader NumberReader(const Schema& schema, const std::string& name) {
  ColumnReader reader(schema, name);
  const Type type = reader.column().field.type;
  if (!IsNumber(type) && type.id != TypeId::kBoolean && type.id != TypeId::kNull) {
    throw Error(fmt::format("cannot add up column \"{}\": it is {}. Cast it to a number", name,
                            type.Name()));
  }
  return reader;
}

// Calls visit(row, number) for each row that is not NULL.
template <typename Visit>
void ForEachNumber(const Vector& values, const Visit& visit) {
  const double units = UnitsPerOne(values.type);
  VisitPhysical(values.type, [&]<typename T>(T) {
    for (size_t i = 0; i < values.size; ++i) {
      if (values.IsNull(i)) continue;
      if constexpr (std::is_same_v<T, std::string_view>) {
        visit(i, 0.0);
      } else {
        visit(i, static_cast<double>(values.values<T>()[i]) / units);
      }
    }
  });
}

}  // namespace circa::samplers
