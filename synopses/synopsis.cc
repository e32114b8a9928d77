#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "circa/error.h"
#include "circa/synopses.h"
#include "synopses/bytes.h"
#include "synopses/rows.h"

namespace circa::synopses {
namespace {

// The rows with no NULL, or nothing if that is all of them.
std::optional<std::vector<uint32_t>> CompleteRows(std::span<const Vector* const> columns) {
  if (std::ranges::all_of(columns, [](const Vector* column) { return column->valid.empty(); }))
    return {};
  std::vector<uint32_t> rows(columns[0]->size);
  size_t kept = 0;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    rows[kept] = row;
    kept += std::ranges::none_of(columns, [&](const Vector* column) { return column->IsNull(row); })
                ? 1
                : 0;
  }
  rows.resize(kept);
  return rows;
}

[[noreturn]] void RefuseWeight(double weight, Weights wanted) {
  throw Error(fmt::format("cannot use the weight {}: this synopsis takes {}", weight,
                          wanted == Weights::kReal     ? "finite numbers"
                          : wanted == Weights::kCounts ? "whole numbers from 0 to 2^63 - 1"
                                                       : "whole numbers of magnitude below 2^63"));
}

Vector CheckedWeights(const Vector& weights, Weights wanted) {
  if (!IsNumber(weights.type) && weights.type.id != TypeId::kBoolean) {
    throw Error(fmt::format("cannot use weights of type {}: give numbers", weights.type.Name()));
  }
  Vector checked({wanted == Weights::kReal ? TypeId::kDouble : TypeId::kBigInt}, weights.size);
  const int64_t least = wanted == Weights::kCounts ? 0 : -INT64_MAX;
  if (wanted != Weights::kReal && PhysicalOf(weights.type) == Physical::kInt64 &&
      weights.type.scale == 0) {
    checked.integers = weights.integers;
    for (const int64_t weight : checked.integers) {
      if (weight < least) RefuseWeight(static_cast<double>(weight), wanted);
    }
    return checked;
  }
  const Int128 one = PowerOfTen(weights.type.scale);
  for (size_t row = 0; row < weights.size; ++row) {
    const double real = weights.At(row).ToDouble();
    if (wanted == Weights::kReal) {
      if (!std::isfinite(real)) RefuseWeight(real, wanted);
      checked.reals[row] = real;
      continue;
    }
    const bool is_real = IsReal(weights.type);
    if (is_real ? !(std::abs(real) <= 0x1p63) || real != std::trunc(real)
                : weights.IntegerAt(row) % one != 0) {
      RefuseWeight(real, wanted);
    }
    const Int128 whole = is_real ? static_cast<Int128>(real) : weights.IntegerAt(row) / one;
    if (whole < least || whole > INT64_MAX) RefuseWeight(real, wanted);
    checked.integers[row] = static_cast<int64_t>(whole);
  }
  return checked;
}

}  // namespace

Estimate Estimate::Sure(double value, double lower, double upper) {
  return Likely(value, lower, upper, 1,
                lower == upper ? Guarantee::kExact : Guarantee::kDeterministic);
}

Estimate Estimate::Likely(double value, double lower, double upper, double confidence,
                          Guarantee guarantee) {
  return {std::min(std::max(value, lower), upper), lower, upper, guarantee, confidence};
}

void Synopsis::Update(const Vector& values, const Vector* weights) {
  const Vector* column = &values;
  Update({&column, 1}, weights);
}

void Synopsis::Update(std::span<const Vector* const> columns, const Vector* weights) {
  const Input wanted = input();
  if (columns.size() != wanted.columns) {
    Refuse("update", fmt::format("it takes {} column{}, and got {}. Choose which to pass",
                                 wanted.columns, wanted.columns == 1 ? "" : "s", columns.size()));
  }
  if (weights != nullptr && wanted.weights == Weights::kNone) {
    Refuse("update", "it takes no weights. Leave them out");
  }
  std::vector<const Vector*> all(columns.begin(), columns.end());
  if (weights != nullptr) all.push_back(weights);
  for (const Vector* column : all) {
    if (column->size != all[0]->size)
      throw std::logic_error("a synopsis got columns of unequal lengths");
    if (column->type.id == TypeId::kNull) return;
  }
  std::vector<Vector> complete;
  if (const auto rows = CompleteRows(all)) {
    complete.reserve(all.size());
    for (const Vector*& column : all) {
      column = &complete.emplace_back(column->Take(*rows));
      complete.back().valid.clear();
    }
  }
  const size_t size = all[0]->size;
  if (size == 0) return;
  if (size > INT64_MAX - count_) Refuse("update", "it would count 2^63 rows. Start another");
  const Vector checked =
      weights != nullptr ? CheckedWeights(*all.back(), wanted.weights) : Vector();
  Add({size, std::span(all).first(columns.size()), weights != nullptr ? &checked : nullptr});
  count_ += size;
}

void Synopsis::Merge(const Synopsis& other) {
  if (&other == this) return Merge(*Clone());
  if (other.kind() != kind()) {
    Refuse("merge into", fmt::format("the other's kind is {}. Merge synopses of one kind",
                                     KindName(other.kind())));
  }
  if (other.count_ > INT64_MAX - count_)
    Refuse("merge into", "it would count 2^63 rows. Keep them apart");
  Absorb(other);
  count_ += other.count_;
}

std::vector<uint8_t> Synopsis::Serialize() const {
  Writer out(kind(), count_);
  Write(out);
  return std::move(out).Finish();
}

void Synopsis::Refuse(std::string_view action, std::string_view reason) const {
  throw Error(fmt::format("cannot {} the {} synopsis: {}", action, KindName(kind()), reason));
}

}  // namespace circa::synopses
