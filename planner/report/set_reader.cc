#include "planner/report/set_reader.h"

#include <fmt/core.h>

#include <utility>

#include "planner/limits.h"
#include "planner/over_limit.h"

namespace circa {
namespace {

using Set = std::vector<size_t>;
using Sets = std::vector<Set>;

class SetReader {
 public:
  SetReader(const Source& source, size_t offset, ExpressionReader& expressions,
            std::vector<const Syntax*>& keys)
      : source_(source), offset_(offset), expressions_(expressions), keys_(keys) {}

  // Each of the first with each of the second.
  Sets Product(Sets first, const Sets& second) {
    Sets all;
    for (Set& set : first) {
      for (const Set& more : std::span(second).first(second.size() - 1))
        Extend(Add(all, set), more);
      Extend(set, second.back());
      Push(all, std::move(set));
    }
    return all;
  }

  Sets Read(const PgQuery__Node& node) {
    if (node.node_case != PG_QUERY__NODE__NODE_GROUPING_SET) return {ReadKeys(node)};
    const PgQuery__GroupingSetKind kind = node.grouping_set->kind;
    Sets sets(kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_SETS ? 0 : 1);
    for (const PgQuery__Node* item :
         ParsedNodes(node.grouping_set->content, node.grouping_set->n_content)) {
      if (kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_ROLLUP) {
        Extend(Add(sets, sets.back()), ReadKeys(*item));
      } else if (kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_CUBE) {
        sets = Product(std::move(sets), {{}, ReadKeys(*item)});
      } else {
        for (Set& set : Read(*item)) Push(sets, std::move(set));
      }
    }
    return sets;
  }

 private:
  // One key, or several in brackets.
  Set ReadKeys(const PgQuery__Node& node) {
    if (node.node_case != PG_QUERY__NODE__NODE_ROW_EXPR ||
        node.row_expr->row_format != PG_QUERY__COERCION_FORM__COERCE_IMPLICIT_CAST) {
      keys_.push_back(expressions_.Read(node));
      return {keys_.size() - 1};
    }
    Set set;
    for (const PgQuery__Node* key : ParsedNodes(node.row_expr->args, node.row_expr->n_args))
      Extend(set, ReadKeys(*key));
    return set;
  }

  void Extend(Set& set, const Set& more) {
    if ((terms_ += std::ssize(more)) > kMaxTerms) source_.FailTooManyTerms(offset_);
    set.insert(set.end(), more.begin(), more.end());
  }

  Set& Push(Sets& sets, Set set) const {
    if (sets.size() == kMaxGroupingSets) {
      FailOverLimit(source_, offset_,
                    fmt::format("GROUP BY may make at most {} grouping sets. Use fewer keys "
                                "in CUBE, or list the sets that you need",
                                kMaxGroupingSets));
    }
    return sets.emplace_back(std::move(set));
  }

  Set& Add(Sets& sets, const Set& original) {
    Set copy;
    Extend(copy, original);
    return Push(sets, std::move(copy));
  }

  const Source& source_;
  size_t offset_;
  ExpressionReader& expressions_;
  std::vector<const Syntax*>& keys_;
  int64_t terms_ = 0;
};

}  // namespace

void ReadGroupBy(const Source& source, size_t offset, ParsedNodes items,
                 ExpressionReader& expressions, SelectSyntax& select) {
  SetReader reader(source, offset, expressions, select.group_by);
  Sets sets(1);
  for (const PgQuery__Node* item : items)
    sets = reader.Product(std::move(sets), reader.Read(*item));
  if (sets.size() > 1 || select.group_by.empty()) select.grouping_sets = std::move(sets);
}

}  // namespace circa
