#include "planner/report/window_reader.h"

#include <fmt/core.h>

#include <utility>

#include "base/types.h"
#include "planner/expression_reader.h"
#include "planner/limits.h"
#include "planner/over_limit.h"
#include "planner/unsupported.h"

namespace circa {
namespace {

// The bits of WindowDef::frame_options. That of a frame's end is twice that of its start.
constexpr int kIsGiven = 0x1;
constexpr int kRows = 0x4;
constexpr int kGroups = 0x8;
constexpr int kStartsAtCurrent = 0x200;
constexpr int kStartsPreceding = 0x800;
constexpr int kStartsFollowing = 0x2000;
constexpr int kExcludes = 0x38000;

WindowSyntax::End StartIn(int options) {
  using enum WindowSyntax::End;
  if ((options & kStartsAtCurrent) != 0) return kCurrent;
  if ((options & kStartsPreceding) != 0) return kPreceding;
  return (options & kStartsFollowing) != 0 ? kFollowing : kUnbounded;
}

[[noreturn]] void FailTooManyWindows(const Source& source, size_t offset) {
  FailOverLimit(source, offset,
                fmt::format("a SELECT may have at most {} windows. Split it", kMaxWindows));
}

}  // namespace

WindowSyntax::Direction DirectionOf(const PgQuery__SortBy& key) {
  WindowSyntax::Direction direction{
      key.sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC,
      key.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST};
  if (key.sortby_dir != PG_QUERY__SORT_BY_DIR__SORTBY_DEFAULT)
    direction.spelling = direction.descending ? " DESC" : " ASC";
  if (key.sortby_nulls != PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT)
    direction.spelling += direction.nulls_first ? " NULLS FIRST" : " NULLS LAST";
  return direction;
}

void WindowReader::Define(std::span<PgQuery__Node* const> windows) {
  definitions_ = windows;
  for (size_t i = 0; i < windows.size(); ++i) {
    const size_t offset = translation_.OffsetAt(windows[i]->window_def->location);
    if (std::cmp_equal(i, kMaxWindows)) FailTooManyWindows(source_, offset);
    const std::string name = translation_.NameOf(windows[i]->window_def->name);
    for (const PgQuery__Node* earlier : windows.first(i)) {
      if (SameName(translation_.NameOf(earlier->window_def->name), name))
        source_.Fail(offset, fmt::format("WINDOW defines {} twice. Rename one", Cite(name)));
    }
  }
}

WindowSyntax WindowReader::Read(const PgQuery__WindowDef& over,
                                std::vector<const Syntax*>& children) {
  const size_t offset = translation_.OffsetAt(over.location);
  if (++calls_ > kMaxWindows) FailTooManyWindows(source_, offset);
  if (std::exchange(is_reading_, true))
    source_.Fail(offset, "a window cannot hold a window function");
  Parts parts = *over.name != '\0' ? Named(over.name, definitions_.size(), over.location)
                                   : Specify(over, definitions_.size());
  is_reading_ = false;
  children.insert(children.end(), parts.children.begin(), parts.children.end());
  return std::move(parts.shape);
}

const WindowReader::Parts& WindowReader::Named(const char* name, size_t visible, int location) {
  const std::string wanted = translation_.NameOf(name);
  for (size_t i = 0; i < visible; ++i) {
    const PgQuery__WindowDef& window = *definitions_[i]->window_def;
    if (!SameName(translation_.NameOf(window.name), wanted)) continue;
    if (!defined_.contains(i)) defined_.emplace(i, Specify(window, i));
    return defined_.at(i);
  }
  source_.Fail(
      translation_.OffsetAt(location),
      fmt::format("unknown window {}. Define it in WINDOW, before any window that builds on it",
                  Cite(wanted)));
}

WindowReader::Parts WindowReader::Specify(const PgQuery__WindowDef& window, size_t visible) {
  const size_t offset = translation_.OffsetAt(window.location);
  Parts parts;
  if (*window.refname != '\0') {
    parts = Named(window.refname, visible, window.location);
    const bool has_frame = (window.frame_options & kIsGiven) != 0;
    if (window.n_partition_clause > 0 ||
        (window.n_order_clause > 0 && !parts.shape.order.empty()) ||
        (parts.has_frame && (has_frame || window.n_order_clause > 0))) {
      source_.Fail(offset,
                   "a window that builds on another may only add ORDER BY and then a frame");
    }
  }
  for (const PgQuery__Node* key : ParsedNodes(window.partition_clause, window.n_partition_clause)) {
    parts.children.push_back(expressions_.Read(*key));
    ++parts.shape.partition_keys;
  }
  for (const PgQuery__Node* node : ParsedNodes(window.order_clause, window.n_order_clause)) {
    const PgQuery__SortBy& key = *node->sort_by;
    RefuseOtherFields(source_, offset, key.base, {&key.node, &key.sortby_dir, &key.sortby_nulls});
    parts.children.push_back(expressions_.Read(*key.node));
    parts.shape.order.push_back(DirectionOf(key));
  }
  if ((window.frame_options & kIsGiven) != 0) ReadFrame(window, parts);
  return parts;
}

void WindowReader::ReadFrame(const PgQuery__WindowDef& window, Parts& parts) {
  const size_t offset = translation_.OffsetAt(window.location);
  const int options = window.frame_options;
  if ((options & kGroups) != 0) source_.Refuse(offset, "a frame of GROUPS", "Use ROWS");
  if ((options & kExcludes) != 0) source_.Refuse(offset, "EXCLUDE in a frame");
  parts.has_frame = true;
  parts.shape.counts_rows = (options & kRows) != 0;
  parts.shape.first = StartIn(options);
  parts.shape.last = StartIn(options / 2);
  for (const PgQuery__Node* distance : {window.start_offset, window.end_offset}) {
    if (distance == nullptr) continue;
    if (!parts.shape.counts_rows) source_.Refuse(offset, "RANGE with a distance", "Use ROWS");
    parts.children.push_back(expressions_.Read(*distance));
  }
}

}  // namespace circa
