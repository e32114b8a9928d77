#include "planner/expression_reader.h"

#include <fmt/core.h>

#include <utility>

#include "base/types.h"
#include "planner/column_name.h"
#include "planner/select_reader.h"
#include "planner/unsupported.h"

namespace circa {
namespace {

using enum SyntaxKind;

const ProtobufCFieldDescriptor& FieldOf(const PgQuery__Node& node) {
  return *protobuf_c_message_descriptor_get_field(&pg_query__node__descriptor, node.node_case);
}

// The location of a node of any kind, or `otherwise` if its kind has none.
int LocationOf(const PgQuery__Node& node, int otherwise) {
  const ProtobufCMessage& message = node.a_const->base;  // every member of the union starts so
  const auto* field =
      protobuf_c_message_descriptor_get_field_by_name(message.descriptor, "location");
  if (field == nullptr) return otherwise;
  return *reinterpret_cast<const int32_t*>(reinterpret_cast<const char*>(&message) + field->offset);
}

std::string_view SymbolOf(const PgQuery__AExpr& expression) {
  return expression.name[0]->string->sval;
}

}  // namespace

void RefuseNode(const Source& source, size_t offset, const PgQuery__Node& node) {
  RefuseField(source, offset, FieldOf(node).name);
}

ExpressionReader::ExpressionReader(const Translation& translation, const WithScope* with,
                                   std::deque<Syntax>& nodes)
    : translation_(translation), source_(translation.source()), with_(with), nodes_(nodes) {}

void ExpressionReader::DefineAlias(std::string_view name, const Syntax* expression) {
  aliases_[FoldCase(name)] = expression;
}

Syntax* ExpressionReader::Add(SyntaxKind kind, std::string_view text, int location,
                              Children children) {
  nodes_.push_back({kind, std::string(text), std::move(children), translation_.OffsetAt(location),
                    nodes_.size()});
  return &nodes_.back();
}

const Syntax* ExpressionReader::NotIf(bool negate, const Syntax* child, int location) {
  return negate ? Add(kOperator, "not", location, {child}) : child;
}

void ExpressionReader::ReadInto(ParsedNodes nodes, Children& children) {
  for (const PgQuery__Node* node : nodes) children.push_back(Read(*node));
}

void ExpressionReader::RefuseOthers(const ProtobufCMessage& message, int location,
                                    std::initializer_list<const void*> handled) const {
  RefuseOtherFields(source_, translation_.OffsetAt(location), message, handled);
}

const Syntax* ExpressionReader::Read(const PgQuery__Node& node) {
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_COLUMN_REF:
      return ReadColumn(*node.column_ref);
    case PG_QUERY__NODE__NODE_A_CONST:
      return ReadConstant(*node.a_const);
    case PG_QUERY__NODE__NODE_PARAM_REF:
      return Add(kParameter, std::to_string(node.param_ref->number), node.param_ref->location);
    case PG_QUERY__NODE__NODE_A_EXPR:
      return ReadOperator(*node.a_expr);
    case PG_QUERY__NODE__NODE_BOOL_EXPR:
      return ReadLogic(*node.bool_expr);
    case PG_QUERY__NODE__NODE_NULL_TEST:
      return ReadNullTest(*node.null_test);
    case PG_QUERY__NODE__NODE_BOOLEAN_TEST:
      return ReadBooleanTest(*node.boolean_test);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
      return ReadCase(*node.case_expr);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
      return ReadCall(*node.func_call);
    case PG_QUERY__NODE__NODE_TYPE_CAST:
      return ReadCast(*node.type_cast);
    case PG_QUERY__NODE__NODE_SUB_LINK:
      return ReadSubquery(*node.sub_link);
    case PG_QUERY__NODE__NODE_GROUPING_FUNC: {
      Children keys;
      ReadInto({node.grouping_func->args, node.grouping_func->n_args}, keys);
      return Add(kGrouping, "GROUPING", node.grouping_func->location, std::move(keys));
    }
    case PG_QUERY__NODE__NODE_COALESCE_EXPR: {
      const PgQuery__CoalesceExpr& coalesce = *node.coalesce_expr;
      RefuseOthers(coalesce.base, coalesce.location, {&coalesce.args});
      Children children;
      ReadInto({coalesce.args, coalesce.n_args}, children);
      return Add(kOperator, "coalesce", coalesce.location, std::move(children));
    }
    default:
      RefuseNode(source_, translation_.OffsetAt(LocationOf(node, 0)), node);
  }
}

std::optional<std::string> ExpressionReader::ReadStar(const PgQuery__Node& node) const {
  if (node.node_case != PG_QUERY__NODE__NODE_COLUMN_REF) return std::nullopt;
  const PgQuery__ColumnRef& column = *node.column_ref;
  if (column.fields[column.n_fields - 1]->node_case != PG_QUERY__NODE__NODE_A_STAR)
    return std::nullopt;
  return ReadQualifier(column);
}

std::string ExpressionReader::ReadQualifier(const PgQuery__ColumnRef& column) const {
  if (column.n_fields == 1) return "";
  const Token& token = translation_.TokenAt(column.location);
  if (column.n_fields > 2) source_.Refuse(token.offset, "a name of more than two parts");
  return token.Name();
}

