// The serialised form, and readers that face bytes from anywhere.
#include "synopses/bytes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/random.h"
#include "circa/error.h"
#include "circa/sketches.h"
#include "tests/synopses/examples.h"

namespace circa::synopses {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

auto Reading(const Bytes& bytes) {
  return [=] { Synopsis::Deserialize(bytes); };
}

TEST(SynopsisBytes, ReadBackAsTheyWere) {
  for (const Bytes& bytes : Examples()) EXPECT_EQ(Synopsis::Deserialize(bytes)->Serialize(), bytes);
}

TEST(SynopsisBytes, EveryTruncationAndFlipIsRefused) {
  for (Bytes bytes : Examples()) {
    for (size_t size = 0; size < bytes.size(); ++size) {
      const Bytes cut(bytes.data(), bytes.data() + size);
      EXPECT_THAT(Reading(cut), ThrowsMessage<Error>(HasSubstr("cut short")));
      if (size >= 22) {
        EXPECT_THAT(Reading(Sealed(cut)), ThrowsMessage<Error>(HasSubstr("damaged")));
      }
      bytes[size] ^= 1 << size % 8;
      EXPECT_THROW(Synopsis::Deserialize(bytes), Error);
      bytes[size] ^= 1 << size % 8;
    }
    bytes.push_back(0);
    EXPECT_THAT(Reading(bytes), ThrowsMessage<Error>(HasSubstr("too long")));
    EXPECT_THAT(Reading(Sealed(bytes)), ThrowsMessage<Error>(HasSubstr("more follows")));
  }
}

TEST(SynopsisBytes, OtherKindsAndVersionsAreNamed) {
  const Bytes bytes = CountMin().Serialize();
  EXPECT_EQ(DeserializeAs<CountMin>(bytes).depth(), 5);
  EXPECT_THAT([&] { DeserializeAs<CountSketch>(bytes); },
              ThrowsMessage<Error>(HasSubstr("as count_sketch: its kind is count_min")));
  for (const auto& [place, message] :
       {std::pair{0, "do not start"}, {4, "version 99"}, {5, "kind 99"}}) {
    Bytes changed = bytes;
    changed[place] = 99;
    EXPECT_THAT(Reading(Sealed(changed)), ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST(SynopsisBytes, ASizeThatTheBytesDoNotBackIsRefused) {
  Writer out(Kind::kCountMin, 0);
  for (const uint64_t field : {0, 0, 1 << 28, 1, 0, 0}) out.PutVarint(field);
  EXPECT_THAT(Reading(std::move(out).Finish()), ThrowsMessage<Error>(HasSubstr("end too early")));
}

TEST(SynopsisBytes, ChangedFieldsAreRefusedOrUsable) {
  size_t accepted = 0;
  uint64_t draws = 0;
  for (const Bytes& example : Examples()) {
    for (int trial = 0; trial < 1000; ++trial) {
      Bytes bytes = example;
      for (int change = 0; change <= trial % 3; ++change) {
        const uint64_t random = RandomAt(1, draws++);
        bytes[14 + Below(random, bytes.size() - 22)] = trial % 2 == 0 ? random % 4 : random;
      }
      std::unique_ptr<Synopsis> synopsis;
      try {
        synopsis = Synopsis::Deserialize(Sealed(bytes));
        EXPECT_LE(synopsis->bytes(), 1024 + 64 * bytes.size());
        Use(*synopsis);
      } catch (const Error&) {
        continue;
      }
      ++accepted;
      EXPECT_NO_THROW(Synopsis::Deserialize(synopsis->Serialize()));
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace circa::synopses
