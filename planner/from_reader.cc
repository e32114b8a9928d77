#include <fmt/core.h>

#include <utility>

#include "base/types.h"
#include "planner/expression_reader.h"
#include "planner/select_reader.h"
#include "planner/unsupported.h"

namespace circa {
namespace {

class FromReader {
 public:
  FromReader(const Translation& translation, const WithScope& with, size_t offset)
      : translation_(translation), source_(translation.source()), with_(with), offset_(offset) {}

  FromSyntax Read(const PgQuery__Node& node) const {
    switch (node.node_case) {
      case PG_QUERY__NODE__NODE_RANGE_VAR:
        return ReadTable(*node.range_var);
      case PG_QUERY__NODE__NODE_RANGE_SUBSELECT:
        return ReadDerived(*node.range_subselect);
      case PG_QUERY__NODE__NODE_JOIN_EXPR:
        return ReadJoin(*node.join_expr);
      default:
        RefuseNode(source_, offset_, node);
    }
  }

 private:
  void ReadAlias(const PgQuery__Alias* alias, FromSyntax& from) const {
    if (alias == nullptr || alias->aliasname == Translation::kNoAlias) return;
    // PostgreSQL reserves fewer words.
    const Token& token = translation_.TokenOf(alias->aliasname);
    if (token.keyword == Keyword::kReserved) {
      source_.Fail(
          token.offset,
          fmt::format("syntax error at {}. As an alias it needs double quotes", token.Cited()));
    }
    from.alias = translation_.NameOf(alias->aliasname);
    if (from.alias.empty()) source_.Fail(token.offset, "an alias cannot be empty");
    from.columns = ReadNames(translation_, alias->colnames, alias->n_colnames);
  }

  const CommonTable* FindCommon(std::string_view name) const {
    for (const WithScope* scope = &with_; scope != nullptr; scope = scope->outer) {
      for (const auto& table : scope->select.with) {
        if (SameName(table->name, name)) return table.get();
      }
    }
    return nullptr;
  }

  FromSyntax ReadTable(const PgQuery__RangeVar& table) const {
    const Token& token = translation_.TokenAt(table.location);
    if (!table.inh) source_.Refuse(token.offset, "FROM ONLY");
    RefuseOtherFields(source_, token.offset, table.base,
                      {&table.relname, &table.inh, &table.relpersistence, &table.alias});
    FromSyntax from = {.offset = token.offset, .table = token.Name()};
    if (from.table.empty()) source_.Fail(token.offset, "the name of a table cannot be empty");
    from.common = FindCommon(from.table);
    ReadAlias(table.alias, from);
    return from;
  }

  FromSyntax ReadDerived(const PgQuery__RangeSubselect& derived) const {
    FromSyntax from = {.select = ReadSelect(translation_, *derived.subquery, &with_)};
    from.offset = from.select->start;
    RefuseOtherFields(source_, from.offset, derived.base, {&derived.subquery, &derived.alias});
    ReadAlias(derived.alias, from);
    return from;
  }

  // The index of the word JOIN, which the tree does not locate, given the right side.
  size_t IndexOfJoin(const PgQuery__Node* right) const {
    while (right->node_case == PG_QUERY__NODE__NODE_JOIN_EXPR) right = right->join_expr->larg;
    size_t index =
        right->node_case == PG_QUERY__NODE__NODE_RANGE_VAR
            ? translation_.IndexAt(right->range_var->location)
            : IndexOfSelect(translation_, *right->range_subselect->subquery->select_stmt);
    while (index > 0 && !translation_.tokens()[index].Is("join")) --index;
    return index;
  }

  FromSyntax ReadJoin(const PgQuery__JoinExpr& join) const {
    FromSyntax from = {.is_natural = join.is_natural != 0};
    from.sides.push_back(Read(*join.larg));
    from.sides.push_back(Read(*join.rarg));
    const size_t index = IndexOfJoin(join.rarg);
    const Token& word = translation_.tokens()[index - 1];
    from.offset = translation_.tokens()[index].offset;
    RefuseOtherFields(source_, from.offset, join.base,
                      {&join.jointype, &join.is_natural, &join.larg, &join.rarg, &join.using_clause,
                       &join.quals, &join.alias});
    if (join.jointype == PG_QUERY__JOIN_TYPE__JOIN_LEFT) from.join = JoinType::kLeft;
    if (join.jointype == PG_QUERY__JOIN_TYPE__JOIN_RIGHT) from.join = JoinType::kRight;
    if (word.Is("cross")) from.join = JoinType::kCross;
    if (word.Is("semi")) from.join = JoinType::kSemi;
    if (word.Is("anti")) from.join = JoinType::kAnti;
    from.shared = ReadNames(translation_, join.using_clause, join.n_using_clause);
    if (join.quals != nullptr) {
      auto on = std::make_shared<SelectSyntax>();
      on->where = ExpressionReader(translation_, &with_, on->nodes).Read(*join.quals);
      from.on = std::move(on);
    }
    ReadAlias(join.alias, from);
    return from;
  }

  const Translation& translation_;
  const Source& source_;
  const WithScope& with_;
  size_t offset_;
};

}  // namespace

FromSyntax ReadFrom(const Translation& translation, const PgQuery__Node& node,
                    const WithScope& with, size_t offset) {
  return FromReader(translation, with, offset).Read(node);
}

}  // namespace circa