const Syntax* ExpressionReader::ReadColumn(const PgQuery__ColumnRef& column) {
  const size_t index = translation_.IndexAt(column.location) + 2 * (column.n_fields - 1);
  const Token& token = translation_.tokens()[index];
  std::string qualifier = ReadQualifier(column);
  if (token.Is("*")) source_.Refuse(token.offset, "* inside an expression");
  Syntax* node = Add(kColumn, token.Name(), column.location);
  node->qualifier = std::move(qualifier);
  if (column.n_fields == 1 && !aliases_.empty()) {
    const auto found = aliases_.find(FoldCase(node->text));
    if (found != aliases_.end()) node->alias = found->second;
  }
  return node;
}

const Syntax* ExpressionReader::ReadConstant(const PgQuery__AConst& constant) {
  const int location = constant.location;
  if (constant.isnull) return Add(kNull, "NULL", location);
  if (constant.val_case == PG_QUERY__A__CONST__VAL_SVAL) {
    return Add(kString, constant.sval->sval, location);
  }
  if (constant.val_case == PG_QUERY__A__CONST__VAL_BOOLVAL) {
    return Add(kBoolean, constant.boolval->boolval ? "true" : "false", location);
  }
  // The grammar supplies a 1 of its own in SUBSTRING(x FOR n) and FETCH FIRST ROW ONLY.
  if (location < 0) return Add(kNumber, std::to_string(constant.ival->ival), location);
  // It also folds minus signs, and the brackets between them, into a number.
  const Tokens& tokens = translation_.tokens();
  size_t index = translation_.IndexAt(location);
  bool is_negative = false;
  for (; tokens[index].kind == TokenKind::kSymbol; ++index) is_negative ^= tokens[index].Is("-");
  return Add(kNumber, fmt::format("{}{}", is_negative ? "-" : "", tokens[index].text), location);
}

const Syntax* ExpressionReader::ReadOperator(const PgQuery__AExpr& expression) {
  const int location = expression.location;
  const size_t offset = translation_.OffsetAt(location);
  const PgQuery__AExprKind kind = expression.kind;
  if (translation_.TokenAt(location).Is("operator")) source_.Refuse(offset, "OPERATOR");
  if (kind == PG_QUERY__A__EXPR__KIND__AEXPR_LIKE || kind == PG_QUERY__A__EXPR__KIND__AEXPR_ILIKE ||
      kind == PG_QUERY__A__EXPR__KIND__AEXPR_SIMILAR) {
    return ReadPattern(expression);
  }
  Children operands;
  if (expression.lexpr != nullptr) operands.push_back(Read(*expression.lexpr));
  if (expression.rexpr->node_case == PG_QUERY__NODE__NODE_LIST) {
    ReadInto({expression.rexpr->list->items, expression.rexpr->list->n_items}, operands);
  } else {
    operands.push_back(Read(*expression.rexpr));
  }
  switch (kind) {
    case PG_QUERY__A__EXPR__KIND__AEXPR_OP:
      return ReadSymbol(expression, std::move(operands));
    case PG_QUERY__A__EXPR__KIND__AEXPR_DISTINCT:
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_DISTINCT: {
      Syntax* node = Add(kOperator, "is_not_distinct_from", location, std::move(operands));
      node->negated = kind == PG_QUERY__A__EXPR__KIND__AEXPR_DISTINCT;
      return node;
    }
    case PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF:
      return Add(kFunction, "nullif", location, std::move(operands));
    case PG_QUERY__A__EXPR__KIND__AEXPR_IN:
      return NotIf(SymbolOf(expression) == "<>",
                   Add(kOperator, "in", location, std::move(operands)), location);
    case PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN:
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN:
      return NotIf(kind == PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN,
                   Add(kOperator, "between", location, std::move(operands)), location);
    case PG_QUERY__A__EXPR__KIND__AEXPR_OP_ANY:
    case PG_QUERY__A__EXPR__KIND__AEXPR_OP_ALL:
      source_.Refuse(offset, "a comparison with ANY or ALL", "Use IN or NOT IN");
    default:
      source_.Refuse(offset, "BETWEEN SYMMETRIC");
  }
}

const Syntax* ExpressionReader::ReadSymbol(const PgQuery__AExpr& expression, Children operands) {
  const int location = expression.location;
  std::string_view symbol = translation_.TokenAt(location).word;
  if (symbol == "==") symbol = "=";
  if (symbol == "<>") symbol = "!=";
  if (operands.size() == 2 && (symbol == "~" || symbol == "!~")) {
    return NotIf(symbol == "!~", Add(kFunction, "regexp_matches", location, std::move(operands)),
                 location);
  }
  return Add(kOperator, symbol, location, std::move(operands));
}

