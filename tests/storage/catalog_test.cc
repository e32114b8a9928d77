#include "storage/catalog.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <thread>

#include "base/types.h"
#include "circa/error.h"
#include "storage/files.h"
#include "tests/storage/plain_reader.h"

namespace circa {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using enum LoadMode;

testing::AssertionResult Counts(const Catalog& catalog, std::string_view table, size_t rows) {
  return SameValues(ReadColumn(*catalog.Find(table)), Counting(rows).columns[0].values);
}

class FolderTest : public testing::Test {
 protected:
  FolderTest() {
    std::string pattern = fs::temp_directory_path() / "circa-test-XXXXXX";
    root_ = mkdtemp(pattern.data());
    folder_ = root_ / "nested" / "db";
  }
  ~FolderTest() override { fs::remove_all(root_); }

  std::set<fs::path> SegmentFiles() const {
    std::set<fs::path> files;
    for (const auto& entry : fs::directory_iterator(folder_)) {
      if (entry.path().extension() == ".circa-segment") files.insert(entry.path());
    }
    return files;
  }

  static void FlipBits(const fs::path& path, std::streamoff offset, int bits = 1) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(offset).get();
    file.seekp(offset).put(static_cast<char>(byte ^ bits));
  }

  fs::path root_;
  fs::path folder_;
};

// The parameter says whether the tables are in a folder.
class CatalogTest : public FolderTest, public testing::WithParamInterface<bool> {
 protected:
  Catalog catalog_{GetParam() ? folder_ : ""};
};
INSTANTIATE_TEST_SUITE_P(Storage, CatalogTest, testing::Bool());

TEST_P(CatalogTest, CreatesReplacesAppendsAndDropsUnderReaders) {
  EXPECT_THAT(ErrorOf([&] { LoadSource(catalog_, "t", Counting(1), kAppend); }),
              HasSubstr("no table"));
  EXPECT_FALSE(fs::exists(folder_));
  LoadSource(catalog_, "Sales", Counting(10), kCreate);
  const auto first = catalog_.Find("sales");
  LoadSource(catalog_, "other", Counting(0), kCreate);
  EXPECT_EQ(LoadSource(catalog_, "sales", Counting(0), kAppend), 0);
  EXPECT_EQ(catalog_.Find("SALES"), first);
  EXPECT_THAT(ErrorOf([&] { LoadSource(catalog_, "SALES", Counting(1), kCreate); }),
              HasSubstr("exists"));
  EXPECT_THAT(ErrorOf([&] { catalog_.Find("sale"); }), HasSubstr("other, Sales"));
  EXPECT_EQ(LoadSource(catalog_, "SALES", Counting(5, 10), kAppend), 5);
  EXPECT_TRUE(Counts(catalog_, "sales", 15));
  EXPECT_EQ(catalog_.List()[1].name, "Sales");
  EXPECT_EQ(catalog_.List()[1].rows, 15);
  LoadSource(catalog_, "sales", Counting(15, 1));
  EXPECT_FALSE(Counts(catalog_, "sales", 15));
  catalog_.Drop("sales");
  EXPECT_THAT(ErrorOf([&] { catalog_.Drop("sales"); }), HasSubstr("no table"));
  EXPECT_EQ(catalog_.List().size(), 1);
  EXPECT_TRUE(SameValues(ReadColumn(*first), Counting(10).columns[0].values));
}

TEST_P(CatalogTest, AFailedLoadChangesNothing) {
  LoadSource(catalog_, "t", Counting(10));
  const auto before = catalog_.Find("t");
  // The failure comes while a first run is being encoded.
  ArrowSource failing{{{"x", "n", Values(kSegmentRows + 1)}}, {kSegmentRows}};
  failing.before_batch = [](size_t rows) { return rows > 0 ? "line 7 is broken" : nullptr; };
  for (const LoadMode mode : {kReplace, kAppend}) {
    const auto error_with = [&](const std::function<bool(uint64_t)>& on_progress) {
      return ErrorOf([&] { LoadSource(catalog_, "t", Counting(9), mode, {0, on_progress}); });
    };
    EXPECT_THAT(ErrorOf([&] { LoadSource(catalog_, "t", failing, mode); }), HasSubstr("line 7"));
    EXPECT_THAT(error_with([](uint64_t rows) { return rows != 9; }), HasSubstr("abandoned"));
    EXPECT_THAT(error_with([&](uint64_t) { return catalog_.Drop("t"), true; }),
                HasSubstr("inside a load"));
    EXPECT_THROW(error_with([](uint64_t) -> bool { throw std::range_error("mine"); }),
                 std::range_error);
  }
  EXPECT_EQ(catalog_.Find("t"), before);
  EXPECT_TRUE(!GetParam() || SegmentFiles().size() == 1);
}

