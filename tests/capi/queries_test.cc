#include <cmath>
#include <optional>
#include <thread>

#include "tests/capi/host.h"

namespace circa {
namespace {

constexpr size_t kRows = 1'000'000;
constexpr const char* kMean = "SELECT avg(x) AS mean FROM t WHERE x % 2 = 1";
constexpr double kTrueMean = kRows / 2.0;

circa_database* Shared() {
  static const auto database = OpenCounting(kRows);
  return database.get();
}

std::optional<std::string> Text(const circa_result* result, uint64_t column) {
  char* text = nullptr;
  Check(circa_result_text(result, 0, column, &text));
  const std::unique_ptr<char, decltype(&circa_text_free)> owner(text, circa_text_free);
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

bool HoldsTheMean(const circa_result* result) {
  return Number(result, 1) <= kTrueMean && kTrueMean <= Number(result, 2);
}

TEST(Queries, GiveBoundsAndDescribeThem) {
  const std::string sql = std::string(kMean) + " ERROR WITHIN 5% CONFIDENCE 99%";
  const auto result = Ask(Shared(), sql.c_str(), {.seed = 1});
  EXPECT_TRUE(HoldsTheMean(result.get()));
  const circa_info info = Info(result.get());
  EXPECT_EQ(info.row_count, 1);
  EXPECT_EQ(info.column_count, 3);
  EXPECT_EQ(info.guarantee, CIRCA_PROBABILISTIC);
  EXPECT_EQ(info.confidence, 0.99);
  EXPECT_TRUE(info.budget_met && info.is_final && info.all_groups);
  EXPECT_LT(info.rows_read, kRows / 2);
  EXPECT_EQ(info.rows_total, kRows);
  EXPECT_STREQ(info.stopped_by, "");
  EXPECT_STRNE(info.plan, "");

  circa_column column{.size = sizeof column};
  Check(circa_result_column(result.get(), 2, &column));
  EXPECT_STREQ(column.name, "mean_hi");
  EXPECT_EQ(column.role, CIRCA_ROLE_UPPER);

  EXPECT_EQ(Number(Ask(Shared(), sql.c_str(), {.seed = 1}).get()), Number(result.get()));
  EXPECT_NE(Number(Ask(Shared(), sql.c_str(), {.seed = 2}).get()), Number(result.get()));
}

TEST(Queries, TakeEachKindOfParameter) {
  const circa_parameter parameters[] = {{.kind = CIRCA_NULL},
                                        {.kind = CIRCA_BOOLEAN, .integer = 2},
                                        {.kind = CIRCA_INTEGER, .integer = INT64_MAX},
                                        {.kind = CIRCA_REAL, .real = 0.25},
                                        {.kind = CIRCA_TEXT, .text = "é'; DROP TABLE t"},
                                        {.kind = CIRCA_TEXT, .text = "2024-02-29"}};
  const auto owned = Ask(Shared(), "SELECT $1::INTEGER, $2, $3, $4, $5, $6::DATE + 1",
                         {.parameters = parameters, .parameter_count = 6});
  const circa_result* result = owned.get();
  EXPECT_EQ(Text(result, 0), std::nullopt);
  EXPECT_TRUE(std::isnan(Number(result, 0)));
  EXPECT_EQ(Text(result, 1), "true");
  EXPECT_EQ(Number(result, 1), 1);
  EXPECT_EQ(Text(result, 2), "9223372036854775807");
  EXPECT_EQ(Number(result, 3), 0.25);
  EXPECT_EQ(Text(result, 4), "é'; DROP TABLE t");
  EXPECT_EQ(Text(result, 5), "2024-03-01");
  double number = 0;
  EXPECT_THAT(circa_result_number(result, 0, 5, &number), FailsWith(CIRCA_ERROR, "DATE"));
}

TEST(Queries, PreparedOnesFollowTheTableAndOutliveTheDatabase) {
  auto database = OpenCounting(10);
  const auto statement =
      Make<circa_statement>(circa_prepare, database.get(), "SELECT count(*) FROM t WHERE x >= ?");
  size_t count = 0;
  Check(circa_statement_parameter_count(statement.get(), &count));
  EXPECT_EQ(count, 1);
  const circa_parameter from{.kind = CIRCA_INTEGER, .integer = 4};
  const circa_query_options options{
      .size = sizeof options, .parameters = &from, .parameter_count = 1};
  EXPECT_EQ(Number(Make<circa_result>(circa_statement_query, statement.get(), &options).get()), 6);
  Feed(circa_append, database.get(), "t", Counting(5, 10));
  database.reset();
  const auto stream = Make<circa_stream>(circa_statement_stream, statement.get(), &options);
  EXPECT_EQ(Number(Make<circa_result>(circa_stream_next, stream.get()).get()), 11);
}

TEST(Queries, ExportAStreamThatOutlivesTheResult) {
  ArrowArrayStream rows;
  Check(circa_result_export(Ask(Shared(), "SELECT 2 * x FROM t WHERE x < 3").get(), &rows));
  ArrowSchema schema;
  ASSERT_EQ(rows.get_schema(&rows, &schema), 0);
  EXPECT_STREQ(schema.children[0]->format, "l");
  schema.release(&schema);
  ArrowArray batch;
  ASSERT_EQ(rows.get_next(&rows, &batch), 0);
  const auto* values = static_cast<const int64_t*>(batch.children[0]->buffers[1]);
  EXPECT_THAT(std::vector(values, values + batch.length), testing::ElementsAre(0, 2, 4));
  batch.release(&batch);
  rows.release(&rows);
}

TEST(Queries, StreamNarrowingResultsThatEndInTheExactOne) {
  const auto stream = Make<circa_stream>(circa_query_stream, Shared(), kMean, nullptr);
  int results = 0;
  double width = INFINITY;
  while (const auto result = Make<circa_result>(circa_stream_next, stream.get())) {
    ++results;
    EXPECT_TRUE(HoldsTheMean(result.get()));
    const double now = Number(result.get(), 2) - Number(result.get(), 1);
    EXPECT_LE(now, std::exchange(width, now));
    EXPECT_EQ(Info(result.get()).is_final, width == 0);
  }
  EXPECT_GT(results, 1);
  EXPECT_EQ(width, 0);
}

TEST(Queries, StopAtTheResultThatACallbackDeclines) {
  double seen = 0;
  const auto decline = [](void* context, const circa_result* interim) {
    *static_cast<double*>(context) = Number(interim);
    return 0;
  };
  const auto result = Ask(Shared(), kMean, {.on_progress = decline, .context = &seen});
  EXPECT_EQ(Number(result.get()), seen);
  EXPECT_LT(Info(result.get()).rows_read, kRows);
}

TEST(Queries, AreCancelledFromAnotherThread) {
  auto cancel = Make<circa_cancel>(circa_cancel_create);
  const circa_query_options options{
      .size = sizeof options,
      .cancel = cancel.get(),
      .on_progress =
          [](void* context, const circa_result*) {
            std::thread(circa_cancel_set, static_cast<circa_cancel*>(context)).join();
            return 1;
          },
      .context = cancel.get()};
  const auto stream = Make<circa_stream>(circa_query_stream, Shared(), kMean, &options);
  EXPECT_NE(Make<circa_result>(circa_stream_next, stream.get()), nullptr);
  EXPECT_THAT(circa_query(Shared(), kMean, &options, nullptr),
              FailsWith(CIRCA_CANCELLED, "cancelled"));

  cancel.reset();  // the stream keeps the flag
  circa_result* result = nullptr;
  EXPECT_EQ(circa_stream_next(stream.get(), &result), CIRCA_CANCELLED);
  EXPECT_EQ(circa_stream_next(stream.get(), &result), CIRCA_OK);
  EXPECT_EQ(result, nullptr);
  EXPECT_EQ(Scalar(Shared(), kMean), kTrueMean);
}

}  // namespace
}  // namespace circa
