#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

#include "circa/value.h"
#include "runtime/answer.h"

namespace circa {

inline Value TextOrNull(const std::string& text) {
  return text.empty() ? Value() : Value::Text(text);
}

// The small table that a statement other than SELECT returns. It may have no columns.
struct Listing {
  Listing() = default;
  Listing(std::initializer_list<std::pair<const char*, TypeId>> fields);

  // One value for each column, of its type or NULL.
  void AddRow(std::initializer_list<Value> values);

  std::vector<ResultColumn> columns;
  Answer answer;
};

}  // namespace circa
