#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>

#include "circa/types.h"

namespace circa {

// One SQL value: a query parameter or a cell of a result. FLOAT and DOUBLE hold a double, VARCHAR a
// string, and every other type the integer that TypeId describes.
class Value {
 public:
  Value() = default;  // an untyped NULL

  static Value Null(Type type) { return {type, std::monostate{}}; }
  static Value Boolean(bool value) { return Integer(value ? 1 : 0, {TypeId::kBoolean}); }
  static Value Integer(Int128 value, Type type = {TypeId::kBigInt}) { return {type, value}; }
  static Value Real(double value, Type type = {TypeId::kDouble}) { return {type, value}; }
  static Value Text(std::string value) { return {{TypeId::kVarchar}, std::move(value)}; }

  Type type() const { return type_; }
  bool is_null() const { return std::holds_alternative<std::monostate>(data_); }

  // Each throws std::bad_variant_access if the value holds something else.
  Int128 integer() const { return std::get<Int128>(data_); }
  double real() const { return std::get<double>(data_); }
  const std::string& text() const { return std::get<std::string>(data_); }

  // A number as the nearest double, with a decimal's scale applied.
  double ToDouble() const;

  bool operator==(const Value&) const = default;

 private:
  using Data = std::variant<std::monostate, Int128, double, std::string>;
  Value(Type type, Data data) : type_(type), data_(std::move(data)) {}

  Type type_;
  Data data_;
};

}  // namespace circa
