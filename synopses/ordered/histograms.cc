#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <variant>

#include "circa/distributions.h"
#include "circa/error.h"
#include "synopses/ordered/bucket_cuts.h"
#include "synopses/ordered/cell_grid.h"
#include "synopses/ordered/digest.h"
#include "synopses/ordered/prepared.h"
#include "synopses/rows.h"

namespace circa::synopses {
namespace {

constexpr size_t kMostEquiDepthBuckets = 4096;
constexpr size_t kMostVOptimalBuckets = 256;

using Counter = std::variant<CellGrid, Digest>;

struct SortedBins {
  explicit SortedBins(const Counter& counter)
      : bins(std::visit([](const auto& held) { return held.Bins(); }, counter)) {}

  std::vector<Bin> bins;
};

// What histograms in one column and in several have in common.
struct HistogramState {
  Counter counter;
  Prepared<SortedBins> view;

  const std::vector<Axis>& axes() const {
    return *std::visit([](const auto& held) { return &held.axes(); }, counter);
  }
  std::span<const KeyType> types() const {
    return std::visit([](const auto& held) { return held.types(); }, counter);
  }
  size_t bytes() const {
    return sizeof(*this) + std::visit([](const auto& held) { return held.bytes(); }, counter);
  }
  Cells cells() const { return {types(), view.Get(counter).bins}; }

  void Add(const Rows& rows) {
    std::visit([&](auto& held) { held.Add(rows.columns); }, counter);
  }

  void Merge(const HistogramState& other) {
    if (axes() != other.axes()) {
      throw Error("cannot merge histograms whose buckets or edges differ. Make both the same way");
    }
    std::visit([&]<typename Held>(Held& held) { held.Merge(std::get<Held>(other.counter)); },
               counter);
  }

  void Restore(std::vector<KeyType> restored, std::vector<Bin> bins) {
    std::visit([&](auto& held) { held.Restore(std::move(restored), std::move(bins)); }, counter);
  }

  void Write(Writer& out) const {
    for (const Axis& axis : axes()) WriteAxis(out, axis);
    for (const KeyType type : types()) type.Write(out);
    cells().Write(out);
  }