TEST(Append, MatchesColumnsByName) {
  Catalog catalog("");
  const SourceColumn number{"n", "l", {Value::Integer(1)}};
  const SourceColumn text{"s", "u", {Value::Text("a")}};
  LoadSource(catalog, "t", {{number, text}});
  LoadSource(catalog, "t", {{{"S", "vu", {Value::Text("b")}}, number}}, kAppend);
  EXPECT_TRUE(SameValues(ReadColumn(*catalog.Find("t"), 1), {Value::Text("a"), Value::Text("b")}));
  EXPECT_THAT(ErrorOf([&] { LoadSource(catalog, "t", {{number}}, kAppend); }), HasSubstr("\"s\""));
  EXPECT_THAT(ErrorOf([&] { LoadSource(catalog, "t", {{number, text, {"more", "l"}}}, kAppend); }),
              HasSubstr("\"more\""));
}

TEST(Append, ConvertsOnlyWithoutLoss) {
  const auto integer = [](Int128 value) { return Value::Integer(value); };
  const auto real = [](double value) { return Value::Real(value); };
  struct Case {
    const char* from;
    Value value;
    const char* to;
    std::optional<Value> stored;
  };
  const std::vector<Case> cases = {
      {"l", integer(127), "c", integer(127)},
      {"l", integer(128), "c", {}},
      {"c", integer(-1), "L", {}},
      {"i", integer(3), "d:5,2", integer(300)},
      {"i", integer(1000), "d:5,2", {}},
      {"l", integer(1000), "d:38,37", {}},
      {"d:9,3", integer(1230), "d:5,2", integer(123)},
      {"d:9,3", integer(1234), "d:5,2", {}},
      {"l", integer(Int128{1} << 60), "g", real(0x1p60)},
      {"l", integer((Int128{1} << 53) + 1), "g", {}},
      {"d:38,20", integer(PowerOfTen(19)), "g", real(0.1)},
      {"d:38,20", integer(PowerOfTen(19) + 1), "g", {}},
      {"g", real(2), "i", integer(2)},
      {"g", real(2.5), "i", {}},
      {"g", real(NAN), "l", {}},
      {"g", real(19.99), "d:5,2", integer(1999)},
      {"g", real(19.999), "d:5,2", {}},
      {"g", real(0.5), "f", real(0.5)},
      {"g", real(0.1), "f", {}},
      {"tsn:", integer(2000), "tsu:", integer(2)},
      {"tsn:", integer(2001), "tsu:", {}},
      {"tdD", integer(-2), "tss:", integer(-172'800)},
      {"tss:", integer(1), "tdD", {}},
      {"tsu:", integer(0), "tsu:UTC", {}},
      {"u", Value::Text("1"), "l", {}},
      {"l", integer(1), "u", {}},
      {"n", {}, "u", Value()},
      {"g", {}, "tdD", Value()},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(&test - cases.data());
    Catalog catalog("");
    LoadSource(catalog, "t", {{{"x", test.to}}});
    const std::string error =
        ErrorOf([&] { LoadSource(catalog, "t", {{{"x", test.from, {test.value, {}}}}}, kAppend); });
    EXPECT_THAT(error, HasSubstr(test.stored ? "no error" : "without loss"));
    EXPECT_TRUE(SameValues(ReadColumn(*catalog.Find("t")),
                           test.stored ? Values{*test.stored, {}} : Values()));
  }
}

// Has heads, text tiles, NULLs and short decimals.
ArrowSource Mixed(size_t rows, size_t first = 0) {
  const auto column = [&](const char* name, const char* format, Value (*value_at)(size_t)) {
    return SourceColumn{name, format, Generate(rows, [&](size_t row) {
                          return (first + row) % 11 == 0 ? Value() : value_at(first + row);
                        })};
  };
  return {
      {column("real", "g",
              [](size_t i) { return Value::Real(i % 997 == 0 ? 1e9 : i % 50 / 10.0); }),
       column("unique", "u", [](size_t i) { return Value::Text("row " + std::to_string(i)); }),
       column("kind", "u", [](size_t i) { return Value::Text(std::string(i % 3, 'k')); }),
       column("wide", "d:38,0", [](size_t i) { return Value::Integer((Int128(i) << 90) + i * i); }),
       column("ratio", "g", [](size_t i) { return Value::Real(i / 7.0); })}};
}

void ExpectMixed(const Table& table, size_t rows) {
  const ArrowSource expected = Mixed(rows);
  for (size_t i = 0; i < expected.columns.size(); ++i) {
    EXPECT_TRUE(SameValues(ReadColumn(table, i), expected.columns[i].values)) << i;
  }
}

TEST(Append, CompactsAtAmortisedCostWithFreshIds) {
  Catalog catalog("");
  LoadSource(catalog, "t", Mixed(0));
  std::map<uint64_t, std::shared_ptr<const Segment>> seen;
  size_t rows = 0;
  size_t encoded = 0;
  for (size_t size = 200; size > 0; rows += size--) {
    LoadSource(catalog, "t", Mixed(size, rows), kAppend);
    const auto table = catalog.Find("t");
    ASSERT_LE(table->segments.size(), 12);
    for (const auto& segment : table->segments) {
      const auto [known, is_new] = seen.emplace(segment->id, segment);
      ASSERT_EQ(known->second, segment);
      if (is_new) encoded += segment->rows;
    }
  }
  EXPECT_LT(encoded, 10 * rows);
  ExpectMixed(*catalog.Find("t"), rows);
}

TEST_F(FolderTest, ReopensWithAllDataAndNeverUsesNamesAsPaths) {
  std::set<uint64_t> ids;
  for (size_t first = 0; first < 18'000; first += 6000) {
    Catalog catalog(folder_);
    LoadSource(catalog, "../a/b", Mixed(6000, first), first == 0 ? kCreate : kAppend);
    EXPECT_TRUE(ids.insert(catalog.Find("../a/b")->segments.back()->id).second);
  }
  const auto table = Catalog(folder_).Find("../A/B");
  ExpectMixed(*table, 18'000);
  EXPECT_EQ(SegmentFiles().size(), table->segments.size());
  EXPECT_FALSE(fs::exists(folder_ / ".." / "a"));
}

TEST_F(FolderTest, ConcurrentHandlesLoseNothing) {
  Catalog watcher(folder_);
  std::atomic<int> running = 3;
  std::vector<std::jthread> writers;
  for (int i = 0; i < 3; ++i) {
    writers.emplace_back([&, i] {
      Catalog catalog(folder_);
      for (int round = 0; round < 5; ++round) {
        LoadSource(catalog, "own" + std::to_string(i), Counting(4, round * 4),
                   round == 0 ? kCreate : kAppend);
        LoadSource(catalog, "shared", Counting(7));
      }
      --running;
    });
  }
  while (running > 0) {
    for (const TableInfo& table : watcher.List()) {
      EXPECT_TRUE(table.name != "shared" || Counts(watcher, "shared", 7));
    }
  }
  for (const char* name : {"own0", "own1", "own2"}) EXPECT_TRUE(Counts(watcher, name, 20));
}

// Logs each step, and fails those from `fail_from` to `fail_to`. A failed write leaves a part.
struct FaultyWriter : FileWriter {
  void Step(const std::string& action, const fs::path& path) {
    log.push_back(action + " " + (path.has_extension() ? path.extension().string() : "folder"));
    if (log.size() >= fail_from && log.size() <= fail_to) throw Error("the disk is full");
  }
  void Write(const fs::path& path, std::initializer_list<ByteSpan> parts) override {
    FileWriter::Write(path, {parts.begin()->first(5)});
    Step("write", path);
    fs::remove(path);
    FileWriter::Write(path, parts);
  }
  void Sync(const fs::path& path) override { Step("sync", path); }
  void Rename(const fs::path& from, const fs::path& to) override {
    Step("rename", to);
    FileWriter::Rename(from, to);
  }
  void Remove(const fs::path& path) override {
    Step("remove", path);
    FileWriter::Remove(path);
  }

  std::vector<std::string> log;
  size_t fail_from = 0;
  size_t fail_to = 0;
};

TEST_F(FolderTest, SyncsEachFileBeforeAnythingDependsOnIt) {
  const auto writer = std::make_shared<FaultyWriter>();
  Catalog catalog(folder_, writer);
  LoadSource(catalog, "t", Counting(3));
  writer->log.clear();
  LoadSource(catalog, "t", Counting(4));
  EXPECT_THAT(writer->log, ElementsAre("write .circa-segment", "sync .circa-segment", "sync folder",
                                       "write .new", "sync .new", "rename .manifest", "sync folder",
                                       "sync folder", "remove .circa-segment"));
}

TEST_F(FolderTest, AFailureAtAnyStepLeavesTheOldTableOrTheNew) {
  // When every later step fails too, the folder is left as a crash would leave it.
  for (const bool crash : {false, true}) {
    size_t failures = 0;
    for (size_t step = 1; step < 14; ++step) {
      SCOPED_TRACE(step);
      const auto writer = std::make_shared<FaultyWriter>();
      Catalog catalog(folder_, writer);
      LoadSource(catalog, "t", Counting(3));
      ASSERT_EQ(SegmentFiles().size(), 1);
      writer->fail_from = writer->log.size() + step;
      writer->fail_to = crash ? SIZE_MAX : writer->fail_from;
      const std::string error = ErrorOf([&] { LoadSource(catalog, "t", Counting(3, 3), kAppend); });
      const bool kept = error == "the disk is full";
      EXPECT_TRUE(kept || error == "no error" || (crash && error.find("undone") != error.npos));
      EXPECT_TRUE(Counts(catalog, "t", kept ? 3 : 6));
      EXPECT_TRUE(Counts(Catalog(folder_), "t", kept ? 3 : 6));
      failures += error == "no error" ? 0 : 1;
    }
    EXPECT_EQ(failures, 9);
  }
}

TEST_F(FolderTest, LeavesForeignFilesAlone) {
  Catalog catalog(folder_);
  LoadSource(catalog, "t", Counting(3));
  const fs::path own = *SegmentFiles().begin();
  const fs::path orphan = folder_ / "000000000077.circa-segment";
  const std::vector foreign = {folder_ / "notes.txt", folder_ / "000000000001.circa-segment",
                               folder_ / "copy.circa-segment"};
  fs::copy(own, orphan);
  fs::copy(own, foreign[2]);
  std::ofstream(foreign[0]) << "mine";
  std::ofstream(foreign[1]) << "mine";
  LoadSource(catalog, "t", Counting(4));
  EXPECT_TRUE(Counts(catalog, "t", 4));
  EXPECT_FALSE(fs::exists(own) || fs::exists(orphan));
  for (const fs::path& path : foreign) EXPECT_TRUE(fs::exists(path)) << path;
}

TEST_F(FolderTest, RefusesWhatIsNotADatabaseOrIsNewer) {
  const auto open_error = [](const fs::path& path) { return ErrorOf([&] { Catalog{path}; }); };
  std::ofstream(root_ / "data.csv") << "1";
  EXPECT_THAT(open_error(root_), AllOf(HasSubstr("not a Circa database"), HasSubstr("data.csv")));
  EXPECT_THAT(open_error(root_ / "data.csv"), HasSubstr("it is a file"));
  Catalog catalog(folder_);
  LoadSource(catalog, "t", Counting(3));
  const fs::path manifest = folder_ / "circa.manifest";
  FlipBits(manifest, 8, 2);
  EXPECT_THAT(open_error(folder_), HasSubstr("format version 3"));
  FlipBits(manifest, 8, 2);
  for (std::streamoff byte = 0; byte < static_cast<std::streamoff>(fs::file_size(manifest));
       ++byte) {
    FlipBits(manifest, byte);
    EXPECT_THAT(open_error(folder_), HasSubstr(manifest.string())) << byte;
    FlipBits(manifest, byte);
  }
  fs::remove(manifest);
  EXPECT_THAT(ErrorOf([&] { LoadSource(catalog, "u", Counting(1)); }),
              AllOf(HasSubstr(manifest.string()), HasSubstr("missing")));
  EXPECT_EQ(SegmentFiles().size(), 1);
}

TEST_F(FolderTest, FindsDamageInAnyChunkAndNamesTheFile) {
  Catalog catalog(folder_);
  LoadSource(catalog, "t", Mixed(9000));
  const auto read_error = [&] {
    return ErrorOf([&] { ExpectMixed(*Catalog(folder_).Find("t"), 9000); });
  };
  for (const fs::path& file : SegmentFiles()) {
    const auto damaged = AllOf(HasSubstr(file.string()), HasSubstr("damaged"));
    const auto size = static_cast<std::streamoff>(fs::file_size(file));
    for (std::streamoff byte = 40; byte < size; byte += 15'000) {
      FlipBits(file, byte);
      EXPECT_THAT(read_error(), damaged) << byte;
      FlipBits(file, byte);
    }
  }
  EXPECT_EQ(read_error(), "no error");
  const fs::path file = *SegmentFiles().begin();
  fs::resize_file(file, fs::file_size(file) - 1);
  EXPECT_THAT(read_error(), HasSubstr("size"));
  fs::copy(*SegmentFiles().rbegin(), file, fs::copy_options::overwrite_existing);
  EXPECT_THAT(read_error(), HasSubstr("not the file"));
  fs::remove(file);
  EXPECT_THAT(read_error(), HasSubstr("missing"));
  Catalog(folder_).Drop("t");
  EXPECT_TRUE(SegmentFiles().empty());
}

TEST_F(FolderTest, VerifiesOnlyTheChunksThatAreTouched) {
  Catalog catalog(folder_);
  LoadSource(catalog, "t", Counting(60'000));
  const fs::path file = *SegmentFiles().begin();
  FlipBits(file, static_cast<std::streamoff>(fs::file_size(file)) - 100);
  const auto segment = Catalog(folder_).Find("t")->segments[0];
  segment->Touch(0, 0, 8);
  EXPECT_THROW(segment->Touch(0, segment->blocks() - 1, 1), Error);
}

}  // namespace
}  // namespace circa
