// Fails each write, sync, rename and removal of a change in turn, on a table that has an index, a
// sample and synopses.
#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "circa/database.h"
#include "planner/statement.h"
#include "runtime/deletion.h"
#include "runtime/join/derived_cache.h"
#include "runtime/seek/index_maker.h"
#include "runtime/stored/sample_maker.h"
#include "runtime/summary/synopsis_maker.h"
#include "storage/files.h"
#include "tests/storage/arrow_source.h"

namespace circa {
namespace {

namespace fs = std::filesystem;

// A failed write leaves a part. Syncs are only counted, since no power is lost.
struct FailingDisk : FileWriter {
  bool Fails() { return ++steps == fail_at || (stays_full && steps > fail_at); }
  void Step() {
    if (Fails()) throw Error("the disk is full");
  }
  void Write(const fs::path& path, std::initializer_list<ByteSpan> parts) override {
    if (!Fails()) return FileWriter::Write(path, parts);
    FileWriter::Write(path, {parts.begin()->first(steps % 32)});
    throw Error("the disk is full");
  }
  void Sync(const fs::path& /*path*/) override { Step(); }
  void Rename(const fs::path& from, const fs::path& to) override {
    Step();
    FileWriter::Rename(from, to);
  }
  void Remove(const fs::path& path) override {
    Step();
    FileWriter::Remove(path);
  }

  std::atomic<size_t> steps = 0;
  size_t fail_at = 0;
  bool stays_full = false;
};

struct Ids {
  int64_t first = 0;
  int64_t end = 0;
};

ArrowSource Rows(Ids ids) {
  ArrowSource source = Counting(ids.end - ids.first, ids.first);
  source.columns.push_back({"k", "l", Generate(ids.end - ids.first, [&](size_t row) {
                              return Value::Integer((ids.first + row) % 2);
                            })});
  return source;
}

struct Change {
  const char* name;
  LoadMode mode;
  Ids added;
  const char* deletion;
  Ids after;
  size_t segments = 1;
};

constexpr const char* kNothing = "DELETE FROM t WHERE false";
constexpr Ids kBefore{0, 3000};

class FailingDiskTest : public testing::TestWithParam<Change> {
 protected:
  FailingDiskTest() {
    std::string pattern = fs::temp_directory_path() / "circa-test-XXXXXX";
    root_ = mkdtemp(pattern.data());
    Database database({.path = root_ / "original"});
    const ArrowSource source = Rows(kBefore);
    ArrowArrayStream rows = StreamOf(source);
    database.Load("t", &rows);
    for (const char* declaration :
         {"CREATE INDEX i ON t (k)", "CREATE SAMPLE s ON t STRATIFIED BY k WITH SIZE 50%",
          "CREATE SYNOPSIS c ON t (k) USING cube SUM (x)", "CREATE SYNOPSIS q ON t (x) USING kmv"})
      database.Query(declaration);
  }
  ~FailingDiskTest() override { fs::remove_all(root_); }

  fs::path folder() const { return root_ / "copy"; }

  static std::string Apply(Catalog& catalog, const Change& change) {
    const ArrowSource source = Rows(change.added);
    ArrowArrayStream rows = StreamOf(source);
    const SampleMaker maker;
    DerivedCache cache(0, [] {});
    const ParsedStatement deletion = ParseStatement(change.deletion);
    const TimeZone zone = TimeZone::Local();
    uint64_t removed = 0;
    const RowRemover remover = RemoverFor(deletion, {}, zone, removed);
    return ErrorOf([&] {
      catalog.Load("t", change.mode, &rows, {}, &maker, IndexMakerWithin(cache), MakeSynopsis,
                   change.mode == LoadMode::kAppend ? remover : RowRemover());
    });
  }

  // Returns the number of files that the manifest lists, and itself.
  uint64_t ExpectContents(Ids ids) const {
    const Database database({.path = folder(), .threads = 1});
    const int64_t odd = (ids.end - ids.first) / 2;
    for (const char* plan : {"exact scan", "index seek", "synopsis c"}) {
      const Result result = database.Query("SELECT sum(x) FROM t WHERE k = 1", {.plan = plan});
      EXPECT_TRUE(result.At(0, 0).integer() == odd * (ids.first + odd)) << plan;
    }
    const CheckReport report = database.Check();
    EXPECT_THAT(report.damaged, testing::IsEmpty());
    return report.files;
  }

  fs::path root_;
};

TEST_P(FailingDiskTest, LeavesTheOldContentsOrTheNewAndTakesTheNextWrite) {
  for (const bool stays_full : {false, true}) {
    size_t failures = 0;
    for (size_t step = 1;; ++step) {
      SCOPED_TRACE(step);
      fs::remove_all(folder());
      fs::copy(root_ / "original", folder(),
               fs::copy_options::create_hard_links | fs::copy_options::recursive);
      const auto disk = std::make_shared<FailingDisk>();
      disk->fail_at = step;
      disk->stays_full = stays_full;
      Catalog catalog(folder(), disk);
      const std::string error = Apply(catalog, GetParam());
      if (disk->steps < step) break;
      const bool is_old = error == "the disk is full";
      EXPECT_TRUE(is_old || error == "no error" || (stays_full && error.ends_with("a crash")));
      failures += is_old ? 1 : 0;
      const Ids ids = is_old ? kBefore : GetParam().after;
      ExpectContents(ids);

      disk->fail_at = 0;
      disk->stays_full = false;
      EXPECT_EQ(Apply(catalog, {"", LoadMode::kAppend, {ids.end, ids.end + 2}, kNothing}),
                "no error");
      const uint64_t listed = ExpectContents({ids.first, ids.end + 2});
      EXPECT_EQ(std::distance(fs::directory_iterator(folder()), {}), listed + 1);  // and the lock
    }
    EXPECT_GE(failures, 12);
    EXPECT_EQ(Catalog(folder()).Find("t")->segments.size(), GetParam().segments);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Changes, FailingDiskTest,
    testing::Values(
        Change{"Load", LoadMode::kReplace, {5000, 8000}, kNothing, {5000, 8000}},
        Change{"Append", LoadMode::kAppend, {3000, 3100}, kNothing, {0, 3100}, 2},
        Change{"Delete", LoadMode::kAppend, {}, "DELETE FROM t WHERE x < 500", {500, 3000}},
        Change{"Compaction", LoadMode::kAppend, {3000, 36000}, kNothing, {0, 36000}}),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace circa
