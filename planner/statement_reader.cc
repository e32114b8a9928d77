#include "planner/statement_reader.h"

#include <memory>
#include <utility>

#include "base/types.h"
#include "planner/column_name.h"
#include "planner/expression_reader.h"
#include "planner/syntax.h"
#include "planner/unsupported.h"

namespace circa {
namespace {

// Where a word first stands outside brackets, for the parts that have no location. Else the start.
size_t OffsetOfWord(const Tokens& tokens, std::string_view word) {
  int brackets = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    brackets += tokens[i].Is("(") - tokens[i].Is(")");
    if (brackets == 0 && tokens[i].Is(word)) return tokens[i].offset;
  }
  return tokens[0].offset;
}

struct TableNames {
  std::string stored;
  std::string visible;  // the alias, if there is one
};

TableNames ReadFrom(const Translation& translation, ParsedNodes from) {
  const Source& source = translation.source();
  if (from.empty()) return {};
  if (from.size() > 1) {
    source.Refuse(OffsetOfWord(translation.tokens(), "from"), "a join of several tables");
  }
  if (from[0]->node_case != PG_QUERY__NODE__NODE_RANGE_VAR) {
    RefuseNode(source, OffsetOfWord(translation.tokens(), "from"), *from[0]);
  }
  const PgQuery__RangeVar& table = *from[0]->range_var;
  const Token& token = translation.TokenAt(table.location);
  if (!table.inh) source.Refuse(token.offset, "FROM ONLY");
  RefuseOtherFields(source, token.offset, table.base,
                    {&table.relname, &table.inh, &table.relpersistence, &table.alias});
  if (table.alias == nullptr) return {token.Name(), token.Name()};
  RefuseOtherFields(source, token.offset, table.alias->base, {&table.alias->aliasname});
  return {token.Name(), translation.NameOf(table.alias->aliasname)};
}

class SelectReader {
 public:
  SelectReader(const Translation& translation, std::string table, SelectSyntax& select)
      : translation_(translation),
        source_(translation.source()),
        tokens_(translation.tokens()),
        select_(select),
        expressions_(translation, std::move(table), select.nodes) {}

  void Read(const PgQuery__SelectStmt& parsed) {
    select_.distinct = parsed.n_distinct_clause > 0;
    if (select_.distinct && parsed.distinct_clause[0]->node_case != PG_QUERY__NODE__NODE__NOT_SET) {
      source_.Refuse(OffsetOfWord(tokens_, "distinct"), "DISTINCT ON");
    }
    if (parsed.limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES) {
      source_.Refuse(OffsetOfWord(tokens_, "ties"), "WITH TIES");
    }
    if (parsed.n_target_list == 0) {
      source_.Fail(tokens_[1].offset, "SELECT needs at least one expression, or *");
    }
    for (const PgQuery__Node* node : ParsedNodes(parsed.target_list, parsed.n_target_list)) {
      ReadItem(*node->res_target);
    }
    select_.where = ReadOptional(parsed.where_clause);
    for (const PgQuery__Node* node : ParsedNodes(parsed.group_clause, parsed.n_group_clause)) {
      select_.group_by_all = IsAll(*node);
      if (!select_.group_by_all) select_.group_by.push_back(expressions_.Read(*node));
    }
    select_.having = ReadOptional(parsed.having_clause);
    for (const PgQuery__Node* node : ParsedNodes(parsed.sort_clause, parsed.n_sort_clause)) {
      ReadOrder(*node->sort_by);
    }
    select_.limit = ReadOptional(parsed.limit_count);
    select_.offset = ReadOptional(parsed.limit_offset);
  }

 private:
  const Syntax* ReadOptional(const PgQuery__Node* node) {
    return node != nullptr ? expressions_.Read(*node) : nullptr;
  }

  bool IsAll(const PgQuery__Node& node) const {
    return node.node_case == PG_QUERY__NODE__NODE_COLUMN_REF &&
           translation_.TokenAt(node.column_ref->location).Is("all");
  }