const Syntax* ExpressionReader::ReadPattern(const PgQuery__AExpr& expression) {
  const int location = expression.location;
  const bool negate = SymbolOf(expression).starts_with('!');
  const PgQuery__Node& pattern = *expression.rexpr;
  Children operands = {Read(*expression.lexpr)};
  // The grammar wraps the pattern and its ESCAPE in a call that has the operator's location.
  if (pattern.node_case != PG_QUERY__NODE__NODE_FUNC_CALL ||
      pattern.func_call->location != location) {
    operands.push_back(Read(pattern));
    return Add(kOperator, SymbolOf(expression), location, std::move(operands));
  }
  ReadInto({pattern.func_call->args, pattern.func_call->n_args}, operands);
  std::string_view name = "like_escape";
  if (expression.kind == PG_QUERY__A__EXPR__KIND__AEXPR_ILIKE) name = "ilike_escape";
  if (expression.kind == PG_QUERY__A__EXPR__KIND__AEXPR_SIMILAR) {
    if (operands.size() > 2) source_.Refuse(operands[2]->offset, "SIMILAR TO with ESCAPE");
    name = "regexp_full_match";
  }
  return NotIf(negate, Add(kFunction, name, location, std::move(operands)), location);
}

const Syntax* ExpressionReader::ReadLogic(const PgQuery__BoolExpr& logic) {
  RefuseOthers(logic.base, logic.location, {&logic.boolop, &logic.args});
  if (logic.boolop == PG_QUERY__BOOL_EXPR_TYPE__NOT_EXPR) {
    return NotIf(true, Read(*logic.args[0]), logic.location);
  }
  const std::string_view name = logic.boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR ? "and" : "or";
  Children terms;
  for (const PgQuery__Node* argument : ParsedNodes(logic.args, logic.n_args)) {
    const Syntax* term = Read(*argument);
    if (term->kind == kOperator && term->text == name) {
      terms.insert(terms.end(), term->children.begin(), term->children.end());
    } else {
      terms.push_back(term);
    }
  }
  return Add(kOperator, name, logic.location, std::move(terms));
}

const Syntax* ExpressionReader::ReadNullTest(const PgQuery__NullTest& test) {
  RefuseOthers(test.base, test.location, {&test.arg, &test.nulltesttype});
  Syntax* node = Add(kOperator, "is_null", test.location, {Read(*test.arg)});
  node->negated = test.nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NOT_NULL;
  return node;
}

const Syntax* ExpressionReader::ReadBooleanTest(const PgQuery__BooleanTest& test) {
  const int location = test.location;
  RefuseOthers(test.base, location, {&test.arg, &test.booltesttype});
  const Syntax* operand = Read(*test.arg);
  const size_t is = translation_.IndexAt(location);
  const bool negated = translation_.tokens()[is + 1].Is("not");
  const std::string& truth = translation_.tokens()[is + (negated ? 2 : 1)].word;
  Syntax* node = truth == "unknown"
                     ? Add(kOperator, "is_null", location, {operand})
                     : Add(kOperator, "is_not_distinct_from", location,
                           {AddCast(operand, "BOOLEAN", location), Add(kBoolean, truth, location)});
  node->negated = negated;
  return node;
}

const Syntax* ExpressionReader::ReadCase(const PgQuery__CaseExpr& expression) {
  RefuseOthers(expression.base, expression.location,
               {&expression.arg, &expression.args, &expression.defresult});
  const Syntax* subject = expression.arg != nullptr ? Read(*expression.arg) : nullptr;
  Children children;
  for (const PgQuery__Node* node : ParsedNodes(expression.args, expression.n_args)) {
    const PgQuery__CaseWhen& when = *node->case_when;
    const Syntax* test = Read(*when.expr);
    children.push_back(subject != nullptr ? Add(kOperator, "=", when.location, {subject, test})
                                          : test);
    children.push_back(Read(*when.result));
  }
  children.push_back(expression.defresult != nullptr ? Read(*expression.defresult)
                                                     : Add(kNull, "NULL", expression.location));
  return Add(kOperator, "case", expression.location, std::move(children));
}

const Syntax* ExpressionReader::ReadSubquery(const PgQuery__SubLink& link) {
  const int location = link.location;
  const Token& token = translation_.TokenAt(location);
  const bool is_all = link.sub_link_type == PG_QUERY__SUB_LINK_TYPE__ALL_SUBLINK;
  SyntaxKind kind = kSubquery;
  Children children;
  if (link.testexpr != nullptr) {
    if (link.n_oper_name > 0 &&
        !(is_all ? token.IsAnyOf({"<>", "!="}) : token.IsAnyOf({"=", "=="}))) {
      source_.Refuse(token.offset, "a comparison with ANY or ALL",
                     "Use IN or NOT IN, or compare with a min or a max");
    }
    kind = kInSubquery;
    children.push_back(Read(*link.testexpr));
  } else if (link.sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK) {
    kind = kExists;
  } else if (link.sub_link_type != PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK) {
    source_.Refuse(token.offset, "a list");
  }
  Syntax* node = Add(kind, "", location, std::move(children));
  node->select = ReadSelect(translation_, *link.subselect, with_);
  node->text = SpellSelect(source_, *node->select);
  return NotIf(is_all, node, location);
}

}  // namespace circa
