#pragma once

#include <pg_query/pg_query.pb-c.h>

#include <map>
#include <span>
#include <vector>

#include "planner/syntax.h"
#include "planner/translation.h"

namespace circa {

class ExpressionReader;

WindowSyntax::Direction DirectionOf(const PgQuery__SortBy& key);

// Reads what follows OVER in one SELECT.
class WindowReader {
 public:
  WindowReader(const Translation& translation, ExpressionReader& expressions)
      : translation_(translation), source_(translation.source()), expressions_(expressions) {}

  // Takes the SELECT's WINDOW clause.
  void Define(std::span<PgQuery__Node* const> windows);
  // Adds the window's expressions to `children`. Throws Error for a form that is not supported.
  WindowSyntax Read(const PgQuery__WindowDef& over, std::vector<const Syntax*>& children);

 private:
  struct Parts {
    WindowSyntax shape;
    std::vector<const Syntax*> children;
    bool has_frame = false;
  };

  // Among the first `visible` definitions.
  const Parts& Named(const char* name, size_t visible, int location);
  Parts Specify(const PgQuery__WindowDef& window, size_t visible);
  void ReadFrame(const PgQuery__WindowDef& window, Parts& parts);

  const Translation& translation_;
  const Source& source_;
  ExpressionReader& expressions_;
  std::span<PgQuery__Node* const> definitions_;
  std::map<size_t, Parts> defined_;  // those that have been used
  int calls_ = 0;
  bool is_reading_ = false;
};

}  // namespace circa
