#pragma once

#include <tbb/parallel_for.h>
#include <tbb/partitioner.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <cstddef>

#include "base/interrupt.h"

namespace circa {

// Runs task(0) to task(count − 1) on the threads of the calling arena, under the caller's watch.
// It returns only if all of them did. Queries use this instead of tbb::parallel_for.
template <typename Task, typename Partitioner = tbb::auto_partitioner>
void ParallelFor(size_t count, const Task& task, const Partitioner& partitioner = {}) {
  // A query can pause in a plain loop, but not in a task.
  if (tbb::this_task_arena::max_concurrency() == 1) {
    for (size_t i = 0; i < count; ++i) task(i);
    return;
  }
  Watch* watch = WatchScope::Current();
  const auto watched = [&](size_t i) {
    const WatchScope scope(watch);
    task(i);
  };
  // A loop that is bound to an outer one would return half done when a sibling throws.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  // While it waits, the caller must not take on a long task of another query.
  tbb::this_task_arena::isolate(
      [&] { tbb::parallel_for(size_t{0}, count, watched, partitioner, context); });
}

// Calls visit(part, begin, end) in parallel, for `parts` ranges of about equal length that make up
// 0 to `count`. A single part runs in place.
template <typename Visit>
void ForParts(size_t count, size_t parts, const Visit& visit) {
  if (parts == 1) return visit(size_t{0}, size_t{0}, count);
  const auto task = [&](size_t part) {
    visit(part, count * part / parts, count * (part + 1) / parts);
  };
  ParallelFor(parts, task, tbb::simple_partitioner());
}

}  // namespace circa
