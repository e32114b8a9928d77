#include "kernels/decode.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/decode.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/lanes-inl.h"
#include "kernels/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace circa::HWY_NAMESPACE {
namespace {

using Bytes = hn::ScalableTag<uint8_t>;
constexpr size_t kByteLanes = hn::MaxLanes(Bytes());
// The rows that are spread into bytes before they are widened. Few, so that they stay in L1.
constexpr size_t kBandBytes = kBlockRows + 2 * kDecodeSlack;

// Adds up each row's bits under lane masks, which is quick for few planes where masks are
// registers.
template <int kPlanes>
HWY_INLINE hn::Vec<Bytes> GatherBits(const uint8_t* planes, size_t row) {
  const Bytes d;
  auto codes = hn::IfThenElseZero(LanesAt(d, planes, row), hn::Set(d, 1 << (kPlanes - 1)));
  for (int plane = 1; plane < kPlanes; ++plane) {
    const auto bit = hn::Set(d, 1 << (kPlanes - 1 - plane));
    const auto set = LanesAt(d, planes + plane * kBlockBytes, row);
    codes = hn::IfThenElse(set, hn::Add(codes, bit), codes);
  }
  return codes;
}

// Calls `take(row, codes)` with the codes of each vector of rows of a block, as bytes.
template <int kPlanes, typename Take>
HWY_INLINE void ForCodes(const uint8_t* planes, const Take& take) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kByteLanes < 64 || kPlanes > 3) {
    for (size_t first = 0; first < kBlockRows; first += 8 * kByteLanes) {
      Eight bits;
      for (int k = 0; k < kBandPlanes; ++k) {
        const size_t offset = (kPlanes - 1 - k) * kBlockBytes + first / 8;
        bits[k] = k < kPlanes ? Deal(LoadPlane(planes + offset)) : hn::Zero(Words());
      }
      TransposeBits(bits);
      InterleaveBytes(bits);
      HWY_UNROLL(8)
      for (size_t k = 0; k < 8; ++k) take(first + k * kByteLanes, hn::BitCast(Bytes(), bits[k]));
    }
    return;
  }
#endif
  for (size_t row = 0; row < kBlockRows; row += kByteLanes)
    take(row, GatherBits<kPlanes>(planes, row));
}

