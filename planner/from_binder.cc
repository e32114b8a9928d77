#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "base/types.h"
#include "expression/build.h"
#include "expression/rewrite.h"
#include "planner/draft.h"
#include "planner/expression_binder.h"
#include "planner/query_rewrite.h"
#include "planner/scope.h"
#include "planner/select_binder.h"
#include "storage/table.h"

namespace circa {
namespace {

void AddRelations(BoundQuery& draft, std::vector<Relation> relations) {
  std::ranges::move(relations, std::back_inserter(draft.relations));
}

void AddCondition(BoundQuery& draft, ExpressionPtr condition) {
  draft.filter = AllOf({std::move(draft.filter), std::move(condition)});
}

void AddCrossProduct(BoundQuery& draft, BoundQuery other) {
  AddRelations(draft, std::move(other.relations));
  AddCondition(draft, std::move(other.filter));
  draft.order.clear();
}

BoundFrom FromRelation(Relation relation) {
  BoundFrom from;
  from.names.columns.reserve(relation.fields.size());
  for (size_t i = 0; i < relation.fields.size(); ++i) {
    from.names.columns.push_back({.name = relation.fields[i].name, .value = FieldOf(relation, i)});
  }
  from.draft.relations.push_back(std::move(relation));
  return from;
}

// A repeated name gets a number, as in a, a_1, a_2.
void MakeDistinct(std::vector<VisibleColumn>& columns) {
  std::unordered_map<std::string, int> repeats;
  for (VisibleColumn& column : columns) {
    const auto [entry, is_new] = repeats.try_emplace(FoldCase(column.name));
    if (is_new) continue;
    int& count = entry->second;
    const std::string stem = column.name;
    do {
      column.name = fmt::format("{}_{}", stem, ++count);
    } while (!repeats.try_emplace(FoldCase(column.name)).second);
  }
}

void Rename(std::vector<VisibleColumn>& columns, std::span<const std::string> names) {
  for (size_t i = 0; i < std::min(names.size(), columns.size()); ++i) columns[i].name = names[i];
}

class FromBinder {
 public:
  FromBinder(BindContext& context, const VisibleNames* outer)
      : context_(context), source_(context.source), outer_(outer) {
    all_.names.outer = outer;
  }

  BoundFrom Bind(const SelectSyntax& select) && {
    if (select.from.empty()) {
      context_.CountTable(select.start);
      all_.draft.relations.push_back(context_.Number({.table = TableOfOneRow()}));
    }
    for (const FromSyntax& item : select.from) {
      BoundFrom next = BindItem(item);
      if (all_.draft.relations.empty()) {
        all_ = std::move(next);
        all_.names.outer = outer_;
      } else {
        AddCrossProduct(all_.draft, std::move(next.draft));
        all_.names.Append(std::move(next.names));
      }
    }
    return std::move(all_);
  }

 private:
  BoundFrom BindItem(const FromSyntax& item) {
    std::string name = item.alias.empty() ? item.table : item.alias;
    if (name.empty() && item.select != nullptr) {
      name = ++unnamed_ == 1 ? "unnamed_subquery" : fmt::format("unnamed_subquery{}", unnamed_);
    }
    BoundFrom from;
    if (item.is_stored()) {
      context_.CountTable(item.offset);
      const std::shared_ptr<const Table> table = context_.find(item.table);
      from = FromRelation(context_.Number({.name = name, .table = table, .fields = table->fields}));
    } else if (item.common != nullptr) {
      from = FromDraft(BindSelect(context_, *item.common->select, nullptr), name, item.offset);
      Rename(from.names.columns, item.common->columns);
    } else if (item.select != nullptr) {
      from = FromDraft(BindSelect(context_, *item.select, outer_), name, item.offset);
    } else {
      from = BindJoin(item);
    }
    if (!name.empty()) Name(from.names, name, item);
    return from;
  }

  // Makes one table of them.
  void Name(VisibleNames& names, const std::string& name, const FromSyntax& item) const {
    std::erase_if(names.columns, [](const VisibleColumn& column) { return column.needs_table; });
    if (item.columns.size() > names.columns.size()) {
      source_.Fail(item.offset, fmt::format("{} is given {} column names, but has only {}",
                                            Cite(name), item.columns.size(), names.columns.size()));
    }
    Rename(names.columns, item.columns);
    if (!item.is_stored() || !item.columns.empty()) MakeDistinct(names.columns);
    for (VisibleColumn& column : names.columns) column.table = name;
    names.tables = {name};
  }

  BoundFrom FromDraft(BoundQuery draft, const std::string& name, size_t offset) {
    if (!IsSimple(draft)) return FromRelation(Derive(context_, std::move(draft), name, offset));
    BoundFrom from;
    for (auto& [label, value] : std::exchange(draft.outputs, {})) {
      // A column has a type of its own, unlike a literal.
      if (value->op == Op::kConstant) value = MakeConstant(value->value);
      const int depth = DepthOf(*value);
      from.names.columns.push_back({"", std::move(label), std::move(value), depth});
    }
    from.draft = std::move(draft);
    return from;
  }

