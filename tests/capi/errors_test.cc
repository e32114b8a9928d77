#include <cstddef>
#include <thread>

#include "tests/capi/host.h"

namespace circa {
namespace {

TEST(Errors, LeaveNoHandleAndAMessageForTheirThreadAlone) {
  const auto database = Open();
  const auto earlier = Ask(database.get(), "SELECT 1");
  circa_result* result = earlier.get();
  EXPECT_THAT(circa_query(database.get(), "SELECT x FROM absent", nullptr, &result),
              FailsWith(CIRCA_ERROR, "absent"));
  EXPECT_EQ(result, nullptr);
  std::thread([&] {
    EXPECT_STREQ(circa_last_error(), "");
    EXPECT_THAT(circa_query(database.get(), "SELEKT", nullptr, nullptr),
                FailsWith(CIRCA_ERROR, "SELEKT"));
  }).join();
  EXPECT_THAT(circa_last_error(), testing::HasSubstr("absent"));
}

TEST(Errors, NameANullArgument) {
  const auto database = Open();
  const auto null = [](const char* name) { return FailsWith(CIRCA_MISUSE, name); };
  circa_result* result = nullptr;
  circa_stream* stream = nullptr;
  circa_statement* statement = nullptr;
  circa_info info{.size = sizeof info};
  EXPECT_THAT(circa_open(nullptr, nullptr), null("`out`"));
  EXPECT_THAT(circa_query(nullptr, "SELECT 1", nullptr, &result), null("`database`"));
  EXPECT_THAT(circa_query_stream(database.get(), nullptr, nullptr, &stream), null("`sql`"));
  EXPECT_THAT(circa_prepare(database.get(), nullptr, &statement), null("`sql`"));
  EXPECT_THAT(circa_statement_query(nullptr, nullptr, &result), null("`statement`"));
  EXPECT_THAT(circa_stream_next(nullptr, &result), null("`stream`"));
  EXPECT_THAT(circa_result_info(nullptr, &info), null("`result`"));
  EXPECT_THAT(circa_drop(database.get(), nullptr), null("`table`"));
  EXPECT_THAT(circa_load(database.get(), "t", nullptr, nullptr, nullptr), null("`rows`"));

  const ArrowSource source = Counting(1);
  ArrowArrayStream rows = StreamOf(source);
  EXPECT_THAT(circa_load(nullptr, "t", &rows, nullptr, nullptr), null("`database`"));
  EXPECT_EQ(rows.release, nullptr);
  EXPECT_THAT(circa_load(database.get(), "t", &rows, nullptr, nullptr),
              FailsWith(CIRCA_ERROR, "stream"));
}

TEST(Errors, RefuseBadValues) {
  EXPECT_THROW(Open({.threads = -1}), std::runtime_error);
  EXPECT_THROW(Open({.threads = int64_t{1} << 32}), std::runtime_error);
  EXPECT_THROW(Open({.energy_profile = "no such profile"}), std::runtime_error);
  const auto database = Open();
  const auto with = [&](circa_parameter parameter) {
    const circa_query_options options{
        .size = sizeof options, .parameters = &parameter, .parameter_count = 1};
    return circa_query(database.get(), "SELECT upper($1)", &options, nullptr);
  };
  EXPECT_THAT(with({.kind = 9}), FailsWith(CIRCA_MISUSE, "`parameters[0].kind` is 9"));
  EXPECT_THAT(with({.kind = CIRCA_TEXT}), FailsWith(CIRCA_MISUSE, "`parameters[0].text`"));
  EXPECT_THAT(with({.kind = CIRCA_TEXT, .text = "\xff"}), FailsWith(CIRCA_ERROR, "UTF-8"));
  EXPECT_THAT(circa_query(database.get(), "SELECT '\xff'", nullptr, nullptr),
              FailsWith(CIRCA_ERROR, "UTF-8"));

  const auto result = Ask(database.get(), "SELECT 1");
  double number = 0;
  circa_column column{.size = sizeof column};
  EXPECT_EQ(circa_result_number(result.get(), 1, 0, &number), CIRCA_ERROR);
  EXPECT_EQ(circa_result_number(result.get(), 0, 1, &number), CIRCA_ERROR);
  EXPECT_EQ(circa_result_column(result.get(), 1, &column), CIRCA_ERROR);
}

TEST(Errors, StopEveryExceptionAtTheBoundary) {
  const auto database = Open();
  const auto load_throwing = [&](auto thrown) {
    ArrowSource source = Counting(1);
    source.before_batch = [&](size_t) -> const char* { throw thrown; };
    ArrowArrayStream rows = StreamOf(source);
    return circa_load(database.get(), "t", &rows, nullptr, nullptr);
  };
  EXPECT_THAT(load_throwing(std::bad_alloc()), FailsWith(CIRCA_NO_MEMORY, "out of memory"));
  EXPECT_THAT(load_throwing(std::logic_error("a fault")), FailsWith(CIRCA_INTERNAL, "a fault"));
  EXPECT_THAT(load_throwing(42), FailsWith(CIRCA_INTERNAL, "unknown type"));
}

// Programs that were built against this layout must keep working: fields may only be added.
static_assert(offsetof(circa_database_options, energy_profile) == 32);
static_assert(offsetof(circa_load_options, context) == 24);
static_assert(offsetof(circa_query_options, context) == 48);
static_assert(offsetof(circa_info, joules) == 136);
static_assert(offsetof(circa_column, role) == 16);
static_assert(offsetof(circa_parameter, text) == 24 && sizeof(circa_parameter) == 32);

TEST(Structures, OfAnOlderCallerAreUsedOnlyUpToTheirSize) {
  const circa_database_options options{.size = offsetof(circa_database_options, threads),
                                       .threads = -1};
  const auto database = Make<circa_database>(circa_open, &options);
  circa_info info{.size = offsetof(circa_info, column_count), .column_count = 77};
  Check(circa_result_info(Ask(database.get(), "SELECT 1").get(), &info));
  EXPECT_EQ(info.row_count, 1);
  EXPECT_EQ(info.column_count, 77);
}

template <typename Known>
struct Grown {
  Known known{.size = sizeof(Grown)};
  uint64_t added = 0;
};

TEST(Structures, OfANewerCallerServeUnlessAnUnknownOptionIsSet) {
  const auto database = Open();
  Grown<circa_query_options> options;
  const auto result = Make<circa_result>(circa_query, database.get(), "SELECT 1", &options.known);
  Grown<circa_info> info{.added = 77};
  Check(circa_result_info(result.get(), &info.known));
  EXPECT_EQ(info.known.row_count, 1);
  EXPECT_EQ(info.added, 0);

  options.added = 1;
  EXPECT_THAT(circa_query(database.get(), "SELECT 1", &options.known, nullptr),
              FailsWith(CIRCA_MISUSE, "newer library"));
  options.known.size = 0;
  EXPECT_THAT(circa_query(database.get(), "SELECT 1", &options.known, nullptr),
              FailsWith(CIRCA_MISUSE, "`options->size` is 0"));
}

}  // namespace
}  // namespace circa
