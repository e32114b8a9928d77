// Runs statements on a database folder through one API, and prints a line for each: the seconds of
// its runs. Usage: circa_bench_folder C|C++ FOLDER THREADS RUNS SQL...
#include <chrono>
#include <cstdio>
#include <functional>
#include <span>
#include <string>

#include "circa/circa.h"
#include "circa/database.h"

namespace {

using Query = std::function<void(const char* sql, uint64_t seed)>;

Query ThroughCpp(const char* folder, int threads) {
  return [database = circa::Database({.path = folder, .threads = threads})](
             const char* sql, uint64_t seed) { database.Query(sql, {.seed = seed}); };
}

void Require(circa_status status) {
  if (status != CIRCA_OK) throw circa::Error(circa_last_error());
}

Query ThroughC(const char* folder, int threads) {
  const circa_database_options settings{
      .size = sizeof(settings), .path = folder, .threads = threads};
  circa_database* opened = nullptr;
  Require(circa_open(&settings, &opened));
  const std::shared_ptr<circa_database> database(opened, circa_database_free);
  return [database](const char* sql, uint64_t seed) {
    const circa_query_options options{.size = sizeof(options), .seed = seed};
    circa_result* result = nullptr;
    Require(circa_query(database.get(), sql, &options, &result));
    circa_result_free(result);
  };
}

}  // namespace

int main(int argc, char** argv) try {
  using Clock = std::chrono::steady_clock;
  const auto open = std::string(argv[1]) == "C" ? ThroughC : ThroughCpp;
  for (const char* sql : std::span(argv, argc).subspan(5)) {
    const Query query = open(argv[2], std::stoi(argv[3]));
    for (int run = 0; run < std::stoi(argv[4]); ++run) {
      const Clock::time_point started = Clock::now();
      query(sql, run);
      std::printf("%g ", std::chrono::duration<double>(Clock::now() - started).count());
    }
    std::puts("");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
