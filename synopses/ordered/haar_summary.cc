#include "synopses/ordered/haar_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "circa/error.h"

namespace circa::synopses {

std::vector<double> HaarTransform(std::span<const double> values) {
  if (values.empty()) return {};
  std::vector<double> means(values.begin(), values.end());
  means.resize(std::bit_ceil(means.size()));
  std::vector<double> coefficients(means.size());
  for (size_t parts = means.size() / 2; parts > 0; parts /= 2) {
    for (size_t i = 0; i < parts; ++i) {
      coefficients[parts + i] = means[2 * i] / 2 - means[2 * i + 1] / 2;
      means[i] = means[2 * i] / 2 + means[2 * i + 1] / 2;
    }
  }
  coefficients[0] = means[0];
  return coefficients;
}

std::vector<double> InverseHaarTransform(std::span<const double> coefficients) {
  if (coefficients.empty()) return {};
  if (!std::has_single_bit(coefficients.size())) {
    throw Error(fmt::format("cannot invert {} Haar coefficients: give a power of two of them",
                            coefficients.size()));
  }
  std::vector<double> means(coefficients.size(), coefficients[0]);
  for (size_t parts = 1; parts < means.size(); parts *= 2) {
    for (size_t i = parts; i-- > 0;) {
      means[2 * i + 1] = means[i] - coefficients[parts + i];
      means[2 * i] = means[i] + coefficients[parts + i];
    }
  }
  return means;
}

HaarSummary::HaarSummary(int64_t first, int64_t end, size_t size)
    : first_(first),
      end_(end),
      width_(static_cast<int64_t>(std::bit_ceil<uint64_t>(end - first))),
      origin_(first & -width_) {
  if (origin_ + width_ < end) width_ *= 2;
  while (ZoneOf(end - 1) >= std::max<size_t>(size / 2, 2)) ++zone_bits_;
}

HaarSummary::HaarSummary(const Steps& function, size_t size, Ends ends)
    : HaarSummary(function.first(), function.end(), size) {
  size_t next = 0;
  const double mean = Transform(function, next, 0, width_);
  if (mean != 0) terms_.push_back({0, mean});
  KeepLargest(size, ends);
  Measure(Combine(function, Values(), -1), ends);
}

int64_t HaarSummary::WidthOf(const Term& term) const {
  return term.middle == 0 ? width_ : 2 * (term.middle & -term.middle);
}

size_t HaarSummary::ZoneOf(int64_t position) const {
  return (position >> zone_bits_) - (first_ >> zone_bits_);
}

double HaarSummary::Transform(const Steps& function, size_t& next, int64_t start, int64_t width) {
  const std::vector<Step>& steps = function.steps;
  while (next < steps.size() && steps[next].start <= origin_ + start) ++next;
  if (next == steps.size() || steps[next].start >= origin_ + start + width) {
    return next == 0 ? 0 : steps[next - 1].value;
  }
  const double left = Transform(function, next, start, width / 2) / 2;
  const double right = Transform(function, next, start + width / 2, width / 2) / 2;
  if (left != right) terms_.push_back({start + width / 2, left - right});
  return left + right;
}

void HaarSummary::KeepLargest(size_t size, Ends ends) {
  const auto reaches_out = [&](const Term& term) {
    const int64_t half = WidthOf(term) / 2;
    return term.middle == 0 || origin_ + term.middle - half < first_ ||
           origin_ + term.middle + half > end_;
  };
  std::vector<Term> kept;
  // Ties go to the earlier term, so that no library's selection decides them.
  std::vector<std::pair<double, size_t>> ranked;
  ranked.reserve(terms_.size());
  double cutoff = 0;
  const auto select = [&] {
    if (ranked.size() <= size) return;
    std::ranges::nth_element(ranked, ranked.begin() + static_cast<ptrdiff_t>(size));
    cutoff = -ranked[size].first;
    ranked.resize(size);
  };
  for (size_t i = 0; i < terms_.size(); ++i) {
    const Term& term = terms_[i];
    const double weight = std::abs(term.value) * std::sqrt(static_cast<double>(WidthOf(term)));
    if (ends == Ends::kKept && reaches_out(term)) {
      kept.push_back(term);
    } else if (weight > cutoff) {
      ranked.emplace_back(-weight, i);
      if (ranked.size() > 4 * size) select();
    }
  }
  select();
  for (const auto& [weight, i] : ranked) kept.push_back(terms_[i]);
  std::ranges::sort(kept, {}, &Term::middle);
  terms_ = std::move(kept);
}

void HaarSummary::Rebuild(std::span<const Term> terms, int64_t start, int64_t width, double mean,
                          Steps& out) const {
  if (terms.empty()) {
    const int64_t inside = std::min(origin_ + start + width, end_) - out.end();
    if (inside > 0) out.Extend(inside, mean);
    return;
  }
  const int64_t middle = start + width / 2;
  const auto [own, after] = std::ranges::equal_range(terms, middle, {}, &Term::middle);
  const double detail = own == after ? 0 : own->value;
  Rebuild({terms.begin(), own}, start, width / 2, mean + detail, out);
  Rebuild({after, terms.end()}, middle, width / 2, mean - detail, out);
}

Steps HaarSummary::Values() const {
  const bool has_mean = !terms_.empty() && terms_[0].middle == 0;
  Steps values{{{first_}}};
  Rebuild(std::span(terms_).subspan(has_mean ? 1 : 0), 0, width_, has_mean ? terms_[0].value : 0,
          values);
  return values;
}

// The residual carries the errors that the function had already.
void HaarSummary::Measure(const Steps& residual, Ends ends) {
  zones_.resize(ZoneOf(end_ - 1) + 1);
  double prefix = 0;
  double magnitude = 0;
  for (size_t i = 0; i + 1 < residual.steps.size(); ++i) {
    const Step& step = residual.steps[i];
    for (int64_t start = step.start; start < residual.steps[i + 1].start;) {
      const int64_t zone_end = ((start >> zone_bits_) + 1) << zone_bits_;
      const int64_t width = std::min(residual.steps[i + 1].start, zone_end) - start;
      const double at_last = prefix + step.value * static_cast<double>(width - 1);
      Zone& zone = zones_[ZoneOf(start)];
      zone.point_error = std::max(zone.point_error, std::abs(step.value) + step.point_error);
      zone.prefix_error = std::max(
          zone.prefix_error, std::max(std::abs(prefix), std::abs(at_last)) + step.prefix_error);
      prefix += step.value * static_cast<double>(width);
      magnitude += std::abs(step.value) * static_cast<double>(width);
      start += width;
    }
  }
  const auto additions = static_cast<double>(residual.steps.size() + zones_.size());
  drift_ = residual.drift + magnitude * additions * kRounding;
  if (ends == Ends::kKept) drift_ += std::abs(prefix);
}

// Combine widens errors enough for the rounding of the zones' own.
Steps HaarSummary::Expand() const {
  Steps errors{{{first_}}, drift_};
  for (const Zone& zone : zones_) {
    const int64_t zone_end = ((errors.end() >> zone_bits_) + 1) << zone_bits_;
    errors.Extend(std::min(zone_end, end_) - errors.end(), 0, zone.point_error, zone.prefix_error);
  }
  return Combine(Values(), errors);
}

std::vector<HaarCoefficient> HaarSummary::Coefficients() const {
  std::vector<HaarCoefficient> coefficients;
  for (const Term& term : terms_) {
    const uint64_t index = term.middle == 0 ? 0 : (width_ + term.middle) / WidthOf(term);
    coefficients.push_back({index, term.value});
  }
  std::ranges::sort(coefficients, {}, &HaarCoefficient::index);
  return coefficients;
}

void HaarSummary::Write(Writer& out) const {
  out.PutVarint(terms_.size());
  int64_t least = 0;
  for (const Term& term : terms_) {
    out.PutVarint(term.middle - least);
    out.Put(term.value);
    least = term.middle + 1;
  }
  for (const Zone& zone : zones_) {
    out.Put(zone.point_error);
    out.Put(zone.prefix_error);
  }
  out.Put(drift_);
}

HaarSummary HaarSummary::Read(Reader& in, int64_t first, int64_t end, size_t size) {
  HaarSummary read(first, end, size);
  read.terms_.resize(in.Expect(in.GetVarint(), 1 + sizeof(double)));
  Reader::Check(read.terms_.size() <= size + 2 * std::bit_width<uint64_t>(read.width_),
                "it has too many coefficients");
  int64_t least = 0;
  for (Term& term : read.terms_) {
    const uint64_t gap = in.GetVarint();
    Reader::Check(gap < static_cast<uint64_t>(read.width_ - least), "a coefficient has no place");
    term = {least + static_cast<int64_t>(gap), in.Get<double>()};
    Reader::Check(std::abs(term.value) <= kLargestCoefficient, "a coefficient is too large");
    least = term.middle + 1;
  }
  const auto error = [&] {
    const auto number = in.Get<double>();
    Reader::Check(number >= 0 && std::isfinite(number), "an error is no finite magnitude");
    return number;
  };
  read.zones_.resize(in.Expect(read.ZoneOf(end - 1) + 1, sizeof(Zone)));
  for (Zone& zone : read.zones_) zone = {error(), error()};
  read.drift_ = error();
  return read;
}

}  // namespace circa::synopses
