// The input replaces one file of a small database. It is the file's place among the others (1
// byte), the size of its record's fields (2), those fields, and its data. All checksums are mended,
// also the one by which the manifest lists the file.
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "storage/catalog.h"
#include "storage/checksums.h"
#include "storage/record.h"
#include "storage/segment_faults.h"
#include "storage/stored_index.h"
#include "storage/stored_sample.h"
#include "storage/stored_synopsis.h"
#include "tests/fuzz/tables.h"
#include "tests/fuzz/targets.h"
#include "tests/storage/arrow_source.h"

namespace circa::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPrefixBytes = 3;
constexpr size_t kPageBytes = 4096;

ByteSpan BytesOf(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

void ReplaceWord(std::string& text, uint64_t from, uint64_t to) {
  const size_t place = text.find(reinterpret_cast<const char*>(&from), 0, sizeof(from));
  if (place != std::string::npos) std::memcpy(&text[place], &to, sizeof(to));
}

struct File {
  fs::path path;
  std::string fields;
  std::string data;

  static File Read(const fs::path& path) {
    const std::string bytes = ReadFile(path);
    const size_t header = RecordWriter().Finish().size();
    const size_t record = RecordReader(path, BytesOf(bytes)).size();
    return {path, bytes.substr(header, record - header),
            bytes.substr(std::min(record + -record % kPageBytes, bytes.size()))};
  }

  uint64_t Write() const {
    RecordWriter record;
    for (const char byte : fields) record(byte);
    const ByteSpan head = record.Finish();
    std::string bytes(head.begin(), head.end());
    if (!data.empty()) bytes.append(-bytes.size() % kPageBytes, 0).append(data);
    WriteFile(path, bytes);
    return record.checksum();
  }
};

constexpr const char* kDeclarations[] = {
    "CREATE INDEX ON narrow (a)",
    "CREATE INDEX ON mixed (s, b)",
    "CREATE SAMPLE ON narrow STRATIFIED BY s WITH SIZE 60%",
    "CREATE SYNOPSIS ON narrow (s) USING cube SUM (a)",
    "CREATE SYNOPSIS ON narrow (a) USING kll WITH SIZE 8",
    "CREATE SYNOPSIS ON narrow (s) USING frequent_items",
};

struct Questions {
  const char* table;
  std::vector<const char*> statements;
};
const Questions kQuestions[] = {
    {"mixed",
     {"SELECT * FROM mixed", "SELECT a FROM mixed WHERE s = 'x' AND b = 10",
      "SELECT s, sum(n), avg(x), max(w), median(price) FROM mixed WHERE y < 9 GROUP BY s"}},
    {"texts", {"SELECT max(s) FROM texts WHERE s LIKE '%7%'"}},
    {"narrow",
     {"SELECT * FROM narrow WHERE a = 1000000", "SELECT s, sum(a) FROM narrow GROUP BY s",
      "SELECT s, avg(x) FROM narrow WHERE a < 5 GROUP BY s ROWS WITHIN 3000",
      "SELECT approx_quantile(a, 0.5) FROM narrow ERROR WITHIN 90%",
      "SELECT s, count(*) FROM narrow GROUP BY s ERROR WITHIN 9%"}},
};

class Fixture {
 public:
  Fixture() {
    fs::remove_all(folder_);
    Database database = SmallDatabase(folder_);
    LoadMixed(database, "mixed");
    LoadNarrow(database, "narrow", 4100);
    const auto text = [](size_t row) {
      return Value::Text({static_cast<char>('0' + row / 64), static_cast<char>('0' + row % 64)});
    };
    const ArrowSource texts{{{"s", "u", Generate(4100, text)}}};  // too many for a dictionary
    ArrowArrayStream stream = StreamOf(texts);
    database.Load("texts", &stream);
    for (const char* declaration : kDeclarations) database.Query(declaration);
    for (const fs::path& path : fs::directory_iterator(folder_)) {
      if (path.extension() != ".lock") files_.push_back(File::Read(path));
    }
    std::ranges::sort(files_, {}, &File::path);  // the manifest comes last
  }
  Fixture(const Fixture&) = delete;
  Fixture& operator=(const Fixture&) = delete;
  ~Fixture() { fs::remove_all(folder_); }

  const fs::path& folder() const { return folder_; }
  const std::vector<File>& files() const { return files_; }

  void Install(std::string_view input) {
    files_[changed_].Write();
    const ByteSpan prefix = BytesOf(input);
    changed_ = prefix[0] % files_.size();
    const File& old = files_[changed_];
    const std::string_view rest = input.substr(kPrefixBytes);
    const size_t size = std::min<size_t>(prefix[1] | prefix[2] << 8, rest.size());
    File file{old.path, std::string(rest.substr(0, size)), std::string(rest.substr(size))};
    // Only its checksums vouch for the inside of an index.
    if (old.path.extension() == ".circa-index") file.data = old.data;
    const std::vector<uint64_t> from = ChunkVerifier::Compute(BytesOf(old.data));
    const std::vector<uint64_t> to = ChunkVerifier::Compute(BytesOf(file.data));
    for (size_t i = 0; i < std::min(from.size(), to.size()); ++i)
      ReplaceWord(file.fields, from[i], to[i]);
    const uint64_t checksum = file.Write();
    if (&old == &files_.back()) return;
    File manifest = files_.back();
    ReplaceWord(manifest.fields, Checksum(BytesOf(old.fields)), checksum);
    manifest.Write();
  }

 private:
  fs::path folder_ = fs::temp_directory_path() / ("circa-fuzz-" + std::to_string(getpid()));
  std::vector<File> files_;
  size_t changed_ = 0;
};

Fixture& TheFixture() {
  static Fixture fixture;
  return fixture;
}

bool IsSound(const Table& table) {
  Segments all = table.segments;
  const auto add = [&](const Segments& more) { all.insert(all.end(), more.begin(), more.end()); };
  for (const auto& sample : table.samples) add(sample->table->segments);
  for (const auto& synopsis : table.synopses) add(synopsis->record.cells);
  return std::ranges::all_of(all, [](const auto& one) { return ContentFault(*one).empty(); });
}

}  // namespace

// A query trusts the data under a valid checksum, so it runs only on what passes the check.
bool RunFiles(std::string_view input) try {
  if (input.size() < kPrefixBytes) return false;
  TheFixture().Install(input);
  const Catalog catalog(TheFixture().folder());
  for (const Questions& questions : kQuestions) {
    if (!IsSound(*catalog.Find(questions.table))) return false;
  }
  const Database database = SmallDatabase(TheFixture().folder());
  for (const Questions& questions : kQuestions) {
    for (const char* sql : questions.statements) Ask(database.Prepare(sql));
  }
  for (const char* sql : {"SHOW INDEXES", "SHOW SAMPLES", "SHOW SYNOPSES"})
    Ask(database.Prepare(sql));
  return true;
} catch (const Error&) {
  return false;
}

std::vector<std::string> FileSeeds() {
  std::vector<std::string> seeds;
  for (const File& file : TheFixture().files()) {
    const size_t size = file.fields.size();
    const std::string prefix = {static_cast<char>(seeds.size()), static_cast<char>(size),
                                static_cast<char>(size >> 8)};
    seeds.push_back(prefix + file.fields +
                    (file.path.extension() == ".circa-index" ? "" : file.data));
  }
  return seeds;
}

}  // namespace circa::fuzz