  // What follows the axes.
  void Read(Reader& in) {
    std::vector<KeyType> read(axes().size());
    for (KeyType& type : read) type = KeyType::Read(in);
    Restore(read, Cells::Read(in, read));
  }
};

std::vector<Bin> JoinIntoBuckets(const HistogramState& state, Kind kind) {
  const std::span<const Bin> bins = state.cells().bins;
  const KeyType type = state.types()[0];
  std::vector<Bin> finite;
  std::vector<Bin> buckets;
  for (const Bin& bin : bins) (type.IsFinite(bin.keys.min) ? finite : buckets).push_back(bin);
  const size_t wanted = state.axes()[0].buckets;
  if (kind == Kind::kEquiWidth || finite.size() <= wanted) return {bins.begin(), bins.end()};
  size_t next = 0;
  for (const size_t end : kind == Kind::kEquiDepth ? EquiDepthCuts(finite, wanted)
                                                   : VOptimalCuts(finite, wanted, type)) {
    for (buckets.emplace_back(); next < end; ++next) {
      buckets.back().Add({finite[next].keys, finite[next].count, finite[next].Sum(type)});
    }
  }
  std::ranges::stable_sort(buckets, {}, [](const Bin& bin) { return bin.keys.min; });
  return buckets;
}

}  // namespace

Histogram::Histogram(Kind kind, Axis axis) : kind_(kind) {
  if (kind == Kind::kEquiWidth) {
    state_ = HistogramState{CellGrid({std::move(axis)})};
    return;
  }
  if (kind != Kind::kEquiDepth && kind != Kind::kVOptimal) {
    Refuse("make", "it is no histogram of one column. Choose equi_width, equi_depth or v_optimal");
  }
  if (!axis.edges.empty()) Refuse("make", "it finds its own edges. Leave them out");
  const size_t most = kind == Kind::kEquiDepth ? kMostEquiDepthBuckets : kMostVOptimalBuckets;
  if (axis.buckets < 1 || axis.buckets > most) {
    Refuse("make",
           fmt::format("it cannot have {} buckets. Choose from 1 to {}", axis.buckets, most));
  }
  state_ = HistogramState{Digest(axis.buckets)};
}

const Axis& Histogram::axis() const { return Inspect<HistogramState>(state_).axes()[0]; }
Type Histogram::type() const { return Inspect<HistogramState>(state_).types()[0].type(); }
size_t Histogram::bytes() const { return Inspect<HistogramState>(state_).bytes(); }

Estimate Histogram::Count(const ValueRange& range) const {
  return Inspect<HistogramState>(state_).cells().Count({&range, 1});
}

Estimate Histogram::Sum(const ValueRange& range) const {
  return Inspect<HistogramState>(state_).cells().Sum(0, {&range, 1});
}

std::vector<Bucket> Histogram::Buckets() const {
  const auto& state = Inspect<HistogramState>(state_);
  const KeyType keys = state.types()[0];
  std::vector<Bucket> buckets;
  for (const Bin& bin : JoinIntoBuckets(state, kind_)) {
    buckets.push_back({keys.ValueOf(bin.keys.min), keys.ValueOf(bin.keys.max), bin.count,
                       keys.is_summable() ? bin.Sum(keys) / UnitsPerOne(type()) : 0});
  }
  return buckets;
}

void Histogram::Compact() {
  if (kind_ == Kind::kEquiWidth) return;
  std::vector<Bin> buckets = JoinIntoBuckets(Inspect<HistogramState>(state_), kind_);
  Change<HistogramState>(state_).Restore({KeyType(type())}, std::move(buckets));
}

void Histogram::Add(const Rows& rows) { Change<HistogramState>(state_).Add(rows); }

void Histogram::Absorb(const Synopsis& other) {
  Change<HistogramState>(state_).Merge(
      Inspect<HistogramState>(static_cast<const Histogram&>(other).state_));
}

void Histogram::Write(Writer& out) const { Inspect<HistogramState>(state_).Write(out); }

Histogram Histogram::Read(Reader& in) {
  Histogram read(in.kind(), ReadAxis(in));
  Change<HistogramState>(read.state_).Read(in);
  return read;
}

GridHistogram::GridHistogram(std::vector<Axis> axes)
    : state_(HistogramState{CellGrid(std::move(axes))}) {}

const std::vector<Axis>& GridHistogram::axes() const {
  return Inspect<HistogramState>(state_).axes();
}

size_t GridHistogram::bytes() const { return Inspect<HistogramState>(state_).bytes(); }

Type GridHistogram::type(size_t column) const {
  if (column >= axes().size()) {
    Refuse("read",
           fmt::format("it has no column {}. Choose from 0 to {}", column, axes().size() - 1));
  }
  return Inspect<HistogramState>(state_).types()[column].type();
}

Estimate GridHistogram::Count(std::span<const ValueRange> box) const {
  return Inspect<HistogramState>(state_).cells().Count(box);
}

Estimate GridHistogram::Sum(size_t column, std::span<const ValueRange> box) const {
  type(column);  // refuses a column that it does not have
  return Inspect<HistogramState>(state_).cells().Sum(column, box);
}

void GridHistogram::Add(const Rows& rows) { Change<HistogramState>(state_).Add(rows); }

void GridHistogram::Absorb(const Synopsis& other) {
  Change<HistogramState>(state_).Merge(
      Inspect<HistogramState>(static_cast<const GridHistogram&>(other).state_));
}

void GridHistogram::Write(Writer& out) const {
  out.PutVarint(axes().size());
  Inspect<HistogramState>(state_).Write(out);
}

GridHistogram GridHistogram::Read(Reader& in) {
  std::vector<Axis> axes(in.Expect(in.GetVarint(), 5));
  for (Axis& axis : axes) axis = ReadAxis(in);
  GridHistogram read(std::move(axes));
  Change<HistogramState>(read.state_).Read(in);
  return read;
}

}  // namespace circa::synopses
