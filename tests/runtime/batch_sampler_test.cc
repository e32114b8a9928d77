// What only the C++ interface of the samplers can do. Python's tests cover types and statistics.
#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <vector>

#include "circa/error.h"
#include "circa/samplers.h"
#include "storage/arrow_stream.h"

namespace circa {
namespace {

// One column of the numbers from 0 to 99.
class BatchSamplerTest : public testing::Test {
 protected:
  BatchSamplerTest() { std::iota(values_.begin(), values_.end(), 0); }

  ArrowArray Batch(int64_t offset, int64_t length) {
    return {.length = length,
            .offset = offset,
            .n_buffers = 1,
            .n_children = 1,
            .buffers = buffers_.data(),
            .children = &column_pointer_,
            .release = [](ArrowArray* batch) { ++*static_cast<int*>(batch->private_data); },
            .private_data = &released_};
  }

  static std::vector<int64_t> Pull(BatchSampler& sampler) {
    Released<ArrowArray> batch;
    if (!sampler.Pull(&batch)) return {};
    const auto* values = static_cast<const int64_t*>(batch.children[0]->buffers[1]);
    return {values, values + batch.length};
  }

  std::array<int64_t, 100> values_{};
  std::array<const void*, 2> buffers_ = {nullptr, values_.data()};
  ArrowArray column_{.length = 100, .n_buffers = 2, .buffers = buffers_.data()};
  ArrowArray* column_pointer_ = &column_;
  ArrowSchema field_{.format = "l", .name = "x"};
  ArrowSchema* field_pointer_ = &field_;
  ArrowSchema schema_{
      .format = "+s", .n_children = 1, .children = &field_pointer_, .release = [](ArrowSchema*) {}};
  int released_ = 0;
};

TEST_F(BatchSamplerTest, FlushesBetweenBatchesThatHaveAnOffset) {
  BatchSampler sampler(schema_, UniverseSampling{{"x"}, 1});
  for (const int64_t offset : {5, 40}) {
    ArrowArray batch = Batch(offset, 2);
    sampler.Push(&batch);
    EXPECT_EQ(batch.release, nullptr);
    EXPECT_TRUE(Pull(sampler).empty());
    sampler.Flush();
    EXPECT_EQ(Pull(sampler), (std::vector{offset, offset + 1}));
  }
  EXPECT_EQ(released_, 2);
}

TEST_F(BatchSamplerTest, ReleasesTheBatchesThatItRefuses) {
  ArrowArray batch = Batch(90, 11);
  EXPECT_THROW(BatchSampler(schema_, UniformSampling{}).Push(&batch), Error);
  BatchSampler flushed(schema_, ReservoirSampling{3});
  flushed.Flush();
  batch = Batch(0, 10);
  EXPECT_THROW(flushed.Push(&batch), Error);
  EXPECT_EQ(released_, 2);
}

TEST_F(BatchSamplerTest, RefusesAnUnknownFormat) {
  field_.format = "?";
  EXPECT_THROW(BatchSampler(schema_, UniformSampling{}), Error);
}

}  // namespace
}  // namespace circa
