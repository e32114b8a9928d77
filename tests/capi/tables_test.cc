#include <unistd.h>

#include <filesystem>

#include "tests/capi/host.h"

namespace circa {
namespace {

TEST(Tables, AreLoadedAppendedReplacedAndDropped) {
  const auto database = Open();
  circa_database* db = database.get();
  EXPECT_EQ(Feed(circa_load, db, "t", Counting(100)), 100);
  EXPECT_THROW(Feed(circa_load, db, "t", Counting(1)), std::runtime_error);
  EXPECT_THROW(Feed(circa_load, db, "\xff", Counting(1)), std::runtime_error);
  EXPECT_EQ(Feed(circa_append, db, "t", Counting(50, 100)), 50);
  EXPECT_EQ(Scalar(db, "SELECT sum(x) FROM t"), SumBelow(150));
  EXPECT_EQ(Feed(circa_replace, db, "t", Counting(10)), 10);
  EXPECT_EQ(Scalar(db, "SELECT sum(x) FROM t"), 45);
  EXPECT_EQ(circa_query(db, "DELETE FROM t WHERE x > 2", nullptr, nullptr), CIRCA_OK);
  EXPECT_EQ(Scalar(db, "SELECT sum(x) FROM t"), 3);
  EXPECT_EQ(circa_drop(db, "t"), CIRCA_OK);
  EXPECT_THAT(circa_drop(db, "t"), FailsWith(CIRCA_ERROR, "\"t\""));
}

TEST(Tables, HaveRowsReplacedOrStayAsTheyWere) {
  const auto database = OpenCounting(100);
  const ArrowSource source = Counting(2, 1000);
  const circa_parameter from{.kind = CIRCA_INTEGER, .integer = 10};
  uint64_t taken = 0;
  const auto replace = [&](const char* condition, const circa_parameter* parameters) {
    ArrowArrayStream rows = StreamOf(source);
    const circa_status status =
        circa_replace_where(database.get(), "t", condition, parameters, 1, &rows, nullptr, &taken);
    EXPECT_EQ(rows.release, nullptr);
    return status;
  };
  EXPECT_THAT(replace("y >= $1", &from), FailsWith(CIRCA_ERROR, "\"y\""));
  EXPECT_THAT(replace(nullptr, &from), FailsWith(CIRCA_MISUSE, "`condition`"));
  EXPECT_THAT(replace("x >= $1", nullptr), FailsWith(CIRCA_MISUSE, "`parameters`"));
  EXPECT_EQ(Scalar(database.get(), "SELECT sum(x) FROM t"), SumBelow(100));
  EXPECT_EQ(replace("x >= $1", &from), CIRCA_OK);
  EXPECT_EQ(taken, 2);
  EXPECT_EQ(Scalar(database.get(), "SELECT sum(x) FROM t"), 45 + 2001);
}

TEST(Tables, AreUnchangedByALoadThatIsCancelledOrWhoseSourceFails) {
  const auto database = OpenCounting(10);
  ArrowSource source = Counting(3000);
  source.batch_rows = {1000};
  uint64_t seen = 0;
  const circa_load_options options{.size = sizeof options,
                                   .on_progress = [](void* context, uint64_t rows) -> int {
                                     return (*static_cast<uint64_t*>(context) = rows) < 2000;
                                   },
                                   .context = &seen};
  ArrowArrayStream rows = StreamOf(source);
  EXPECT_THAT(circa_append(database.get(), "t", &rows, &options, nullptr),
              FailsWith(CIRCA_CANCELLED, "cancelled"));
  EXPECT_EQ(seen, 2000);

  source.before_batch = [](size_t given) { return given > 0 ? "the disk is gone" : nullptr; };
  rows = StreamOf(source);
  EXPECT_THAT(circa_append(database.get(), "t", &rows, nullptr, nullptr),
              FailsWith(CIRCA_ERROR, "the disk is gone"));
  EXPECT_EQ(Scalar(database.get(), "SELECT count(*) FROM t"), 10);
}

TEST(Tables, PersistInAFolder) {
  const std::string path = testing::TempDir() + "circa_capi_" + std::to_string(getpid());
  OpenCounting(100, {.path = path.c_str()});
  EXPECT_EQ(Scalar(Open({.path = path.c_str()}).get(), "SELECT sum(x) FROM t"), SumBelow(100));
  std::filesystem::remove_all(path);
}

}  // namespace
}  // namespace circa
