#include "planner/select_reader.h"

#include <fmt/core.h>

#include <utility>

#include "base/types.h"
#include "planner/column_name.h"
#include "planner/expression_reader.h"
#include "planner/limits.h"
#include "planner/report/set_reader.h"
#include "planner/unsupported.h"

namespace circa {
namespace {

class SelectReader {
 public:
  SelectReader(const Translation& translation, const WithScope* outer, SelectSyntax& select)
      : translation_(translation),
        source_(translation.source()),
        tokens_(translation.tokens()),
        select_(select),
        with_{select, outer},
        expressions_(translation, &with_, select.nodes) {}

  void Read(const PgQuery__SelectStmt& parsed) {
    start_ = IndexOfSelect(translation_, parsed);
    select_.start = tokens_[start_].offset;
    if (parsed.op != PG_QUERY__SET_OPERATION__SETOP_NONE)
      source_.Refuse(select_.start, "a set operation");
    RefuseOtherFields(
        source_, select_.start, parsed.base,
        {&parsed.with_clause, &parsed.distinct_clause, &parsed.target_list, &parsed.from_clause,
         &parsed.where_clause, &parsed.group_clause, &parsed.having_clause, &parsed.sort_clause,
         &parsed.limit_offset, &parsed.limit_count, &parsed.limit_option, &parsed.op,
         &parsed.window_clause});
    expressions_.DefineWindows({parsed.window_clause, parsed.n_window_clause});
    if (parsed.with_clause != nullptr) ReadWith(*parsed.with_clause);
    for (const PgQuery__Node* node : ParsedNodes(parsed.from_clause, parsed.n_from_clause)) {
      if (std::cmp_greater_equal(select_.from.size(), kMaxTables))
        source_.FailTooManyTables(select_.from.back().offset);
      select_.from.push_back(ReadFrom(translation_, *node, with_, OffsetOfWord("from")));
    }
    select_.distinct = parsed.n_distinct_clause > 0;
    if (select_.distinct && parsed.distinct_clause[0]->node_case != PG_QUERY__NODE__NODE__NOT_SET) {
      source_.Refuse(OffsetOfWord("distinct"), "DISTINCT ON");
    }
    if (parsed.limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES) {
      source_.Refuse(OffsetOfWord("ties"), "WITH TIES");
    }
    if (parsed.n_target_list == 0) {
      source_.Fail(tokens_[start_ + 1].offset, "SELECT needs at least one expression, or *");
    }
    for (const PgQuery__Node* node : ParsedNodes(parsed.target_list, parsed.n_target_list)) {
      ReadItem(*node->res_target);
    }
    select_.where = ReadOptional(parsed.where_clause);
    const ParsedNodes keys(parsed.group_clause, parsed.n_group_clause);
    select_.group_by_all = keys.size() == 1 && IsAll(*keys[0]);
    if (!keys.empty() && !select_.group_by_all)
      ReadGroupBy(source_, OffsetOfWord("group"), keys, expressions_, select_);
    select_.having = ReadOptional(parsed.having_clause);
    for (const PgQuery__Node* node : ParsedNodes(parsed.sort_clause, parsed.n_sort_clause)) {
      ReadOrder(*node->sort_by);
    }
    select_.limit = ReadOptional(parsed.limit_count);
    select_.offset = ReadOptional(parsed.limit_offset);
  }

  void Read(const PgQuery__DeleteStmt& parsed) {
    RefuseOtherFields(source_, select_.start, parsed.base,
                      {&parsed.relation, &parsed.where_clause});
    PgQuery__Node table = PG_QUERY__NODE__INIT;
    table.node_case = PG_QUERY__NODE__NODE_RANGE_VAR;
    table.range_var = parsed.relation;
    select_.from.push_back(ReadFrom(translation_, table, with_, OffsetOfWord("from")));
    select_.items.emplace_back();
    select_.where = ReadOptional(parsed.where_clause);
    for (const Syntax& node : select_.nodes) {
      if (node.select != nullptr)
        source_.Refuse(node.offset, "a subquery in DELETE",
                       "Run it first, and give its values as parameters");
    }
  }

 private:
  // Where a word first stands outside brackets, for the parts that have no location. Else the
  // start.
  size_t OffsetOfWord(std::string_view word) const {
    int brackets = 0;
    for (size_t i = start_; i < tokens_.size() && brackets >= 0; ++i) {
      brackets += tokens_[i].Is("(") - tokens_[i].Is(")");
      if (brackets == 0 && tokens_[i].Is(word)) return tokens_[i].offset;
    }
    return select_.start;
  }

  void ReadWith(const PgQuery__WithClause& with) {
    RefuseOtherFields(source_, select_.start, with.base, {&with.ctes});
    for (const PgQuery__Node* node : ParsedNodes(with.ctes, with.n_ctes)) {
      const PgQuery__CommonTableExpr& table = *node->common_table_expr;
      const Token& name = translation_.TokenAt(table.location);
      RefuseOtherFields(
          source_, name.offset, table.base,
          {&table.ctename, &table.aliascolnames, &table.ctematerialized, &table.ctequery});
      if (table.ctequery->node_case != PG_QUERY__NODE__NODE_SELECT_STMT) {
        source_.Refuse(name.offset, "anything but a SELECT in WITH");
      }
      for (const auto& earlier : select_.with) {
        if (SameName(earlier->name, name.Name())) {
          source_.Fail(name.offset, fmt::format("WITH defines {} twice. Rename one", name.Cited()));
        }
      }
      select_.with.push_back(std::make_unique<CommonTable>(CommonTable{
          name.Name(), ReadNames(translation_, table.aliascolnames, table.n_aliascolnames),
          ReadSelect(translation_, *table.ctequery, &with_)}));
    }
  }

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
    if (std::optional<std::string> table = expressions_.ReadStar(*target.val)) {
      item.qualifier = std::move(*table);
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
  WithScope with_;
  ExpressionReader expressions_;
  size_t start_ = 0;  // the index of its first token
};

}  // namespace

std::shared_ptr<SelectSyntax> ReadSelect(const Translation& translation, const PgQuery__Node& node,
                                         const WithScope* outer) {
  auto select = std::make_shared<SelectSyntax>();
  SelectReader(translation, outer, *select).Read(*node.select_stmt);
  return select;
}

std::shared_ptr<SelectSyntax> ReadDelete(const Translation& translation,
                                         const PgQuery__DeleteStmt& statement) {
  auto select = std::make_shared<SelectSyntax>();
  SelectReader(translation, nullptr, *select).Read(statement);
  return select;
}

size_t IndexOfSelect(const Translation& translation, const PgQuery__SelectStmt& select) {
  if (select.with_clause != nullptr) return translation.IndexAt(select.with_clause->location);
  const Tokens& tokens = translation.tokens();
  size_t index = 0;
  if (select.n_target_list > 0) {
    index = translation.IndexAt(select.target_list[0]->res_target->location);
    while (index > 0 && !tokens[index].Is("select")) --index;
    return index;
  }
  // Only an error needs this, so the first SELECT without a list will do.
  while (index < tokens.size() &&
         !(tokens[index].Is("select") && tokens[index + 1].IsAnyOf({"from", "where", ")"})))
    ++index;
  return index < tokens.size() ? index : 0;
}

std::vector<std::string> ReadNames(const Translation& translation, PgQuery__Node* const* names,
                                   size_t count) {
  std::vector<std::string> read;
  for (const PgQuery__Node* name : ParsedNodes(names, count))
    read.push_back(translation.NameOf(name->string->sval));
  return read;
}

}  // namespace circa
