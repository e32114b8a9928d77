#include "runtime/scan/zones.h"

namespace circa {

Zones::Zones(const Table& table)
    : table_(table),
      included_(table.fields.size()),
      ranges_((table.segments.size() + 1) * table.fields.size()) {}

void Zones::Include(const Expression& expression) {
  for (const int column : InputsOf(expression)) {
    if (included_[column]) continue;
    included_[column] = true;
    ValueRange whole{Bounds::Empty(), false};
    size_t place = column;
    for (const auto& segment : table_.segments) {
      const ColumnChunk& chunk = segment->columns[column];
      ValueRange& range = ranges_[place];
      range.may_be_null = chunk.null_count > 0;
      if (chunk.null_count == segment->rows) {
        range.bounds = Bounds::Empty();
      } else if (!chunk.min.is_null()) {
        range.bounds = Hull(RangeOfValue(chunk.min).bounds, RangeOfValue(chunk.max).bounds);
      }
      whole = {Hull(whole.bounds, range.bounds), whole.may_be_null || range.may_be_null};
      place += included_.size();
    }
    ranges_[place] = whole;
  }
}

}  // namespace circa
