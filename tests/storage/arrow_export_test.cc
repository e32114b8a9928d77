#include "storage/arrow_export.h"

#include <gtest/gtest.h>

#include <array>
#include <cstring>

#include "storage/arrow_stream.h"
#include "tests/storage/plain_reader.h"

namespace circa {
namespace {

using enum TypeId;

void Export(std::vector<Vector> columns, ArrowArrayStream& stream) {
  const std::vector<std::string> names(columns.size(), "x");
  ExportVectors(names, std::make_shared<const std::vector<Vector>>(std::move(columns)),
                "Asia/Tokyo", &stream);
}

TEST(Export, GivesEachTypeItsArrowFormatAndItsValues) {
  const std::vector<std::pair<Type, std::string>> cases = {{{kNull}, "n"},
                                                           {{kBoolean}, "b"},
                                                           {{kTinyInt}, "c"},
                                                           {{kSmallInt}, "s"},
                                                           {{kInteger}, "i"},
                                                           {{kBigInt}, "l"},
                                                           {{kHugeInt}, "d:38,0"},
                                                           {{kUTinyInt}, "C"},
                                                           {{kUSmallInt}, "S"},
                                                           {{kUInteger}, "I"},
                                                           {{kUBigInt}, "L"},
                                                           {{kFloat}, "f"},
                                                           {{kDouble}, "g"},
                                                           {Type::Decimal(4, 1), "d:4,1"},
                                                           {Type::Decimal(30, 5), "d:30,5"},
                                                           {{kDate}, "tdD"},
                                                           {Type::Time(), "ttu"},
                                                           {Type::Time(9), "ttn"},
                                                           {Type::Timestamp(0), "tss:"},
                                                           {Type::Timestamp(3), "tsm:"},
                                                           {Type::TimestampTz(), "tsu:Asia/Tokyo"},
                                                           {{kVarchar}, "u"}};
  for (const auto& [case_type, format] : cases) {
    const Type type = case_type;
    for (const size_t rows : {0, 21}) {
      SCOPED_TRACE(format);
      const Values values = Generate(rows, [&](size_t row) {
        if (type.id == kNull || row % 4 == 1) return Value::Null(type);
        if (IsText(type)) return Value::Text(std::string(row, 'x'));
        if (IsReal(type)) return Value::Real(0.25 * static_cast<double>(row), type);
        const IntegerRange range = RangeOfType(type);
        return Value::Integer((row % 3 == 0 ? range.lo : range.hi) / (type.id == kHugeInt ? 2 : 1),
                              type);
      });
      Vector vector(type, 0);
      for (const Value& value : values) vector.Append(Vector::Repeat(value, 1));
      Released<ArrowArrayStream> stream;
      Export({vector}, stream);
      Released<ArrowSchema> schema;
      ASSERT_EQ(stream.get_schema(&stream, &schema), 0);
      EXPECT_EQ(schema.children[0]->format, format);
      Catalog catalog("");
      catalog.Load("t", LoadMode::kCreate, &stream, {});
      EXPECT_TRUE(SameValues(ReadColumn(*catalog.Find("t")), values));
    }
  }
}

TEST(Export, SharesBuffersWithAChildThatOutlivesItsBatchAndStream) {
  std::vector<Vector> columns;
  columns.push_back(Vector::Repeat(Value::Real(1.5), 100));
  const double* reals = columns[0].reals.data();
  Released<ArrowArray> child;
  {
    Released<ArrowArrayStream> stream;
    Released<ArrowArray> batch;
    Export(std::move(columns), stream);
    ASSERT_EQ(stream.get_next(&stream, &batch), 0);
    static_cast<ArrowArray&>(child) = *batch.children[0];
    batch.children[0]->release = nullptr;
  }
  EXPECT_EQ(child.buffers[1], reals);
  EXPECT_EQ(reals[99], 1.5);
}

TEST(Export, SplitsIntervalsIntoMonthsDaysAndNanoseconds) {
  const auto interval =
      static_cast<Int128>(UInt128{14} << 96 | UInt128{uint32_t(-3)} << 64 | uint64_t(-5));
  Released<ArrowArrayStream> stream;
  Released<ArrowArray> batch;
  Export({Vector::Repeat(Value::Integer(interval, {kInterval}), 1)}, stream);
  ASSERT_EQ(stream.get_next(&stream, &batch), 0);
  const std::array<int32_t, 4> expected = {14, -3, -5000, -1};
  EXPECT_EQ(std::memcmp(batch.children[0]->buffers[1], expected.data(), sizeof(expected)), 0);
}

TEST(Export, SplitsMoreThanTwoGigabytesOfTextIntoBatches) {
  constexpr int64_t kRows = 2200;
  constexpr int64_t kLength = 1 << 20;
  Vector numbers({kBigInt}, kRows);
  for (int64_t row = 0; row < kRows; ++row) numbers.integers[row] = row;
  Released<ArrowArrayStream> stream;
  Export({Vector::Repeat(Value::Text(std::string(kLength, 'x')), kRows), numbers}, stream);
  int64_t rows = 0;
  for (Released<ArrowArray> batch;
       stream.get_next(&stream, &batch) == 0 && batch.release != nullptr; batch.Reset()) {
    const void** text = batch.children[0]->buffers;
    ASSERT_EQ(static_cast<const int32_t*>(text[1])[batch.length], batch.length * kLength);
    EXPECT_EQ(static_cast<const char*>(text[2])[batch.length * kLength - 1], 'x');
    EXPECT_EQ(*static_cast<const int64_t*>(batch.children[1]->buffers[1]), rows);
    rows += batch.length;
  }
  EXPECT_EQ(rows, kRows);
}

}  // namespace
}  // namespace circa
