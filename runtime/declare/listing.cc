#include "runtime/declare/listing.h"

namespace circa {

Listing::Listing(std::initializer_list<std::pair<const char*, TypeId>> fields) {
  for (const auto& [name, type] : fields) {
    answer.places.push_back(columns.size());
    columns.push_back({name, {type}});
    answer.columns.emplace_back(Type{type}, 0);
  }
}

void Listing::AddRow(std::initializer_list<Value> values) {
  auto column = answer.columns.begin();
  for (const Value& value : values) {
    Vector cell = Vector::Repeat(value.is_null() ? Value::Null(column->type) : value, 1);
    cell.OwnTexts();
    (column++)->Append(cell);
  }
  ++answer.rows;
}

}  // namespace circa
