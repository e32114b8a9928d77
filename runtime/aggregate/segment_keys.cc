#include "runtime/aggregate/segment_keys.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace circa {
namespace {

constexpr double kMostChoices = 64;
constexpr size_t kMostRangesPerChoice = 4;
// Longer lists are replaced by one range around them.
constexpr size_t kLongestList = 4096;

OrdinalSet OrdinalsIn(const GroupKey& key, const Table& table, size_t segment) {
  const Segment& stored = *table.segments[segment];
  const ColumnChunk& chunk = stored.columns[key.column];
  const Domain& domain = *key.domain;
  OrdinalSet ordinals;
  const std::vector<uint32_t>& listed = domain.MapOf(segment).table;
  if (!listed.empty() && listed.size() <= kLongestList) {
    for (const uint32_t ordinal : listed) ordinals.Add(ordinal, ordinal);
  } else if (chunk.null_count < stored.rows) {
    ordinals.Add(domain.Ordinal(segment, 0),
                 domain.Ordinal(segment, static_cast<uint64_t>(chunk.max_code)));
  }
  if (chunk.null_count > 0) ordinals.Add(domain.size(), domain.size());
  return ordinals;
}

using OrdinalsById = std::map<uint64_t, OrdinalSet>;

// Splits the ordinals by a listed key's id. False if they span too many steps.
bool SplitBySteps(const GroupKey& key, const OrdinalSet& ordinals, OrdinalsById& split) {
  constexpr size_t kMostSteps = 512;
  size_t visited = 0;
  for (auto [first, last] : ordinals.ranges()) {
    size_t step = std::ranges::upper_bound(key.starts, first) - key.starts.begin() - 1;
    for (; step < key.starts.size() && key.starts[step] <= last; ++step) {
      if (++visited > kMostSteps) return false;
      const uint64_t end = step + 1 < key.starts.size() ? key.starts[step + 1] - 1 : last;
      split[key.step_ids[step]].Add(std::max(first, key.starts[step]), std::min(last, end));
    }
  }
  return true;
}

OrdinalSet OffsetsIn(const GroupKey& key, const Program& program, size_t segment) {
  const ValueRange range = RangeOf(*key.expression, program.zones().OfSegment(segment));
  const auto top = static_cast<uint64_t>(key.ids - 1);
  const Int128 last_value = Int128{top} - (key.nullable ? 1 : 0);
  OrdinalSet ids;
  if (!range.bounds.empty()) {
    const Type type = key.expression->type;
    const IntegerRange stored = StoredRange(range.bounds, IsReal(type) ? kLaneType : type);
    const auto id_of = [&](Int128 value) {
      const Int128 lo = key.offset;
      return static_cast<uint64_t>(std::clamp(value, lo, lo + last_value) - lo);
    };
    ids.Add(id_of(stored.lo), id_of(stored.hi));
  }
  if (key.nullable && range.may_be_null) ids.Add(top, top);
  return ids;
}

// The ids of one key in the segment. Where it can, it also says which ordinals have each of them.
OrdinalSet IdsIn(const GroupKey& key, const Predicate& filter, const Program& program,
                 size_t segment, OrdinalsById& split) {
  if (key.coding == KeyCoding::kOffset) return OffsetsIn(key, program, segment);
  OrdinalSet all(0, static_cast<uint64_t>(key.ids - 1));
  if (key.coding == KeyCoding::kRealBits || key.domain == nullptr) return all;
  OrdinalSet ordinals = OrdinalsIn(key, program.table(), segment);
  if (const OrdinalSet* passing = filter.OrdinalsOf(key.column)) {
    ordinals = Intersect(ordinals, *passing);
  }
  if (key.coding == KeyCoding::kOrdinal) {
    if (ordinals.Count() > kMostChoices) return ordinals;
    for (const auto [first, last] : ordinals.ranges()) {
      for (uint64_t id = first; id <= last; ++id) split[id].Add(id, id);
    }
    return ordinals;
  }
  if (!SplitBySteps(key, ordinals, split)) {
    split.clear();
    return all;
  }
  OrdinalSet ids;
  for (const auto& [id, part] : split) ids.Add(id, id);
  return ids;
}

// Whether the column's codes stand for the same values in both segments.
bool AreCodedAlike(const Table& table, int column, size_t a, size_t b) {
  const auto shape = [&](size_t index) {
    const Segment& segment = *table.segments[index];
    const ColumnChunk& chunk = segment.columns[column];
    return std::tuple(chunk.encoding, chunk.digits, chunk.base, chunk.step, chunk.max_code,
                      chunk.null_count > 0, chunk.null_count == segment.rows);
  };
  if (shape(a) != shape(b)) return false;
  if (!IsText(table.fields[column].type)) return true;
  const Domain* domain = DomainOf(table, column);
  if (domain == nullptr) return false;
  const Domain::CodeMap& first = domain->MapOf(a);
  const Domain::CodeMap& second = domain->MapOf(b);
  return first.offset == second.offset && first.stride == second.stride &&
         first.table == second.table;
}

}  // namespace

KeysBySegment::KeysBySegment(const Grouping& grouping, const Predicate& filter,
                             const Program& program) {
  // Bodies and heads alternate, and either may be like the last of its kind.
  constexpr size_t kMostTried = 4;
  std::vector<ExpressionPtr> expressions;
  for (const GroupKey& key : grouping.keys) expressions.push_back(key.expression);
  const std::vector<int> columns =
      grouping.is_packed ? InputsOfAll(expressions) : std::vector<int>();
  for (size_t segment = 0; segment < program.table().segments.size(); ++segment) {
    size_t place = distinct_.size();
    for (size_t back = 1; back <= std::min(segment, kMostTried) && place == distinct_.size();
         ++back) {
      const auto is_alike = [&](int column) {
        return AreCodedAlike(program.table(), column, segment, segment - back);
      };
      if (std::ranges::all_of(columns, is_alike)) place = places_[segment - back];
    }
    if (place == distinct_.size()) distinct_.emplace_back(grouping, filter, program, segment);
    places_.push_back(place);
  }
}

SegmentKeys::SegmentKeys(const Grouping& grouping, const Predicate& filter, const Program& program,
                         size_t segment) {
  if (!grouping.is_packed) {
    candidates = kInfinity;
    return;
  }
  has_choices = true;
  for (const GroupKey& key : grouping.keys) {
    OrdinalsById split;
    const OrdinalSet& key_ids = ids.emplace_back(IdsIn(key, filter, program, segment, split));
    candidates *= key_ids.Count();
    has_choices = has_choices && candidates <= kMostChoices;
    if (!has_choices) continue;
    std::vector<Choice>& key_choices = choices.emplace_back();
    if (key_ids.Count() == 1) {
      key_choices.push_back({key_ids.ranges()[0].first * key.stride});
      continue;
    }
    has_choices = !split.empty();
    for (const auto& [id, ordinals] : split) {
      CodeSet codes = CodesOf(ordinals, program.table(), key.column, *key.domain, segment);
      has_choices = has_choices && codes.codes.ranges().size() <= kMostRangesPerChoice;
      key_choices.push_back({id * key.stride, std::move(codes)});
    }
  }
  if (!has_choices) choices.clear();
}

bool SegmentKeys::MayHold(const Grouping& grouping, uint64_t packed) const {
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!ids[i].Contains(grouping.keys[i].IdIn(packed))) return false;
  }
  return true;
}

}  // namespace circa
