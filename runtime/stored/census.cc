#include "runtime/stored/census.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/parallel.h"
#include "base/random.h"
#include "expression/build.h"
#include "runtime/aggregate/group_index.h"
#include "runtime/scan/batch.h"

namespace circa {
namespace {

constexpr int kGradeBits = 10;
constexpr int kStratumBits = 63 - kGradeBits;

// Classes by their labels, which are the stratum and then the grade.
struct ClassList {
  GroupIndex index{0};
  std::vector<RowCount> counts;
};

class Classifier {
 public:
  Classifier(const Table& table, std::span<const int> keys, const ExpressionPtr& bias)
      : program_(table) {
    double combinations = 1;
    for (const int column : keys) {
      const Domain* domain = DomainOf(table, column);
      if (domain == nullptr) continue;
      const int node =
          domain->countable()
              ? program_.AddOrdinal(column)
              : program_.AddRealBits(program_.Add(MakeInput(column, table.fields[column].type)));
      keys_.emplace_back(node, domain->size() + 1);
      combinations *= domain->countable() ? static_cast<double>(domain->size()) + 1 : kInfinity;
    }
    hashes_ = combinations >= std::exp2(kStratumBits);
    if (bias != nullptr) bias_ = program_.AddTyped(MakeCast(bias, {TypeId::kDouble}, bias->zone));
  }

  // `marks` comes with kNoBin for the rows to leave out.
  ClassList Classify(size_t segment, Buffer<uint32_t>& marks) const {
    const Segment& stored = *program_.table().segments[segment];
    ClassList list;
    Tile tile(program_.table());
    Batch batch(program_, tile);
    Buffer<int64_t> labels(kTileRows);
    Buffer<int64_t> slots(kTileRows);
    tile.ForEach({segment, 0, stored.blocks()}, [&] {
      Checkpoint();
      Mask rows;
      rows.Fill(tile.rows());
      batch.Choose(rows, tile.rows(), true);
      const Vector* values = bias_ >= 0 ? &batch.Values(bias_) : nullptr;
      Label(batch, values, stored.is_head, std::span(labels).first(tile.rows()));
      const int64_t* found = list.index.Find(labels.data(), tile.rows(), slots.data());
      list.counts.resize(list.index.size());
      uint32_t* own = marks.data() + tile.first_row();
      for (size_t row = 0; row < tile.rows(); ++row) {
        if (own[row] == kNoBin) continue;
        own[row] = static_cast<uint32_t>(found[row]);
        RowCount& count = list.counts[found[row]];
        if (values == nullptr || values->IsNull(row)) {
          ++count.rows;
        } else {
          const double value = values->reals[row];
          count.Add({1, value, value * value, std::isnan(value) ? Bounds{} : Bounds::Point(value)});
        }
      }
    });
    return list;
  }

 private:
  void Label(Batch& batch, const Vector* values, bool is_head, std::span<int64_t> labels) const {
    const std::span words(reinterpret_cast<uint64_t*>(labels.data()), labels.size());
    std::ranges::fill(words, 0);
    for (const auto& [node, ids] : keys_) {
      const int64_t* keys = batch.Values(node).integers.data();
      if (hashes_) {
        // Strata whose hashes collide merely share their bins.
        for (size_t row = 0; row < words.size(); ++row)
          words[row] = RandomAt(words[row], keys[row]) >> (64 - kStratumBits);
      } else {
        for (size_t row = 0; row < words.size(); ++row) words[row] = words[row] * ids + keys[row];
      }
    }
    for (size_t row = 0; row < words.size(); ++row) {
      // The exponent, less its last bit.
      const uint64_t grade =
          values == nullptr ? (is_head ? 1 : 0)
          : values->IsNull(row)
              ? 0
              : std::bit_cast<uint64_t>(values->reals[row]) << 1 >> (64 - kGradeBits);
      words[row] = words[row] << kGradeBits | grade;
    }
  }

  Program program_;
  std::vector<std::pair<int, uint64_t>> keys_;  // the node, and how many ordinals it has
  bool hashes_ = false;
  int bias_ = -1;
};

Buffer<uint32_t> BlankMarks(const Table& table, size_t index, uint64_t skipped) {
  const Segment& segment = *table.segments[index];
  Buffer<uint32_t> marks(segment.rows, 0);
  if (skipped == 0 || index > (segment.is_head ? 1 : 0)) return marks;
  std::iota(marks.begin(), marks.end(), 0);
  segment.ToInputOrder(marks);
  for (uint32_t& mark : marks) mark = mark < skipped ? kNoBin : 0;
  return marks;
}

}  // namespace

std::optional<Census> TakeCensus(const Table& table, uint64_t skipped, std::span<const int> keys,
                                 const ExpressionPtr& bias) {
  // So many segments at a time, since each may have as many classes as rows.
  constexpr size_t kWave = 16;
  const Classifier classifier(table, keys, bias);
  Census census{.marks = BinMarks(table.segments.size())};
  GroupIndex index(0);
  for (size_t first = 0; first < table.segments.size(); first += kWave) {
    std::vector<ClassList> lists(std::min(kWave, table.segments.size() - first));
    ParallelFor(lists.size(), [&](size_t i) {
      census.marks[first + i] = BlankMarks(table, first + i, skipped);
      lists[i] = classifier.Classify(first + i, census.marks[first + i]);
    });
    std::vector<std::vector<uint32_t>> places(lists.size());
    for (size_t i = 0; i < lists.size(); ++i) {
      Checkpoint();
      places[i].resize(lists[i].counts.size());
      for (size_t slot = 0; slot < places[i].size(); ++slot) {
        if (lists[i].counts[slot].rows == 0) continue;
        const auto label = static_cast<int64_t>(lists[i].index.PackedKey(slot));
        int64_t scratch = 0;
        places[i][slot] = static_cast<uint32_t>(*index.Find(&label, 1, &scratch));
        if (places[i][slot] == census.classes.size()) {
          census.classes.push_back({static_cast<uint64_t>(label) >> kGradeBits,
                                    static_cast<int>(label % (1 << kGradeBits))});
        }
        census.classes[places[i][slot]].count.Add(lists[i].counts[slot]);
      }
      if (census.classes.size() > Census::kMostClasses) return std::nullopt;
    }
    ParallelFor(lists.size(), [&](size_t i) {
      for (uint32_t& mark : census.marks[first + i]) mark = mark == kNoBin ? mark : places[i][mark];
    });
  }
  return census;
}

}  // namespace circa
