#include "runtime/join/link.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/coroutine.h"
#include "base/lazy.h"
#include "base/paced.h"
#include "storage/table_slice.h"

namespace circa {
namespace {

class KeyLink : public SegmentLink {
 public:
  KeyLink(const Table& table, size_t segment, std::vector<ExpressionPtr> probes,
          std::shared_ptr<const KeyIndex> index, PartnerTest test)
      : table_(SliceOf(table, segment, segment + 1)),
        probes_(std::move(probes)),
        index_(std::move(index)),
        test_(std::move(test)) {
    reach.rows = table.segments[segment]->rows;
    Zones zones(*table_);
    std::vector<std::optional<IntegerRange>> ranges;
    bool may_be_null = false;
    for (const ExpressionPtr& probe : probes_) {
      zones.Include(*probe);
      const ValueRange range = RangeOf(*probe, zones.OfTable());
      if (range.bounds.empty()) return;
      may_be_null = may_be_null || range.may_be_null;
      const bool is_integer = PhysicalOf(probe->type) == Physical::kInt64;
      ranges.push_back(is_integer ? std::optional(StoredRange(range.bounds, probe->type))
                                  : std::nullopt);
    }
    const auto [entries, has_gaps] = index_->keys().ReachOf(ranges);
    reach.may_miss = has_gaps || may_be_null || test_.condition != nullptr;
    if (entries)
      reach.places = {index_->FirstPlace(entries->first),
                      index_->FirstPlace(entries->last + 1) - 1};
  }

 private:
  void Find(size_t first_block, size_t blocks, uint32_t* places) const override {
    const Unpaused unpaused;
    const Prober& prober = prober_.Get(table_, probes_, *index_, test_);
    Tile tile(*table_);
    tile.Open({0, first_block, blocks}, {});
    prober.FindPlaces(tile, places);
  }

  // Of this segment alone, so that it keeps no snapshot alive.
  std::shared_ptr<const Table> table_;
  std::vector<ExpressionPtr> probes_;
  std::shared_ptr<const KeyIndex> index_;
  PartnerTest test_;
  Lazy<Prober> prober_;
};

}  // namespace

// The columns of one table are mostly filled one after another, so the last few answers are kept.
const uint32_t* SegmentLink::Follow(size_t first_block, size_t blocks) const {
  struct Followed {
    std::array<uint64_t, 3> piece{};
    std::array<uint32_t, kTileRows> places;
  };
  static thread_local std::vector<Followed> recent(4);
  static thread_local size_t next = 0;
  const std::array<uint64_t, 3> piece = {serial_, first_block, blocks};
  auto found = std::ranges::find(recent, piece, &Followed::piece);
  if (found != recent.end()) return found->places.data();
  // Finding them may follow other links.
  std::array<uint32_t, kTileRows> places;
  Find(first_block, blocks, places.data());
  Followed& oldest = recent[next++ % recent.size()];
  oldest.piece = piece;
  std::copy_n(places.begin(), blocks * kBlockRows, oldest.places.begin());
  return oldest.places.data();
}

Link Link::ByKeys(WideTable& from, const std::vector<ExpressionPtr>& probes,
                  std::shared_ptr<const KeyIndex> index, DerivedCache& cache,
                  const PartnerTest& test) {
  Link link{std::move(index), {}, {"link"}};
  bool reads_attached = false;
  std::vector<ExpressionPtr> read = probes;
  read.insert(read.end(), test.operands.begin(), test.operands.end());
  if (test.worth_testing != nullptr) read.push_back(test.worth_testing);
  for (const ExpressionPtr& expression : read) {
    link.lineage += from.LineageOf(*expression);
    reads_attached = reads_attached || from.ReadsAttached(*expression);
  }
  if (test.condition != nullptr) {
    link.lineage +=
        Lineage::Of(*test.condition, [](int input) { return Lineage{std::to_string(input)}; });
    link.lineage.is_lasting = false;
  }
  link.lineage += link.index->lineage();
  const std::shared_ptr<const Table> table = reads_attached ? from.Snapshot() : from.base();
  for (size_t i = 0; i < table->segments.size(); ++i) {
    Lineage lineage = link.lineage + Lineage::Of(*from.base(), i);
    // It would keep every column that is attached so far.
    lineage.is_lasting = lineage.is_lasting && !reads_attached;
    link.segments.push_back(cache.Get<SegmentLink>(
        lineage, [&] { return std::make_shared<KeyLink>(*table, i, probes, link.index, test); }));
  }
  return link;
}

Prober::Prober(const std::shared_ptr<const Table>& table, const std::vector<ExpressionPtr>& probes,
               const KeyIndex& index, PartnerTest test)
    : table_(table),
      index_(index),
      reader_(*table, probes),
      test_(std::move(test)),
      worth_testing_(test_.worth_testing, reader_.program) {
  for (const ExpressionPtr& operand : test_.operands)
    operand_nodes_.push_back(reader_.program.AddTyped(operand));
  if (probes.size() != 1 || probes[0]->op != Op::kInput || !IsText(probes[0]->type)) return;
  const Domain* domain = DomainOf(*table, probes[0]->index);
  if (domain == nullptr) return;
  ordinal_node_ = reader_.program.AddOrdinal(probes[0]->index);
  entry_of_ordinal_.resize(domain->size() + 1);
  std::vector<uint64_t> ordinals;
  PacedRuns(entry_of_ordinal_.size(), [&](size_t begin, size_t end) {
    static_assert(kPace <= kTileRows);
    ordinals.resize(end - begin);
    std::iota(ordinals.begin(), ordinals.end(), begin);
    const Vector texts = domain->Values(ordinals);
    index.keys().Find(std::array{&texts}, texts.size, &entry_of_ordinal_[begin]);
  });
}

void Prober::Find(Batch& batch, uint32_t* entries) const {
  if (ordinal_node_ < 0) return index_.keys().Find(reader_.Read(batch), batch.size(), entries);
  const int64_t* ordinals = batch.Values(ordinal_node_).integers.data();
  for (size_t row = 0; row < batch.size(); ++row) entries[row] = entry_of_ordinal_[ordinals[row]];
}

void Prober::FindPlaces(Tile& tile, uint32_t* places) const {
  Batch batch(program(), tile);
  Mask rows;
  rows.Fill(tile.rows());
  const size_t count = worth_testing_.Apply(tile, batch, rows, tile.rows());
  const bool skips = count < tile.rows();
  if (skips) std::fill_n(places, tile.rows(), index_.places());
  if (count == 0) return;
  std::array<uint32_t, kTileRows> of_chosen;
  uint32_t* found = skips ? of_chosen.data() : places;
  batch.Choose(rows, count, true);
  Find(batch, found);
  if (test_.condition != nullptr) {
    std::vector<const Vector*> operands;
    for (const int node : operand_nodes_) operands.push_back(&batch.Values(node));
    test_.FindFirst(index_, operands, {found, count});
  } else if (!index_.is_unique()) {
    for (size_t row = 0; row < count; ++row) found[row] = index_.FirstPlace(found[row]);
  }
  if (skips) ForChosenRows({&rows, count}, [&](size_t row) { places[row] = *found++; });
}

}  // namespace circa
