// The low bits of a hash choose its register, and its rank is one more than its leading zeros. So
// registers fold by dropping index bits, and the hashes that still matter are those below a limit.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "circa/sketches.h"
#include "stats/critical_value.h"
#include "synopses/rice_code.h"

namespace circa::synopses {
namespace {

constexpr uint64_t kLeastPrecision = 4;
constexpr uint64_t kMostPrecision = 21;
constexpr int kIndexBits = 26;
constexpr uint64_t kIndexMask = (uint64_t{1} << kIndexBits) - 1;
constexpr uint64_t kRegistersPerCoupon = 8;

uint8_t RankOf(uint64_t hash) { return std::countl_zero(hash | kIndexMask) + 1; }

// A coupon is the highest set bit of a hash, and its index bits. It stands for the hash at any
// precision.
uint64_t CouponOf(uint64_t hash) {
  return std::bit_floor(hash & ~kIndexMask) | (hash & kIndexMask);
}

// How many values are expected to have hidden behind another's coupon. Two ranks agree 1 time in 3.
double HiddenBehind(double coupons) { return coupons * (coupons - 1) / 6 / (kIndexMask + 1); }

// Ertl's estimator from the number of registers of each rank, which needs no table of corrections.
// His term for the highest rank is left out: it matters only near 2^38 values a register.
double EstimateFromRanks(std::span<const uint32_t> with_rank, double registers) {
  double sum = 0;
  for (size_t rank = with_rank.size() - 1; rank > 0; --rank) sum = (sum + with_rank[rank]) / 2;
  double power = with_rank[0] / registers;
  sum += with_rank[0];
  for (double weight = registers; power > 0x1p-60; weight *= 2) {
    power *= power;
    sum += power * weight;
  }
  const double bias = 1 + (1.079 - 0.55 * with_rank[0] / registers) / registers;
  return registers * registers / (2 * std::numbers::ln2 * sum * bias);
}

// Each register is coded as the place of its rank among all ranks, the most common first.
void WriteRegisters(std::span<const uint8_t> registers, std::span<const uint32_t> with_rank,
                    Writer& out) {
  std::vector<uint8_t> ranks(with_rank.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::erase_if(ranks, [&](uint8_t rank) { return with_rank[rank] == 0; });
  std::ranges::stable_sort(ranks, std::greater(), [&](uint8_t rank) { return with_rank[rank]; });
  std::vector<size_t> places(with_rank.size());
  size_t saved_by_low_bit = 0;
  for (size_t place = 0; place < ranks.size(); ++place) {
    places[ranks[place]] = place;
    saved_by_low_bit += with_rank[ranks[place]] * (place - place / 2);
  }
  const uint8_t low_bits = saved_by_low_bit > registers.size() ? 1 : 0;
  out.Put(low_bits);
  out.PutVarint(ranks.size());
  out.PutArray<uint8_t>(ranks);
  RiceWriter codes(out);
  for (const uint8_t rank : registers) codes.Put(places[rank], low_bits);
  codes.Finish();
}

std::vector<uint8_t> ReadRegisters(size_t count, int highest_rank, Reader& in) {
  const auto low_bits = in.Get<uint8_t>();
  const std::span ranks = in.Take(in.GetVarint());
  Reader::Check(low_bits <= 1 && !ranks.empty() && std::ranges::max(ranks) <= highest_rank,
                "its ranks are out of range");
  std::vector<uint8_t> registers(8 * in.Expect(count / 8, 1));
  RiceReader codes(in);
  for (uint8_t& rank : registers) rank = ranks[codes.Get(low_bits, ranks.size() - 1)];
  return registers;
}

// Serialised, a coupon has its rank below its index.
constexpr int kRankBits = 6;
constexpr uint64_t kMostPacked = UINT32_MAX;

enum class Form : uint8_t { kCoupons, kRegisters, kRegistersWithHistory };

}  // namespace

HyperLogLog::HyperLogLog(uint64_t precision, uint64_t seed) : Sketch(seed), precision_(precision) {
  static_assert(kHighestRank == 64 - kIndexBits + 1);
  CheckRange("precision", precision, kLeastPrecision, kMostPrecision);
}

Estimate HyperLogLog::EstimateDistinct(double confidence) const {
  CheckConfidence(confidence);
  if (count() == 0) return Estimate::Exact(0);
  const double z = NormalCriticalValue(1 - confidence);
  const auto answer = [&](double value, double lower, double upper) {
    return Estimate::Likely(value, lower, upper, confidence, Guarantee::kAsymptotic);
  };
  if (registers_.empty()) {
    const auto seen = static_cast<double>(coupons_.size());
    const double hidden = HiddenBehind(seen);
    const double most_hidden =
        hidden <= 1 - confidence ? 0 : std::ceil(hidden + z * std::sqrt(hidden));
    return answer(seen + hidden, seen, seen + most_hidden);
  }
  const auto registers = static_cast<double>(registers_.size());
  const double value = running_ > 0 ? running_ : EstimateFromRanks(with_rank_, registers);
  const double error =
      running_ > 0 ? std::sqrt(variance_) / value : 1.04 / std::sqrt(registers - 2);
  const double factor = std::exp(z * error);
  // Rounding outwards covers the whole values that a short history can have missed.
  return answer(value, std::max(std::floor(value / factor), registers - with_rank_[0]),
                std::max(std::ceil(value * factor), registers - with_rank_[0]));
}

void HyperLogLog::Add(const Rows& rows) {
  VisitHashes(rows, limit_, [&](std::span<const uint64_t> hashes) { AddHashes(hashes); });
}

void HyperLogLog::AddHashes(std::span<const uint64_t> hashes) {
  const size_t size = size_t{1} << precision_;
  size_t row = 0;
  for (; row < hashes.size() && registers_.empty(); ++row) {
    const uint64_t coupon = CouponOf(hashes[row]);
    if (coupons_.Contains(coupon)) continue;
    coupons_.Append(coupon);
    if (coupons_.size() <= size / kRegistersPerCoupon) continue;
    variance_ = HiddenBehind(static_cast<double>(coupons_.size()));
    running_ = static_cast<double>(coupons_.size()) + variance_;
    std::vector<uint8_t> registers(size);
    RaiseInto(registers);
    SetRegisters(std::move(registers));
  }
  uint8_t* const registers = registers_.data();
  for (const uint64_t hash : hashes.subspan(row)) {
    uint8_t& held = registers[hash & (size - 1)];
    if (const uint8_t rank = RankOf(hash); rank > held) Raise(held, rank);
  }
  UpdateLimit();
}

// A change stands for as many new values as it takes on average to make one (Ting; Cohen).
void HyperLogLog::Raise(uint8_t& held, uint8_t rank) {
  if (running_ > 0) {
    const double values =
        static_cast<double>(registers_.size() << kHighestRank) / static_cast<double>(open_);
    running_ += values;
    variance_ += values * (values - 1);
  }
  open_ -= (uint64_t{1} << (kHighestRank - held)) - (uint64_t{1} << (kHighestRank - rank));
  --with_rank_[held];
  ++with_rank_[rank];
  held = rank;
}

void HyperLogLog::UpdateLimit() {
  if (registers_.empty()) return;
  limit_ = UINT64_MAX >> (std::ranges::find_if(with_rank_, std::identity()) - with_rank_.begin());
}

void HyperLogLog::RaiseInto(std::vector<uint8_t>& registers) const {
  const auto raise = [&](uint64_t index, uint8_t rank) {
    uint8_t& held = registers[index & (registers.size() - 1)];
    held = std::max(held, rank);
  };
  for (const uint64_t coupon : coupons_.words()) raise(coupon, RankOf(coupon));
  for (size_t i = 0; i < registers_.size(); ++i) raise(i, registers_[i]);
}

void HyperLogLog::SetRegisters(std::vector<uint8_t> registers) {
  coupons_ = {};
  registers_ = std::move(registers);
  with_rank_ = {};
  open_ = 0;
  for (const uint8_t rank : registers_) {
    ++with_rank_[rank];
    open_ += uint64_t{1} << (kHighestRank - rank);
  }
  UpdateLimit();
}

void HyperLogLog::Absorb(const Synopsis& other) {
  const auto& from = static_cast<const HyperLogLog&>(other);
  Adopt(from);
  if (from.count() == 0 && from.precision_ >= precision_) return;
  if (count() == 0 && from.precision_ <= precision_) {
    *this = from;
    return set_count(0);
  }
  precision_ = std::min(precision_, from.precision_);
  const size_t size = size_t{1} << precision_;
  if (registers_.empty() && from.registers_.empty()) {
    for (const uint64_t coupon : from.coupons_.words()) {
      if (!coupons_.Contains(coupon)) coupons_.Append(coupon);
    }
    if (coupons_.size() <= size / kRegistersPerCoupon) return;
  }
  std::vector<uint8_t> registers(size);
  RaiseInto(registers);
  from.RaiseInto(registers);
  SetRegisters(std::move(registers));
  running_ = variance_ = 0;
}

void HyperLogLog::Write(Writer& out) const {
  Sketch::Write(out);
  out.PutVarint(precision_);
  const Form form = registers_.empty() ? Form::kCoupons
                    : running_ > 0     ? Form::kRegistersWithHistory
                                       : Form::kRegisters;
  out.Put(static_cast<uint8_t>(form));
  if (form == Form::kRegistersWithHistory) {
    out.Put(running_);
    out.Put(variance_);
  }
  if (form != Form::kCoupons) return WriteRegisters(registers_, with_rank_, out);
  std::vector<uint64_t> packed;
  for (const uint64_t coupon : coupons_.words())
    packed.push_back((coupon & kIndexMask) << kRankBits | RankOf(coupon));
  WriteSet(std::move(packed), kMostPacked, out);
}

HyperLogLog::HyperLogLog(Reader& in) : Sketch(in), precision_(in.GetVarint()) {
  Reader::Check(precision_ >= kLeastPrecision && precision_ <= kMostPrecision,
                "its precision is out of range");
  const size_t size = size_t{1} << precision_;
  const auto form = static_cast<Form>(in.Get<uint8_t>());
  Reader::Check(form <= Form::kRegistersWithHistory, "it has no known form");
  if (form == Form::kRegistersWithHistory) {
    running_ = in.Get<double>();
    variance_ = in.Get<double>();
    Reader::Check(
        running_ >= 1 && running_ < 0x1p80 && variance_ >= 0 && variance_ <= running_ * running_,
        "its running count is out of range");
  }
  if (form == Form::kCoupons) {
    for (const uint64_t packed : ReadSet(kMostPacked, in)) {
      const uint64_t rank = packed % (1 << kRankBits);
      Reader::Check(rank >= 1 && rank <= kHighestRank, "its ranks are out of range");
      coupons_.Append((uint64_t{1} << (64 - rank) & ~kIndexMask) | packed >> kRankBits);
    }
    Reader::Check(coupons_.size() <= size / kRegistersPerCoupon, "it lists too many hashes");
  } else {
    SetRegisters(ReadRegisters(size, kHighestRank, in));
    Reader::Check(with_rank_[0] < size, "its registers are all empty");
  }
  const size_t seen = coupons_.size() + registers_.size() - with_rank_[0];
  Reader::Check(seen <= in.rows() && (seen > 0 || in.rows() == 0),
                "its values do not fit its rows");
}

}  // namespace circa::synopses
