// Converts the expressions of PostgreSQL's parse tree to Syntax.
#pragma once

#include <pg_query/pg_query.pb-c.h>

#include <cstddef>
#include <deque>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "planner/report/window_reader.h"
#include "planner/syntax.h"
#include "planner/translation.h"

namespace circa {

using ParsedNodes = std::span<PgQuery__Node* const>;

// Refuses a node by its kind.
[[noreturn]] void RefuseNode(const Source& source, size_t offset, const PgQuery__Node& node);

struct WithScope;

class ExpressionReader {
 public:
  // Adds what it reads to `nodes`. Subqueries see the tables of `with`.
  ExpressionReader(const Translation& translation, const WithScope* with,
                   std::deque<Syntax>& nodes);

  // Throws Error for a form that is not supported.
  const Syntax* Read(const PgQuery__Node& node);

  // The table of table.*, an empty name for *, and nothing for any other node.
  std::optional<std::string> ReadStar(const PgQuery__Node& node) const;

  // Lets the expressions that are read from now on use `name`.
  void DefineAlias(std::string_view name, const Syntax* expression);
  void DefineWindows(ParsedNodes windows) { windows_.Define(windows); }

 private:
  using Children = std::vector<const Syntax*>;

  Syntax* Add(SyntaxKind kind, std::string_view text, int location, Children children = {});
  const Syntax* AddCast(const Syntax* child, std::string_view type_name, int location);
  const Syntax* NotIf(bool negate, const Syntax* child, int location);
  void ReadInto(ParsedNodes nodes, Children& children);
  void RefuseOthers(const ProtobufCMessage& message, int location,
                    std::initializer_list<const void*> handled) const;

  std::string ReadQualifier(const PgQuery__ColumnRef& column) const;
  const Syntax* ReadColumn(const PgQuery__ColumnRef& column);
  const Syntax* ReadConstant(const PgQuery__AConst& constant);
  const Syntax* ReadOperator(const PgQuery__AExpr& expression);
  const Syntax* ReadSymbol(const PgQuery__AExpr& expression, Children operands);
  const Syntax* ReadPattern(const PgQuery__AExpr& expression);
  const Syntax* ReadLogic(const PgQuery__BoolExpr& logic);
  const Syntax* ReadNullTest(const PgQuery__NullTest& test);
  const Syntax* ReadBooleanTest(const PgQuery__BooleanTest& test);
  const Syntax* ReadCase(const PgQuery__CaseExpr& expression);
  const Syntax* ReadSubquery(const PgQuery__SubLink& link);

  // In call_reader.cc.
  const Syntax* ReadCall(const PgQuery__FuncCall& call);
  const Syntax* ReadWindow(const PgQuery__FuncCall& call, std::string_view name);
  const Syntax* ReadPercentile(const PgQuery__FuncCall& call, std::string_view name);
  Syntax* ReadAggregate(const PgQuery__FuncCall& call, std::string_view name, Children arguments);
  const Syntax* ReadInterval(const TimeUnit& unit, const Syntax* count, int location);
  const Syntax* ReadCast(const PgQuery__TypeCast& cast);

  const Translation& translation_;
  const Source& source_;
  const WithScope* with_;
  std::deque<Syntax>& nodes_;
  std::unordered_map<std::string, const Syntax*> aliases_;  // by folded name
  WindowReader windows_{translation_, *this};
};

}  // namespace circa
