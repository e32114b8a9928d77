// Binds a SELECT, and the parts that hold other SELECTs, to drafts; see bind_context.h.
#pragma once

#include "planner/bind_context.h"
#include "planner/syntax.h"
#include "planner/visible_names.h"

namespace circa {

// `outer` has the names of the queries around it, if any.
BoundQuery BindSelect(BindContext& context, const SelectSyntax& select, const VisibleNames* outer);

struct BoundFrom {
  // Has relations, the conditions of inner joins as its filter, and the order of its rows, if any.
  BoundQuery draft;
  VisibleNames names;
};

BoundFrom BindFrom(BindContext& context, const SelectSyntax& select, const VisibleNames* outer);

}  // namespace circa
