#include "synopses/words.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/random.h"

namespace circa {
namespace {

constexpr uint64_t kNullWord = RandomAt(0, 0);

uint64_t WordOf(Int128 whole) {
  const auto low = static_cast<uint64_t>(whole);
  return whole == static_cast<int64_t>(low) ? low
                                            : RandomAt(low, static_cast<uint64_t>(whole >> 64));
}

uint64_t WordOf(double real) {
  if (std::abs(real) < 0x1p63) {
    const auto whole = static_cast<int64_t>(real);
    if (static_cast<double>(whole) == real) return whole;
  } else if (std::abs(real) < 0x1p127) {
    return WordOf(static_cast<Int128>(real));
  }
  return Mix(std::isnan(real) ? ~uint64_t{0} : std::bit_cast<uint64_t>(real));
}

// A decimal that a double can spell, or equals exactly, has the word of that double.
uint64_t WordOfDecimal(Int128 units, int scale) {
  constexpr int64_t kDigitsOfDouble = 1'000'000'000'000'000;
  constexpr int kLargestExactPower = 22;
  constexpr int64_t kWholeInDouble = int64_t{1} << 53;
  for (; scale > 0 && units % 10 == 0; --scale) units /= 10;
  if (scale == 0) return WordOf(units);
  if (units <= -kDigitsOfDouble || units >= kDigitsOfDouble || scale > kLargestExactPower) {
    // Exactly a double, if the fives of the divisor cancel and 53 bits hold the rest.
    const Int128 fives = PowerOfTen(scale) >> scale;
    const Int128 halves = units / fives;
    if (halves * fives == units && halves > -kWholeInDouble && halves < kWholeInDouble) {
      return WordOf(std::ldexp(static_cast<double>(halves), -scale));
    }
    return RandomAt(WordOf(units), scale);
  }
  return WordOf(static_cast<double>(units) / static_cast<double>(PowerOfTen(scale)));
}

}  // namespace

Int128 NanosecondsOf(Int128 stored, Type type) {
  constexpr int64_t kPerDay = 86'400'000'000'000;
  if (type.id == TypeId::kDate) return stored * kPerDay;
  if (type.id != TypeId::kInterval) return stored * PowerOfTen(9 - type.scale);
  const Int128 days = (stored >> 96) * 30 + static_cast<int32_t>(stored >> 64);
  return days * kPerDay + Int128{static_cast<int64_t>(stored)} * 1000;
}

void WriteWords(const Vector& keys, size_t first, size_t count, int64_t* words) {
  const auto fill = [&](const auto& word) {
    for (size_t i = 0; i < count; ++i) words[i] = static_cast<int64_t>(word(first + i));
  };
  const Type type = keys.type;
  if (IsOwnWord(type)) {
    std::copy_n(keys.integers.data() + first, count, words);
  } else if (IsText(type)) {
    fill([&](size_t i) { return XXH3_64bits(keys.texts[i].data(), keys.texts[i].size()); });
  } else if (IsReal(type)) {
    fill([&](size_t i) { return WordOf(keys.reals[i]); });
  } else if (type.id == TypeId::kDecimal) {
    fill([&](size_t i) { return WordOfDecimal(keys.IntegerAt(i), type.scale); });
  } else if (type.id == TypeId::kInterval) {
    fill([&](size_t i) { return WordOf(NanosecondsOf(keys.wide[i], type)); });
  } else if (type.id >= TypeId::kDate) {
    const Int128 nanoseconds = NanosecondsOf(1, type);
    fill([&](size_t i) { return WordOf(keys.integers[i] * nanoseconds); });
  } else {
    fill([&](size_t i) { return WordOf(keys.wide[i]); });
  }
  if (!keys.valid.empty()) {
    fill([&](size_t i) {
      return keys.valid[i] != 0 ? static_cast<uint64_t>(words[i - first]) : kNullWord;
    });
  }
}

}  // namespace circa
