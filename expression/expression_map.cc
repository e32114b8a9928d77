#include "expression/expression_map.h"

#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/random.h"
#include "base/types.h"

namespace circa {
namespace {

uint64_t HashOf(const Value& value) {
  if (value.is_null()) return 0;
  if (IsText(value.type())) return std::hash<std::string_view>()(value.text());
  if (IsReal(value.type())) return std::bit_cast<uint64_t>(value.real());
  return RandomAt(static_cast<uint64_t>(value.integer() >> 64),
                  static_cast<uint64_t>(value.integer()));
}

uint64_t HashOf(const ExpressionPtr& expression) {
  if (expression == nullptr) return 0;
  const auto op = static_cast<uint64_t>(expression->op);
  if (expression->op == Op::kInput) return RandomAt(op, expression->index);
  if (expression->op == Op::kConstant) return RandomAt(op, HashOf(expression->value));
  uint64_t hash = op + std::hash<const Function*>()(expression->function);
  for (const ExpressionPtr& child : expression->children) hash = RandomAt(hash, HashOf(child));
  return hash;
}

}  // namespace

bool SameOrBothNull(const ExpressionPtr& a, const ExpressionPtr& b) {
  return a == nullptr || b == nullptr ? a == b : SameExpression(*a, *b);
}

bool ExpressionKey::operator==(const ExpressionKey& other) const {
  return SameOrBothNull(value, other.value) && SameOrBothNull(condition, other.condition);
}

size_t ExpressionKeyHash::operator()(const ExpressionKey& key) const {
  return RandomAt(HashOf(key.value), HashOf(key.condition));
}

}  // namespace circa
