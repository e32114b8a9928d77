// Nonsense under valid checksums, as a faulty writer would leave it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <functional>

#include "storage/segment_faults.h"
#include "storage/table_faults.h"
#include "tests/storage/arrow_source.h"

namespace circa {
namespace {

using testing::HasSubstr;

enum Column : uint8_t { kNumbers, kWords, kTexts };

// Codes 0 to 4 with NULLs, a dictionary, and text tiles.
std::shared_ptr<const Table> Example() {
  constexpr size_t kRows = 5000;
  const auto number = [](size_t row) { return row % 6 == 5 ? Value() : Value::Integer(row % 6); };
  const auto word = [](size_t row) { return Value::Text(row % 2 == 0 ? "ab" : "cd"); };
  const auto text = [](size_t row) { return Value::Text(std::to_string(row)); };
  Catalog catalog("");
  LoadSource(catalog, "t",
             {{{"n", "l", Generate(kRows, number)},
               {"w", "u", Generate(kRows, word)},
               {"t", "u", Generate(kRows, text)}}});
  return catalog.Find("t");
}

TEST(Faults, MetadataMustAgreeWithItself) {
  const auto whole = Example()->segments[0];
  const auto fault_after = [&](const std::function<void(Segment&)>& change) {
    Segment segment = *whole;
    change(segment);
    return std::string(MetadataFault(segment, *whole->image, whole->image->size));
  };
  EXPECT_EQ(fault_after([](Segment&) {}), "");
  EXPECT_THAT(fault_after([](Segment& s) { s.omitted = s.rows + 1; }), HasSubstr("rows"));
  EXPECT_THAT(fault_after([](Segment& s) { s.columns.pop_back(); }), HasSubstr("lists"));
  EXPECT_THAT(fault_after([](Segment& s) { s.columns[kNumbers].codes.width = -1; }),
              HasSubstr("encoding"));
  EXPECT_THAT(fault_after([](Segment& s) { s.columns[kNumbers].step = 0; }), HasSubstr("encoding"));
  EXPECT_THAT(fault_after([](Segment& s) { ++s.columns[kNumbers].base; }), HasSubstr("range"));
  EXPECT_THAT(fault_after([](Segment& s) { ++s.columns[kWords].dictionary.size; }),
              HasSubstr("range"));
}

TEST(Faults, ContentsMustAgreeWithTheMetadata) {
  const auto whole = Example()->segments[0];
  const std::vector<SegmentImage::Column>& places = whole->image->columns;
  const auto fault_with = [&](size_t offset, size_t count, uint8_t byte) {
    Buffer<uint8_t> bytes(whole->image->data, whole->image->data + whole->image->size);
    std::memset(&bytes[offset], byte, count);
    Segment segment = *whole;
    const auto image = std::make_shared<SegmentImage>();
    image->columns = places;
    image->Arrange(segment);
    image->Attach(bytes.data(), segment);
    segment.image = image;
    return std::string(ContentFault(segment));
  };
  EXPECT_EQ(fault_with(0, 0, 0), "");
  EXPECT_THAT(fault_with(places[kNumbers].codes, 8, 0xff), HasSubstr("outside"));
  EXPECT_THAT(fault_with(places[kNumbers].validity, 8, 0), HasSubstr("missing row"));
  EXPECT_THAT(fault_with(places[kNumbers].validity, 8, 0xff), HasSubstr("NULLs"));
  EXPECT_THAT(fault_with(places[kWords].strings + 4, 4, 0x7f), HasSubstr("dictionary"));
  for (const size_t field : {0, 4, 8, 12, 16})
    EXPECT_THAT(fault_with(places[kTexts].strings + field, 4, 0x7f), HasSubstr("strings"));
}

TEST(Faults, AManifestMustAgreeWithItsFiles) {
  const auto table = Example();
  TableRecord record{.fields = table->fields, .rows = table->rows, .files = {{}}};
  EXPECT_EQ(RecordFault(record), "");
  EXPECT_EQ(OpenedFault(record, table->segments), "");
  record.fields[kNumbers].type = {TypeId::kVarchar};
  EXPECT_THAT(std::string(OpenedFault(record, table->segments)), HasSubstr("columns"));
  record.indexes.push_back({.columns = {3}});
  EXPECT_THAT(std::string(RecordFault(record)), HasSubstr("index"));
}

}  // namespace
}  // namespace circa
