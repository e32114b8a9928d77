#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/random.h"
#include "circa/error.h"
#include "circa/sketches.h"
#include "kernels/pick_keys.h"
#include "synopses/bytes.h"
#include "synopses/rows.h"
#include "synopses/words.h"

namespace circa::synopses {
namespace {

// The positions are stored in serialised bytes.
constexpr auto kFamilies = std::to_array<std::string_view>(
    {"nothing", "numbers", "strings", "dates or timestamps", "times of day", "intervals"});

uint8_t FamilyOf(Type type) {
  if (type.id <= TypeId::kDecimal) return 1;
  if (IsText(type)) return 2;
  if (type.id == TypeId::kTime) return 4;
  return type.id == TypeId::kInterval ? 5 : 3;
}

}  // namespace

Sketch::Sketch(Reader& in) : seed_(in.GetVarint()), family_(in.Get<uint8_t>()) {
  Reader::Check(family_ < kFamilies.size() && (family_ == 0) == (in.rows() == 0),
                "its values are of no known family");
}

void Sketch::Write(Writer& out) const {
  out.PutVarint(seed_);
  out.Put(family_);
}

uint64_t Sketch::Salt(uint64_t number) const {
  // Apart from the streams of samplers, which would otherwise keep just the low hashes.
  constexpr uint64_t kSketches = 0x736b65746368;
  return RandomAt(RandomAt(kSketches, seed_), number);
}

void Sketch::VisitWords(const Rows& rows, const TileVisitor& visit) {
  const Vector& values = rows.values();
  CheckFamily("update", FamilyOf(values.type));
  family_ = FamilyOf(values.type);
  const bool in_place = IsOwnWord(values.type);
  std::array<int64_t, kTile> words;
  for (size_t first = 0; first < rows.size; first += kTile) {
    const size_t count = std::min(kTile, rows.size - first);
    if (!in_place) WriteWords(values, first, count, words.data());
    visit({in_place ? &values.integers[first] : words.data(), count}, first);
  }
}

void Sketch::VisitHashes(const Rows& rows, const uint64_t& limit, const HashVisitor& visit) {
  const uint64_t salt = Salt();
  std::array<int64_t, kTile> picked;
  std::array<uint64_t, kTile> hashes;
  VisitWords(rows, [&](std::span<const int64_t> words, size_t /*first*/) {
    if (limit != UINT64_MAX) {
      const size_t count =
          PickKeys(words.data(), sizeof(int64_t), words.size(), salt, limit, 0, picked.data());
      for (size_t i = 0; i < count; ++i) picked[i] = words[picked[i]];
      words = {picked.data(), count};
    }
    HashKeys(words.data(), words.size(), salt, hashes.data());
    visit({hashes.data(), words.size()});
  });
}

bool Sketch::Holds(Type type) const { return FamilyOf(type) == family_; }

int64_t Sketch::WordOf(const Value& item) const {
  if (item.is_null()) Refuse("look up NULL in", "it skips NULLs. Count them apart");
  CheckFamily("look up a value in", FamilyOf(item.type()));
  int64_t word = 0;
  WriteWords(Vector::Repeat(item, 1), 0, 1, &word);
  return word;
}

void Sketch::CheckFamily(std::string_view action, uint8_t family) const {
  if (family_ == 0 || family == 0 || family == family_) return;
  Refuse(action, fmt::format("it holds {}, not {}. Cast one to the other", kFamilies[family_],
                             kFamilies[family]));
}

void Sketch::CheckComparable(std::string_view action, const Sketch& other) const {
  if (other.seed_ != seed_) {
    Refuse(action, fmt::format("it has the seed {} and the other {}. Build both with one seed",
                               seed_, other.seed_));
  }
  CheckFamily(action, other.family_);
}

void Sketch::Adopt(const Sketch& other) {
  CheckComparable("merge into", other);
  family_ = std::max(family_, other.family_);
}

void Sketch::CheckRange(std::string_view name, uint64_t value, uint64_t least,
                        uint64_t most) const {
  if (value >= least && value <= most) return;
  Refuse("make", fmt::format("its {} is {}. Give one from {} to {}", name, value, least, most));
}

int64_t Sketch::AddMass(int64_t mass, const Rows& rows) const {
  if (rows.weights == nullptr) return AddMass(mass, rows.size);
  Int128 more = 0;
  for (const int64_t weight : rows.weights->integers) more += std::abs(weight);
  return AddMass(mass, more);
}

int64_t Sketch::AddMass(int64_t mass, Int128 more) const {
  if (mass + more > INT64_MAX)
    Refuse("add to", "its weights would add up to 2^63 or more. Scale them down");
  return static_cast<int64_t>(mass + more);
}

}  // namespace circa::synopses