// Picks the chosen rows' bytes out of each band of a block.
class Picker {
 public:
  HWY_INLINE void Choose(const uint64_t* chosen, size_t count) {
    chosen_ = chosen;
    count_ = count;
    if (IsListed()) {
      unsigned words = 0;
      for (size_t i = 0; i < kBlockWords; ++i) words |= unsigned{chosen[i] != 0} << i;
      for (uint16_t* row = rows_.data(); words != 0; words &= words - 1) {
        const int word = std::countr_zero(words);
        for (uint64_t bits = chosen[word]; bits != 0; bits &= bits - 1)
          *row++ = word * 64 + std::countr_zero(bits);
      }
    } else if constexpr (!kCompresses) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(chosen);
      for (size_t i = 0; i < kSixteens; ++i) {
        const uint64_t upper = kSetBits[bytes[2 * i + 1]] + 0x0808080808080808;
        const size_t lower_count = hwy::PopCount(bytes[2 * i]);
        std::memcpy(&shuffles_[16 * i], &kSetBits[bytes[2 * i]], 8);
        std::memset(&shuffles_[16 * i + 8], 0, 8);
        std::memcpy(&shuffles_[16 * i + lower_count], &upper, 8);
        counts_[i] = lower_count + hwy::PopCount(bytes[2 * i + 1]);
      }
    }
  }

  // So few rows are quicker picked bit by bit than after a transposition.
  bool IsFew() const { return count_ <= 2; }
  HWY_INLINE void PickBits(const uint8_t* planes, int count, uint8_t* out) const {
    for (size_t i = 0; i < count_; ++i) {
      const size_t row = rows_[i];
      unsigned code = 0;
      for (int plane = 0; plane < count; ++plane)
        code = 2 * code + (planes[plane * kBlockBytes + row / 8] >> (row % 8) & 1);
      out[i] = static_cast<uint8_t>(code);
    }
  }

  template <int kPlanes>
  HWY_INLINE void Pick(const uint8_t* planes, uint8_t* HWY_RESTRICT out) const {
    const Bytes d;
    if constexpr (kCompresses) {
      return ForCodes<kPlanes>(planes, [&](size_t row, auto codes) HWY_ATTR {
        hn::StoreU(hn::Compress(codes, LanesAt(d, chosen_, row)), d, out);
        out += hwy::PopCount(chosen_[row / 64]);
      });
    }
    alignas(kBlockBytes) std::array<uint8_t, kBlockRows> all;
    ForCodes<kPlanes>(planes,
                      [&](size_t row, auto codes) HWY_ATTR { hn::Store(codes, d, &all[row]); });
    if (IsListed()) {
      for (size_t i = 0; i < count_; ++i) out[i] = all[rows_[i]];
      return;
    }
#if HWY_TARGET != HWY_SCALAR
    const hn::Full128<uint8_t> sixteen;
    HWY_UNROLL(8)
    for (size_t i = 0; i < kSixteens; out += counts_[i++]) {
      hn::StoreU(hn::TableLookupBytes(hn::Load(sixteen, &all[16 * i]),
                                      hn::Load(sixteen, &shuffles_[16 * i])),
                 sixteen, out);
    }
#endif
  }

 private:
  static constexpr bool kCompresses = kByteLanes == 64;
  static constexpr size_t kMostListed = kCompresses ? 2 : kByteLanes == 1 ? kBlockRows : 20;
  static constexpr size_t kSixteens = kBlockRows / 16;
  // The places of a byte's set bits, one in each byte.
  static constexpr auto kSetBits = [] {
    std::array<uint64_t, 256> places{};
    for (size_t byte = 0; byte < places.size(); ++byte) {
      for (int bit = 7; bit >= 0; --bit) {
        if ((byte >> bit & 1) != 0) places[byte] = places[byte] << 8 | bit;
      }
    }
    return places;
  }();

  bool IsListed() const { return count_ <= kMostListed; }

  const uint64_t* chosen_ = nullptr;
  size_t count_ = 0;
  std::array<uint16_t, kMostListed> rows_;
  alignas(16) std::array<uint8_t, kBlockRows> shuffles_;
  std::array<uint8_t, kSixteens> counts_;
};

// Writes one byte for each row of a block that `picker` has chosen, or for all without one.
template <int kPlanes>
HWY_NOINLINE void Spread(const uint8_t* planes, const Picker* picker, uint8_t* out) {
  if (picker != nullptr) return picker->Pick<kPlanes>(planes, out);
  ForCodes<kPlanes>(
      planes, [&](size_t row, auto codes) HWY_ATTR { hn::StoreU(codes, Bytes(), out + row); });
}

using Spreader = void (*)(const uint8_t*, const Picker*, uint8_t*);
constexpr std::array<Spreader, kBandPlanes> kSpreaders = {
    Spread<1>, Spread<2>, Spread<3>, Spread<4>, Spread<5>, Spread<6>, Spread<7>, Spread<8>};

// Walks the blocks of a span that have chosen rows.
class BlockCursor {
 public:
  BlockCursor(const PlaneSpan& span, RowChoice rows) : span_(span), rows_(rows) {}

  bool done() const { return taken_ == rows_.count; }

  // Moves to the next such block, and returns the number of its chosen rows.
  HWY_INLINE size_t Advance() {
    size_t count = 0;
    while (count == 0) {
      block_ = next_++;
      if (rows_.mask == nullptr) {
        count = std::min(kBlockRows, rows_.count - taken_);
      } else {
        const uint64_t* chosen = &rows_.mask->words[block_ * kBlockWords];
        for (size_t i = 0; i < kBlockWords; ++i) count += hwy::PopCount(chosen[i]);
        if (count > 0) picker_.Choose(chosen, count);
      }
    }
    taken_ += count;
    span_.Tick();
    return count;
  }

