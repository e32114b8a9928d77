#include "planner/nesting.h"

#include <pthread.h>

#include <algorithm>
#include <exception>
#include <system_error>
#include <vector>

#include "base/coroutine.h"
#include "planner/limits.h"

namespace circa {
namespace {

constexpr int kDepthOnAnyStack = 16;
constexpr int kDepthOfSubquery = 4;
constexpr size_t kLargeStackBytes = size_t{8} << 20;

// The inside of a pair of brackets, or of CASE and END. It is a list of terms, which commas, AND,
// OR and keywords separate. At worst each operator of a term sits above all of its other parts.
struct Level {
  bool is_case = false;
  bool has_and = false;
  bool has_or = false;
  int open_betweens = 0;  // whose AND is still to come
  int operators = 0;      // of the current term
  int inner_depth = 0;    // of the current term
  int deepest_term = 0;
  int clause_depth = 0;  // what joins, and a SELECT in brackets, add above all terms

  void EndTerm() {
    deepest_term = std::max(deepest_term, operators + inner_depth);
    operators = inner_depth = 0;
  }
  int Depth() const {
    return std::max(deepest_term, operators + inner_depth) + has_and + has_or + is_case +
           clause_depth + 1;
  }
};

void Count(const Token& token, Level& level) {
  if (token.Is("and") && level.open_betweens > 0) {
    --level.open_betweens;
  } else if (token.IsAnyOf({",", "and", "or", "when", "then", "else", "where", "having"})) {
    level.has_and |= token.Is("and");
    level.has_or |= token.Is("or");
    level.EndTerm();
  } else if (token.kind == TokenKind::kSymbol) {
    level.operators += !token.Is(".");
  } else if (token.IsAnyOf({"not", "is", "isnull", "notnull", "in", "like", "ilike", "similar",
                            "between", "at", "operator", "overlaps"})) {
    level.open_betweens += token.Is("between");
    ++level.operators;
  }
}

struct Job {
  const std::function<void()>& work;
  std::exception_ptr failure;
};

void* RunJob(void* argument) {
  auto* job = static_cast<Job*>(argument);
  try {
    job->work();
  } catch (...) {
    job->failure = std::current_exception();
  }
  return nullptr;
}

}  // namespace

int CheckNesting(const Source& source, const Tokens& tokens) {
  std::vector<Level> levels(1);
  int depth = 0;
  int joins = 0;
  int selects = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.Is("(") || token.Is("case")) {
      levels.push_back({.is_case = token.Is("case")});
    } else if (levels.size() > 1 && token.Is(levels.back().is_case ? "end" : ")")) {
      const int inner_depth = levels.back().Depth();
      levels.pop_back();
      levels.back().inner_depth = std::max(levels.back().inner_depth, inner_depth);
    } else if (token.Is("join")) {
      if (++joins >= kMaxTables) source.FailTooManyTables(token.offset);
      ++levels.back().clause_depth;
    } else if (token.Is("select")) {
      if (++selects > kMaxTables) source.FailTooManyTables(token.offset);
      if (levels.size() > 1) levels.back().clause_depth += kDepthOfSubquery;
    } else {
      Count(token, levels.back());
    }
    depth = std::max(depth, static_cast<int>(levels.size()) - 1 + levels.back().Depth());
    if (depth > kMaxDepth) source.FailTooDeep(token.offset);
  }
  return depth;
}

void RunWithStackFor(int depth, const std::function<void()>& work) {
  if (depth <= kDepthOnAnyStack || Coroutine::IsInside()) return work();
  Job job = {work};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kLargeStackBytes);
  pthread_t thread;
  const int status = pthread_create(&thread, &attributes, RunJob, &job);
  pthread_attr_destroy(&attributes);
  if (status != 0)
    throw std::system_error(status, std::generic_category(), "cannot start a thread");
  pthread_join(thread, nullptr);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace circa
