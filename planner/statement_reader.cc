#include "planner/statement_reader.h"

#include <memory>
#include <utility>

#include "base/types.h"
#include "planner/implied_budget.h"
#include "planner/select_reader.h"
#include "planner/syntax.h"
#include "planner/unsupported.h"

namespace circa {
namespace {

ParsedStatement ReadSet(const Translation& translation, const PgQuery__VariableSetStmt& set) {
  const Source& source = translation.source();
  const size_t offset = translation.tokens()[1].offset;
  const std::string name = translation.NameOf(set.name);
  if (!SameName(name, "TimeZone")) {
    source.Refuse(offset, "the setting " + Cite(name.empty() ? "ALL" : name),
                  "Only TimeZone can be set");
  }
  RefuseOtherFields(source, offset, set.base, {&set.kind, &set.name, &set.args});
  ParsedStatement statement = {.kind = StatementKind::kSetTimeZone};
  if (set.kind == PG_QUERY__VARIABLE_SET_KIND__VAR_SET_DEFAULT ||
      set.kind == PG_QUERY__VARIABLE_SET_KIND__VAR_RESET) {
    return statement;
  }
  if (set.n_args == 1 && set.args[0]->node_case == PG_QUERY__NODE__NODE_A_CONST &&
      set.args[0]->a_const->val_case == PG_QUERY__A__CONST__VAL_SVAL) {
    const PgQuery__AConst& value = *set.args[0]->a_const;
    const Token& token = translation.TokenAt(value.location);
    statement.time_zone = token.kind == TokenKind::kString ? value.sval->sval : token.Name();
  }
  if (statement.time_zone.empty()) {
    source.Fail(offset, "TimeZone takes the name of a zone, as in SET TimeZone = 'Europe/Oslo'");
  }
  return statement;
}

ParsedStatement ReadDrop(const Translation& translation, const PgQuery__DropStmt& drop) {
  const Source& source = translation.source();
  const size_t offset = translation.tokens()[1].offset;
  if (drop.behavior == PG_QUERY__DROP_BEHAVIOR__DROP_CASCADE) {
    source.Refuse(translation.tokens()[translation.tokens().size() - 1].offset, "CASCADE");
  }
  RefuseOtherFields(source, offset, drop.base,
                    {&drop.objects, &drop.remove_type, &drop.behavior, &drop.missing_ok});
  if (drop.n_objects > 1) source.Refuse(offset, "dropping several tables at once");
  const PgQuery__List& name = *drop.objects[0]->list;
  if (name.n_items > 1) RefuseField(source, offset, "schemaname");
  return {.kind = StatementKind::kDropTable,
          .table = translation.NameOf(name.items[0]->string->sval),
          .if_exists = drop.missing_ok != 0};
}

}  // namespace

ParsedStatement ReadStatement(const Translation& translation, const PgQuery__Node& statement,
                              const std::optional<Budget>& budget) {
  const Source& source = translation.source();
  const Tokens& tokens = translation.tokens();
  if (statement.node_case == PG_QUERY__NODE__NODE_SELECT_STMT) {
    const std::shared_ptr<SelectSyntax> select = ReadSelect(translation, statement, nullptr);
    select->sql = source.text();
    select->budget = ImpliedBudget(*select, budget);
    return {.parameter_count = translation.parameter_count(),
            .select = select,
            .budget = select->budget.value_or(Budget{})};
  }
  if (tokens[0].Is("with")) source.Refuse(tokens[0].offset, "WITH before anything but a SELECT");
  if (budget) source.Fail(tokens[tokens.size()].offset, "only a SELECT takes a budget");
  if (statement.node_case == PG_QUERY__NODE__NODE_DELETE_STMT) {
    const std::shared_ptr<SelectSyntax> select = ReadDelete(translation, *statement.delete_stmt);
    select->sql = source.text();
    return {.kind = StatementKind::kDelete,
            .table = select->from[0].table,
            .parameter_count = translation.parameter_count(),
            .select = select};
  }
  if (statement.node_case == PG_QUERY__NODE__NODE_VARIABLE_SET_STMT) {
    return ReadSet(translation, *statement.variable_set_stmt);
  }
  if (statement.node_case == PG_QUERY__NODE__NODE_DROP_STMT && tokens[1].Is("table")) {
    return ReadDrop(translation, *statement.drop_stmt);
  }
  source.Refuse(tokens[0].offset, std::string(tokens[0].text) + ' ' + std::string(tokens[1].text));
}

}  // namespace circa