  HWY_INLINE void SpreadBand(int band, uint8_t* out) const {
    const uint8_t* planes = span_.planes.data + span_.planes.Offset(band, span_.first + block_);
    const int count = span_.planes.PlanesIn(band);
    if (rows_.mask == nullptr) return kSpreaders[count - 1](planes, nullptr, out);
    picker_.IsFew() ? picker_.PickBits(planes, count, out)
                    : kSpreaders[count - 1](planes, &picker_, out);
  }

 private:
  PlaneSpan span_;
  RowChoice rows_;
  Picker picker_;
  size_t block_ = 0;
  size_t next_ = 0;
  size_t taken_ = 0;
};

using Quads = hn::ScalableTag<uint32_t>;
constexpr size_t kQuadLanes = hn::MaxLanes(Quads());

// Joins up to four bands' bytes of kQuadLanes rows.
template <int kBands>
HWY_INLINE void JoinBands(const uint8_t* bytes, uint32_t* out) {
  const Quads d;
  const hn::Rebind<uint8_t, Quads> narrow;
  auto codes = hn::Zero(d);
  for (int band = kBands - 1; band >= 0; --band) {
    const auto byte = hn::PromoteTo(d, hn::LoadU(narrow, bytes + band * kBandBytes));
    codes = hn::Or(hn::ShiftLeft<8>(codes), byte);
  }
  hn::StoreU(codes, d, out);
}

enum class Form : uint8_t { kInteger, kFraction, kOrderedBits };

struct Finish {
  CodeScale scale;
  Form form = Form::kInteger;
  double divisor = 1;
};

HWY_INLINE hn::Vec<Words> ToForm(hn::Vec<Words> scaled, Form form, double divisor) {
  const Words d;
  if (form == Form::kInteger) return scaled;
  if (form == Form::kOrderedBits) {
    const auto sign = hn::Set(d, uint64_t{1} << 63);
    const auto positive = hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(Integers(), scaled)));
    return hn::Xor(scaled, hn::Or(sign, hn::Not(positive)));
  }
  auto real = SmallRealOf(scaled);
  if (divisor != 1) real = hn::Div(real, hn::Set(Reals(), divisor));
  return hn::BitCast(d, real);
}

// Stores `value_of(codes)` for each vector of rows.
template <int kBands, typename ValueOf>
HWY_INLINE void ForWidened(const uint8_t* bytes, size_t count, uint64_t* out,
                           const ValueOf& value_of) {
  const Words d;
  const hn::Rebind<uint32_t, Words> half;
  const auto store = [&](auto codes, size_t row)
                         HWY_ATTR { hn::StoreU(value_of(codes), d, out + row); };
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kBands > 4) {
    for (size_t row = 0; row < count; row += kByteLanes) {
      Eight codes;
      for (int k = 0; k < 8; ++k) {
        codes[k] = k < kBands
                       ? Deal(hn::BitCast(d, hn::LoadU(Bytes(), bytes + k * kBandBytes + row)))
                       : hn::Zero(d);
      }
      InterleaveBytes(codes);
      HWY_UNROLL(8)
      for (size_t k = 0; k < 8; ++k) store(codes[k], row + k * kLanes);
    }
    return;
  }
#endif
  for (size_t row = 0; row < count; row += kQuadLanes) {
    std::array<uint32_t, kQuadLanes> low;
    std::array<uint32_t, kQuadLanes> high;
    JoinBands<std::min(kBands, 4)>(bytes + row, low.data());
    if constexpr (kBands > 4) JoinBands<kBands - 4>(bytes + 4 * kBandBytes + row, high.data());
    for (size_t i = 0; i < kQuadLanes; i += kLanes) {
      auto codes = hn::PromoteTo(d, hn::LoadU(half, &low[i]));
      if constexpr (kBands > 4) {
        codes = hn::Or(codes, hn::ShiftLeft<32>(hn::PromoteTo(d, hn::LoadU(half, &high[i]))));
      }
      store(codes, row + i);
    }
  }
}

