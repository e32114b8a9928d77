#include "runtime/deletion.h"

#include <memory>

#include "base/interrupt.h"
#include "runtime/scan/batch.h"
#include "runtime/scan/predicate.h"

namespace circa {
namespace {

class Condition {
 public:
  explicit Condition(BoundQuery query)
      : query_(std::move(query)),
        program_(*query_.relations[0].table),
        filter_(query_.filter, program_) {}

  std::vector<uint32_t> Matches(size_t segment) const {
    const Segment& stored = *program_.table().segments[segment];
    std::vector<uint32_t> positions;
    if (filter_.VerdictOn(segment) == Verdict::kNone) return positions;
    Tile tile(program_.table());
    Batch batch(program_, tile);
    tile.ForEach({segment, 0, stored.blocks()}, [&] {
      Checkpoint();
      Mask rows;
      rows.Fill(tile.rows());
      const size_t count = filter_.Apply(tile, batch, rows, tile.rows());
      ForChosenRows({&rows, count}, [&](size_t row) {
        positions.push_back(static_cast<uint32_t>(tile.first_row() + row));
      });
    });
    return positions;
  }

 private:
  BoundQuery query_;
  Program program_;
  Predicate filter_;
};

}  // namespace

RowRemover RemoverFor(const ParsedStatement& deletion, std::span<const Value> parameters,
                      const TimeZone& zone, uint64_t& count) {
  return [&deletion, parameters, &zone,
          &count](const std::shared_ptr<const Table>& table) -> RowPicker {
    const auto condition = std::make_shared<const Condition>(
        Bind(deletion, [&](std::string_view /*name*/) { return table; }, parameters, zone));
    return [condition, &count](size_t segment) {
      std::vector<uint32_t> positions = condition->Matches(segment);
      count += positions.size();
      return positions;
    };
  };
}

}  // namespace circa