  // The parser has lowered the case of a keyword that serves as an alias without AS.
  std::string AliasOf(const PgQuery__ResTarget& target) const {
    std::string alias = translation_.NameOf(target.name);
    if (alias != target.name) return alias;
    for (size_t i = translation_.IndexAt(target.location) + 1; i < tokens_.size(); ++i) {
      if (tokens_[i].Is(alias) && tokens_.EndsOperand(i - 1)) return tokens_[i].Name();
    }
    return alias;
  }

  void ReadItem(const PgQuery__ResTarget& target) {
    SelectItem item = {.is_alias = *target.name != '\0',
                       .offset = translation_.OffsetAt(target.location)};
    RefuseOtherFields(source_, item.offset, target.base, {&target.name, &target.val});
    if (expressions_.IsStar(*target.val)) {
      if (item.is_alias) source_.Fail(item.offset, "* cannot take an alias");
    } else {
      item.expression = expressions_.Read(*target.val);
      if (item.is_alias) {
        item.name = AliasOf(target);
        if (item.name.empty()) source_.Fail(item.offset, "an alias cannot be empty");
        expressions_.DefineAlias(item.name, item.expression);
      } else if (item.expression->kind != SyntaxKind::kColumn) {
        item.name = DefaultColumnName(source_, *item.expression);
      }
    }
    select_.items.push_back(std::move(item));
  }

  void ReadOrder(const PgQuery__SortBy& order) {
    RefuseOtherFields(source_, translation_.OffsetAt(order.location), order.base,
                      {&order.node, &order.sortby_dir, &order.sortby_nulls});
    select_.order_by.push_back(
        {.expression = IsAll(*order.node) ? nullptr : expressions_.Read(*order.node),
         .descending = order.sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC,
         .nulls_first = order.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST});
  }

  const Translation& translation_;
  const Source& source_;
  const Tokens& tokens_;
  SelectSyntax& select_;
  ExpressionReader expressions_;
};

ParsedStatement ReadSelect(const Translation& translation, const PgQuery__SelectStmt& parsed,
                           const std::optional<Budget>& budget) {
  const Source& source = translation.source();
  if (parsed.op != PG_QUERY__SET_OPERATION__SETOP_NONE) source.Refuse(0, "a set operation");
  RefuseOtherFields(
      source, translation.OffsetAt(0), parsed.base,
      {&parsed.distinct_clause, &parsed.target_list, &parsed.from_clause, &parsed.where_clause,
       &parsed.group_clause, &parsed.having_clause, &parsed.sort_clause, &parsed.limit_offset,
       &parsed.limit_count, &parsed.limit_option, &parsed.op});
  TableNames table = ReadFrom(translation, {parsed.from_clause, parsed.n_from_clause});
  auto select = std::make_shared<SelectSyntax>();
  select->sql = source.text();
  select->budget = budget;
  SelectReader(translation, std::move(table.visible), *select).Read(parsed);
  return {.table = std::move(table.stored),
          .parameter_count = translation.parameter_count(),
          .select = std::move(select)};
}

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
    source.Refuse(OffsetOfWord(translation.tokens(), "cascade"), "CASCADE");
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
    return ReadSelect(translation, *statement.select_stmt, budget);
  }
  if (budget) source.Fail(tokens[tokens.size()].offset, "only a SELECT takes a budget");
  if (statement.node_case == PG_QUERY__NODE__NODE_VARIABLE_SET_STMT) {
    return ReadSet(translation, *statement.variable_set_stmt);
  }
  if (statement.node_case == PG_QUERY__NODE__NODE_DROP_STMT && tokens[1].Is("table")) {
    return ReadDrop(translation, *statement.drop_stmt);
  }
  source.Refuse(tokens[0].offset, std::string(tokens[0].text) + ' ' + std::string(tokens[1].text));
}

}  // namespace circa