template <int kBands>
HWY_NOINLINE void Widen(const uint8_t* bytes, size_t count, Finish finish, uint64_t* out) {
  const Words d;
  const auto base = hn::Set(d, finish.scale.base);
  const auto step = hn::Set(d, finish.scale.step);
  const auto run = [&](const auto& times_step) HWY_ATTR {
    const auto run_as = [&](Form form) HWY_ATTR {
      ForWidened<kBands>(bytes, count, out, [&](auto codes) HWY_ATTR {
        return ToForm(hn::Add(times_step(codes), base), form, finish.divisor);
      });
    };
    finish.form == Form::kInteger ? run_as(Form::kInteger) : run_as(finish.form);
  };
  if (finish.scale.step == 1) return run([](auto codes) HWY_ATTR { return codes; });
  // Most targets take several instructions to multiply 64 bits.
  if (kBands < 4 && std::in_range<int32_t>(static_cast<int64_t>(finish.scale.step))) {
    const hn::ScalableTag<int32_t> halves;
    return run([&](auto codes) HWY_ATTR {
      return hn::BitCast(d, hn::MulEven(hn::BitCast(halves, codes), hn::BitCast(halves, step)));
    });
  }
  run([&](auto codes) HWY_ATTR { return hn::Mul(codes, step); });
}

using Widener = void (*)(const uint8_t*, size_t, Finish, uint64_t*);
constexpr std::array<Widener, 9> kWideners = {Widen<0>, Widen<1>, Widen<2>, Widen<3>, Widen<4>,
                                              Widen<5>, Widen<6>, Widen<7>, Widen<8>};

void Decode(const PlaneSpan& span, RowChoice rows, int first_band, Finish finish, void* values) {
  const int bands = std::clamp(span.planes.bands() - first_band, 0, 8);
  // A block is widened only after the next one is spread, when its stores have settled. Sparse
  // blocks are gathered first, so that they fill whole vectors.
  alignas(kBlockBytes) std::array<std::array<uint8_t, 8 * kBandBytes>, 2> bytes;
  auto* out = static_cast<uint64_t*>(values);
  size_t waiting = 0;
  size_t side = 0;
  for (BlockCursor cursor(span, rows); !cursor.done(); side ^= 1) {
    size_t count = 0;
    while (count <= kDecodeSlack && !cursor.done()) {
      const size_t added = cursor.Advance();
      for (int band = 0; band < bands; ++band) {
        cursor.SpreadBand(first_band + band, &bytes[side][band * kBandBytes + count]);
      }
      count += added;
    }
    if (waiting != 0) kWideners[bands](bytes[side ^ 1].data(), waiting, finish, out);
    out += std::exchange(waiting, count);
  }
  kWideners[bands](bytes[side ^ 1].data(), waiting, finish, out);
}

}  // namespace

void ToIntegers(const PlaneSpan& span, RowChoice rows, CodeScale scale, int64_t* out, int band) {
  Decode(span, rows, band, {scale}, out);
}

void ToFractions(const PlaneSpan& span, RowChoice rows, CodeScale scale, double divisor,
                 double* out) {
  Decode(span, rows, 0, {scale, Form::kFraction, divisor}, out);
}

void ToReals(const PlaneSpan& span, RowChoice rows, CodeScale scale, double* out) {
  Decode(span, rows, 0, {scale, Form::kOrderedBits}, out);
}

