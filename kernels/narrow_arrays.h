// The work behind circa/narrow_float.h, on one thread and with arguments that were checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "circa/narrow_float.h"

namespace circa::narrow {

enum class Operation : uint8_t { kRound, kAdd, kMultiply };

struct Task {
  Operation operation;
  Input left;
  Input right;  // for kRound, `left` again
  Output out;
  Format format;
  Options options;
};

// Each of these works on the elements from `begin` up to `end`.
void RunTask(const Task& task, size_t begin, size_t end);
// Of the values, each times its factor if there are any. The order is the same on every target.
double SumRange(const Input& values, const std::optional<Input>& factors, size_t begin, size_t end);
// Whether any result of the task is NaN, for a format with infinities. Writes nothing.
bool YieldsNan(const Task& task, size_t begin, size_t end);

}  // namespace circa::narrow
