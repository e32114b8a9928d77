// The one place that knows every kind.
#include <fmt/core.h>

#include <array>

#include "circa/distributions.h"
#include "circa/error.h"
#include "circa/sketches.h"
#include "synopses/bytes.h"

namespace circa::synopses {
namespace {

constexpr auto kNames = std::to_array<std::string_view>(
    {"unknown", "hyperloglog", "kmv", "count_min", "count_sketch", "frequent_items", "kll",
     "equi_width", "equi_depth", "v_optimal", "grid", "wavelet"});

// Each class has `static Class Read(Reader&)`, the inverse of its Write.
template <typename Class>
std::unique_ptr<Synopsis> Read(Reader& in) {
  return std::make_unique<Class>(Class::Read(in));
}

std::unique_ptr<Synopsis> ReadFields(Reader& in) {
  switch (in.kind()) {
    case Kind::kKll:
      return Read<Kll>(in);
    case Kind::kEquiWidth:
    case Kind::kEquiDepth:
    case Kind::kVOptimal:
      return Read<Histogram>(in);
    case Kind::kGrid:
      return Read<GridHistogram>(in);
    case Kind::kWavelet:
      return Read<Wavelet>(in);
    case Kind::kHyperLogLog:
      return Read<HyperLogLog>(in);
    case Kind::kMinimumValues:
      return Read<MinimumValues>(in);
    case Kind::kCountMin:
      return Read<CountMin>(in);
    case Kind::kCountSketch:
      return Read<CountSketch>(in);
    case Kind::kFrequentItems:
      return Read<FrequentItems>(in);
    default:
      throw Error(
          fmt::format("cannot read the synopsis: this Circa does not know kind {}. Upgrade Circa",
                      static_cast<int>(in.kind())));
  }
}

}  // namespace

std::string_view KindName(Kind kind) {
  const auto number = static_cast<size_t>(kind);
  return kNames[number < kNames.size() ? number : 0];
}

std::unique_ptr<Synopsis> Synopsis::Deserialize(std::span<const uint8_t> bytes,
                                                std::optional<Kind> expected) {
  Reader in(bytes);
  if (expected && in.kind() != *expected) {
    throw Error(fmt::format("cannot read the synopsis as {}: its kind is {}. Read it as that",
                            KindName(*expected), KindName(in.kind())));
  }
  std::unique_ptr<Synopsis> synopsis = ReadFields(in);
  Reader::Check(in.remaining() == 0, "more follows its last field");
  synopsis->count_ = in.rows();
  return synopsis;
}

}  // namespace circa::synopses
