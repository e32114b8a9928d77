#include "circa/narrow_float.h"

#include <fmt/core.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "base/types.h"
#include "circa/error.h"
#include "kernels/dispatch.h"
#include "kernels/narrow_arrays.h"
#include "kernels/narrow_format.h"

namespace circa::narrow {
namespace {

// The elements that a thread takes at a time. The order of a sum depends on it.
constexpr size_t kChunk = size_t{1} << 16;

struct NamedFormat {
  std::string_view name;
  Format format;
};
constexpr std::array<NamedFormat, 6> kNamedFormats = {{{"f64", kF64},
                                                       {"f32", kF32},
                                                       {"f16", kF16},
                                                       {"bf16", kBf16},
                                                       {"e4m3", kE4m3},
                                                       {"e5m2", kE5m2}}};

std::string NameOf(Format format) {
  for (const NamedFormat& named : kNamedFormats) {
    if (named.format == format) return std::string(named.name);
  }
  return fmt::format("({}, {}){}", format.exponent_bits, format.mantissa_bits,
                     format.has_infinity ? "" : " without infinity");
}

void CheckFormat(Format format) {
  const auto refuse = [&](std::string_view remedy) {
    throw Error(fmt::format("cannot use the format {}: {}", NameOf(format), remedy));
  };
  if (format.exponent_bits < 1 || format.exponent_bits > kF64.exponent_bits ||
      format.mantissa_bits < 0 || format.mantissa_bits > kF64.mantissa_bits) {
    refuse("give 1 to 11 exponent bits and 0 to 52 mantissa bits");
  }
  if (OverflowPattern(format) == 1) refuse("its only number is zero. Give it another bit");
  if (!Holds(kF64, format)) refuse("it exceeds the range of doubles. Give it fewer exponent bits");
}

template <typename Memory>
void CheckView(const View<Memory>& view, size_t size) {
  CheckFormat(view.format);
  if (static_cast<size_t>(view.format.bits()) > 8 * view.element_bytes) {
    throw Error(fmt::format("cannot keep {} in integers of {} bits: use some of at least {}",
                            NameOf(view.format), 8 * view.element_bytes, view.format.bits()));
  }
  if (view.size != size) {
    throw Error(fmt::format("cannot pair arrays of {} and {} elements: give them the same size",
                            size, view.size));
  }
}

void CheckOverlap(const Input& input, const Output& out) {
  const auto from = reinterpret_cast<uintptr_t>(input.data);
  const auto to = reinterpret_cast<uintptr_t>(out.data);
  if (from == to && input.element_bytes == out.element_bytes) return;
  if (from < to + out.size * out.element_bytes && to < from + input.size * input.element_bytes) {
    throw Error("the output overlaps part of an input: use the very same array, or a separate one");
  }
}

void CheckTask(const Task& task) {
  CheckFormat(task.format);
  CheckView(task.out, task.left.size);
  for (const Input& input : {task.left, task.right}) {
    CheckView(input, task.left.size);
    CheckOverlap(input, task.out);
  }
  if (task.options.rounding > Rounding::kStochastic) {
    throw Error("unknown rounding: use kNearest, kTowardZero or kStochastic");
  }
  // Rounding never lengthens a significand, so its results fit wherever its inputs do.
  const Format stored_as = task.out.format;
  if (!Holds(stored_as, task.format) &&
      !(task.operation == Operation::kRound && Holds(stored_as, task.left.format))) {
    throw Error(
        fmt::format("cannot store results in {} as {}, which would round them twice: use a "
                    "wider output",
                    NameOf(task.format), NameOf(stored_as)));
  }
  if (HasNan(stored_as)) return;
  if (!task.format.has_infinity || YieldsNan(task, 0, task.left.size)) {
    throw Error(
        fmt::format("cannot store NaN as {}, which has no pattern for it: give the output "
                    "a mantissa bit",
                    NameOf(stored_as)));
  }
}

size_t ChunksOf(size_t size) { return (size + kChunk - 1) / kChunk; }

void ForChunks(size_t size, int threads, const std::function<void(size_t, size_t)>& visit) {
  if (threads < 0) {
    throw Error(fmt::format("cannot use {} threads: give 1 or more, or 0 for every core", threads));
  }
  const auto run = [&](size_t chunk) {
    visit(chunk * kChunk, std::min(size, (chunk + 1) * kChunk));
  };
  const auto share = [&] { tbb::parallel_for(size_t{0}, ChunksOf(size), run); };
  if (threads == 1 || size <= kChunk) {
    for (size_t chunk = 0; chunk < ChunksOf(size); ++chunk) run(chunk);
  } else if (threads == 0 || threads >= tbb::this_task_arena::max_concurrency()) {
    share();
  } else {
    tbb::task_arena(threads).execute(share);
  }
}

void Run(const Task& task) {
  ApplyTargetFromEnvironment();
  CheckTask(task);
  ForChunks(task.left.size, task.options.threads,
            [&](size_t begin, size_t end) { RunTask(task, begin, end); });
}

double Total(const Input& values, const std::optional<Input>& factors, int threads) {
  ApplyTargetFromEnvironment();
  CheckView(values, values.size);
  if (factors) CheckView(*factors, values.size);
  std::vector<double> sums(ChunksOf(values.size));
  ForChunks(values.size, threads, [&](size_t begin, size_t end) {
    sums[begin / kChunk] = SumRange(values, factors, begin, end);
  });
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  return std::isnan(total) ? std::numeric_limits<double>::quiet_NaN() : total;
}

}  // namespace

Format FormatNamed(std::string_view name) {
  std::string names;
  for (const NamedFormat& named : kNamedFormats) {
    if (SameName(name, named.name)) return named.format;
    names += fmt::format("{}, ", named.name);
  }
  throw Error(fmt::format("unknown format \"{}\": use {}or a pair of exponent and mantissa bits",
                          name, names));
}

void Round(Input values, Output rounded, Format format, const Options& options) {
  Run({Operation::kRound, values, values, rounded, format, options});
}

void Convert(Input values, Output converted, const Options& options) {
  Round(values, converted, converted.format, options);
}

void Add(Input left, Input right, Output sums, Format format, const Options& options) {
  Run({Operation::kAdd, left, right, sums, format, options});
}

void Multiply(Input left, Input right, Output products, Format format, const Options& options) {
  Run({Operation::kMultiply, left, right, products, format, options});
}

double Sum(Input values, int threads) { return Total(values, std::nullopt, threads); }

double Dot(Input left, Input right, int threads) { return Total(left, right, threads); }

}  // namespace circa::narrow