  BoundFrom BindJoin(const FromSyntax& join) {
    BoundFrom left = BindItem(join.sides[0]);
    BoundFrom right = BindItem(join.sides[1]);
    const bool is_right = join.join == JoinType::kRight;
    BoundFrom& kept = is_right ? right : left;
    BoundFrom& joined = is_right ? left : right;
    if (join.on != nullptr) BindOn(*join.on, left.names, right.names, joined.draft);
    const std::vector<std::string> shared = SharedNames(join, left.names, right.names);
    for (const std::string& name : shared) {
      const VisibleColumn& a = SharedColumn(join, left.names, name, "left");
      const VisibleColumn& b = SharedColumn(join, right.names, name, "right");
      AddCondition(joined.draft, source_.At(join.offset, [&] {
        return MakeCall("=", {a.value, b.value}, context_.zone);
      }));
    }
    if (join.join == JoinType::kSemi || join.join == JoinType::kAnti) {
      AddRelations(left.draft, AsOneRelation(context_, std::move(right.draft), JoinKind::kMark, {},
                                             join.offset));
      const ExpressionPtr mark = MarkInput(left.draft.relations.back());
      AddCondition(left.draft, join.join == JoinType::kSemi ? mark : MakeCall("not", {mark}, {}));
      return left;
    }
    if (is_right || join.join == JoinType::kLeft) {
      AddOptional(kept.draft, joined, join.offset);
    } else {
      AddCrossProduct(kept.draft, std::move(joined.draft));
    }
    for (const std::string& name : shared) Merge(left.names, right.names, name, is_right);
    left.names.Append(std::move(right.names));
    return {std::move(kept.draft), std::move(left.names)};
  }

  // Adds the condition, and the marks that it needs, to `draft`. As in DuckDB, it also sees what
  // stands before a comma.
  void BindOn(const SelectSyntax& on, VisibleNames names, const VisibleNames& right,
              BoundQuery& draft) {
    names.Append(right);
    names.outer = &all_.names;
    const Scope scope(context_, on, names);
    ExpressionBinder expressions(context_, scope, draft);
    ExpressionPtr condition =
        expressions.AsCondition(*on.where, expressions.BindToRows(*on.where, "ON"));
    AddCondition(draft, std::move(condition));
  }

  void AddOptional(BoundQuery& draft, BoundFrom& optional, size_t offset) {
    std::vector<ExpressionPtr*> values;
    for (VisibleColumn& column : optional.names.columns) {
      values.push_back(&column.value);
      column.depth = 1;
    }
    AddRelations(
        draft, AsOneRelation(context_, std::move(optional.draft), JoinKind::kLeft, values, offset));
    draft.order.clear();
  }

  // Of USING or NATURAL, each once.
  std::vector<std::string> SharedNames(const FromSyntax& join, const VisibleNames& left,
                                       const VisibleNames& right) const {
    std::vector<std::string> names;
    for (const std::string& name : join.shared) Intern(names, name, SameName);
    if (!join.is_natural) return names;
    for (const VisibleColumn& column : left.columns) {
      if (right.Find("", column.name).column != nullptr) Intern(names, column.name, SameName);
    }
    if (names.empty()) {
      source_.Fail(join.offset,
                   "the sides of this NATURAL JOIN share no column name. Use ON or CROSS JOIN");
    }
    return names;
  }

  const VisibleColumn& SharedColumn(const FromSyntax& join, const VisibleNames& names,
                                    const std::string& name, std::string_view side) const {
    const VisibleNames::Match match = names.Find("", name);
    if (match.column == nullptr) {
      source_.Fail(join.offset, fmt::format("the {} side of the join has no column {} for USING",
                                            side, Cite(name)));
    }
    if (match.rival != nullptr) {
      source_.Fail(join.offset,
                   fmt::format("the {} side of the join has two columns called {}. Use ON", side,
                               Cite(name)));
    }
    return *match.column;
  }

  // Leaves one column of that name: the kept side's, in the left one's place.
  static void Merge(VisibleNames& left, VisibleNames& right, const std::string& name,
                    bool keeps_right) {
    const auto position = [&](VisibleNames& names) {
      return names.columns.begin() + (names.Find("", name).column - names.columns.data());
    };
    const auto in_left = position(left);
    const auto in_right = position(right);
    in_right->needs_table = true;
    if (!keeps_right) return;
    in_left->needs_table = true;
    left.columns.insert(in_left, {"", in_right->name, in_right->value, in_right->depth});
  }

  BindContext& context_;
  const Source& source_;
  const VisibleNames* outer_;
  BoundFrom all_;  // the items so far
  int unnamed_ = 0;
};

}  // namespace

BoundFrom BindFrom(BindContext& context, const SelectSyntax& select, const VisibleNames* outer) {
  return FromBinder(context, outer).Bind(select);
}

}  // namespace circa