void ToNarrowReals(const PlaneSpan& span, CodeScale scale, int exponent, float* out) {
  const Quads d;
  const hn::RebindToSigned<Quads> di;
  // These are the top halves of doubles, in which the exponent starts at bit 20.
  const auto base = hn::Set(d, static_cast<uint32_t>(scale.base >> 32));
  const int shift = std::max(std::countr_zero(scale.step) - 32, 0);
  const auto rebias = hn::Set(di, (exponent + 1023 - 127) * (1 << 20));
  const auto smallest = hn::Set(di, (127 - 63) << 20);
  const auto sign = hn::Set(d, 1U << 31);
  // Where all values are positive and none is tiny, the floats' bits are linear in the codes.
  const int64_t least =
      static_cast<int64_t>(scale.base >> 32) - (int64_t{1} << 31) - hn::GetLane(rebias);
  const bool is_linear = least >= hn::GetLane(smallest) && shift < 29;
  const auto first = hn::Set(d, static_cast<uint32_t>(least) << 3);
  alignas(kBlockBytes) std::array<uint8_t, 4 * kBandBytes> bytes;
  const auto run = [&](auto bands) HWY_ATTR {
    for (BlockCursor cursor(span, {nullptr, span.blocks * kBlockRows}); !cursor.done();
         out += kBlockRows) {
      cursor.Advance();
      for (int band = 0; band < bands; ++band) cursor.SpreadBand(band, &bytes[band * kBandBytes]);
      for (size_t row = 0; is_linear && row < kBlockRows; row += kQuadLanes) {
        std::array<uint32_t, kQuadLanes> codes;
        JoinBands<bands>(&bytes[row], codes.data());
        const auto bits = hn::Add(first, hn::ShiftLeftSame(hn::LoadU(d, codes.data()), shift + 3));
        hn::StoreU(bits, d, reinterpret_cast<uint32_t*>(out + row));
      }
      for (size_t row = 0; !is_linear && row < kBlockRows; row += kQuadLanes) {
        std::array<uint32_t, kQuadLanes> codes;
        JoinBands<bands>(&bytes[row], codes.data());
        const auto ordered = hn::Add(base, hn::ShiftLeftSame(hn::LoadU(d, codes.data()), shift));
        const auto negative =
            hn::Not(hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(di, ordered))));
        const auto magnitude = hn::BitCast(di, hn::AndNot(sign, hn::Xor(ordered, negative)));
        const auto rebiased = hn::BitCast(d, hn::Max(hn::Sub(magnitude, rebias), smallest));
        const auto bits = hn::Or(hn::ShiftLeft<3>(rebiased), hn::And(negative, sign));
        hn::StoreU(bits, d, reinterpret_cast<uint32_t*>(out + row));
      }
    }
  };
  switch (span.planes.bands()) {
    case 0:
      return run(std::integral_constant<int, 0>());
    case 1:
      return run(std::integral_constant<int, 1>());
    case 2:
      return run(std::integral_constant<int, 2>());
    case 3:
      return run(std::integral_constant<int, 3>());
    default:
      return run(std::integral_constant<int, 4>());
  }
}

void ToBytes(const PlaneSpan& span, RowChoice rows, uint8_t* out) {
  alignas(kBlockBytes) std::array<uint8_t, kTileRows + kBandBytes> bytes;
  size_t count = 0;
  for (BlockCursor cursor(span, rows); !cursor.done();) {
    const size_t added = cursor.Advance();
    cursor.SpreadBand(0, &bytes[count]);
    count += added;
  }
  std::copy_n(bytes.data(), count, out);
}

}  // namespace circa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace circa {

HWY_EXPORT(ToIntegers);
HWY_EXPORT(ToFractions);
HWY_EXPORT(ToReals);
HWY_EXPORT(ToNarrowReals);
HWY_EXPORT(ToBytes);

void DecodeIntegers(const PlaneSpan& span, RowChoice rows, CodeScale scale, int64_t* out,
                    int first_band) {
  HWY_DYNAMIC_DISPATCH(ToIntegers)(span, rows, scale, out, first_band);
}

void DecodeFractions(const PlaneSpan& span, RowChoice rows, CodeScale scale, double divisor,
                     double* out) {
  HWY_DYNAMIC_DISPATCH(ToFractions)(span, rows, scale, divisor, out);
}

void DecodeOrderedBits(const PlaneSpan& span, RowChoice rows, CodeScale scale, double* out) {
  HWY_DYNAMIC_DISPATCH(ToReals)(span, rows, scale, out);
}

void DecodeNarrowReals(const PlaneSpan& span, CodeScale scale, int exponent, float* out) {
  HWY_DYNAMIC_DISPATCH(ToNarrowReals)(span, scale, exponent, out);
}

void DecodeBytes(const PlaneSpan& span, RowChoice rows, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(ToBytes)(span, rows, out);
}

}  // namespace circa
#endif
