#include "runtime/scan/predicate.h"

#include <algorithm>

#include "kernels/find_text.h"
#include "runtime/scan/tabulate.h"
#include "runtime/summary/selectivity.h"

namespace circa {
namespace {

// Beyond this many plane comparisons, decoding the rows and looking them up is quicker.
constexpr size_t kMostComparisons = 320;

bool SuitsPlanes(const CodeSet& set, const ColumnChunk& chunk) {
  return set.codes.ranges().size() * std::min(chunk.codes.width, 24) <= kMostComparisons;
}

struct Needle {
  std::string text;
  bool suffices = false;
};

// Text that a column must contain for the condition to be true.
Needle NeedleOf(const Expression& condition) {
  const auto& children = condition.children;
  if (children.size() != 2 || children[0]->op != Op::kInput || !IsText(children[0]->type) ||
      children[1]->op != Op::kConstant || children[1]->value.is_null() ||
      !IsText(children[1]->type)) {
    return {};
  }
  const std::string& text = children[1]->value.text();
  if (condition.op == Op::kEqual) return {text};
  const std::string_view name = condition.op == Op::kCall ? FunctionName(condition) : "";
  if (name == "contains") return {text, true};
  // The start of each row is quicker compared than searched for.
  if (name != "like" || (text.ends_with('%') && text.find_first_of("%_") == text.size() - 1))
    return {};
  std::string longest;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("%_", start), text.size());
    if (end - start > longest.size()) longest = text.substr(start, end - start);
    start = end + 1;
  }
  return {longest, text == "%" + longest + "%"};
}

// By the table's synopses: the share of the rows that have these values, in the segments whose
// verdict leaves it open.
std::optional<double> KnownShare(const Table& table, std::span<const ColumnValues> columns,
                                 std::span<const Verdict> verdicts) {
  std::optional<double> rows = ExpectedRows(table, columns);
  if (!rows) return std::nullopt;
  double open = 0;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i] == Verdict::kAll) *rows -= table.segments[i]->rows;
    if (verdicts[i] == Verdict::kSome) open += table.segments[i]->rows;
  }
  return std::clamp(*rows, 1.0, open) / open;
}

}  // namespace

Predicate::Predicate(const ExpressionPtr& condition, Program& program) {
  if (condition != nullptr) Adopt(Compile(condition, true, program));
  Bind(program);
}

Predicate Predicate::Compile(const ExpressionPtr& condition, bool wanted, Program& program) {
  Predicate predicate;
  predicate.condition_ = condition;
  predicate.wanted_ = wanted;
  if (const auto column = SoleColumn(*condition, program.table())) {
    if (auto ordinals = OrdinalsWhere(*condition, wanted, program.table(), *column)) {
      predicate.kind_ = Kind::kCodes;
      predicate.wanted_ = true;
      predicate.column_ = *column;
      predicate.ordinals_ = std::move(*ordinals);
      return predicate;
    }
  }
  const Op op = condition->op;
  if (op == Op::kNot) return Compile(condition->children[0], !wanted, program);
  if (op != Op::kAnd && op != Op::kOr) {
    predicate.kind_ = Kind::kComputed;
    return predicate;
  }
  predicate.kind_ = (op == Op::kAnd) == wanted ? Kind::kEvery : Kind::kAny;
  for (const ExpressionPtr& child : condition->children) {
    predicate.Adopt(Compile(child, wanted, program));
  }
  return predicate;
}

// Flattens nested lists, and joins the parts on one column, so that its planes are read once.
void Predicate::Adopt(Predicate child) {
  if (child.kind_ == kind_) {
    for (Predicate& part : child.children_) Adopt(std::move(part));
    return;
  }
  const auto twin = std::ranges::find_if(children_, [&](const Predicate& other) {
    return child.kind_ == Kind::kCodes && other.kind_ == Kind::kCodes &&
           other.column_ == child.column_;
  });
  if (twin == children_.end()) {
    children_.push_back(std::move(child));
    return;
  }
  const bool every = kind_ == Kind::kEvery;
  twin->ordinals_ =
      every ? Intersect(twin->ordinals_, child.ordinals_) : Unite(twin->ordinals_, child.ordinals_);
}

void Predicate::Bind(Program& program) {
  if (kind_ == Kind::kCodes) return BindCodes(program);
  if (kind_ == Kind::kComputed) return BindComputed(program);
  const bool every = kind_ == Kind::kEvery;
  verdicts_.assign(program.table().segments.size(), every ? Verdict::kAll : Verdict::kNone);
  // The others keep their order, since an earlier one may guard a later one from an error.
  std::ranges::stable_partition(children_,
                                [](const Predicate& child) { return child.kind_ == Kind::kCodes; });
  for (Predicate& child : children_) {
    child.Bind(program);
    std::ranges::transform(
        verdicts_, child.verdicts_, verdicts_.begin(),
        [&](Verdict a, Verdict b) { return every ? std::min(a, b) : std::max(a, b); });
  }
}

void Predicate::BindCodes(Program& program) {
  const Table& table = program.table();
  const Domain& domain = *DomainOf(table, column_);
  for (size_t i = 0; i < table.segments.size(); ++i) {
    const Segment& segment = *table.segments[i];
    const ColumnChunk& chunk = segment.columns[column_];
    const CodeSet& set = codes_.emplace_back(CodesOf(ordinals_, table, column_, domain, i));
    const auto& ranges = set.codes.ranges();
    const bool all_values =
        chunk.null_count == segment.rows ||
        (!ranges.empty() && ranges[0].first == 0 && ranges[0].last == chunk.max_code);
    const bool all = all_values && (set.nulls || chunk.null_count == 0);
    verdicts_.push_back(all ? Verdict::kAll : set.empty() ? Verdict::kNone : Verdict::kSome);
    if (node_ < 0 && domain.countable() && !SuitsPlanes(set, chunk)) {
      node_ = program.AddLookup(column_, MembershipOf(ordinals_));
    }
  }
}

void Predicate::BindComputed(Program& program) {
  node_ = program.Add(condition_);
  may_fail_ = program[node_].may_fail;
  if (Needle needle = NeedleOf(*condition_); !needle.text.empty()) {
    column_ = condition_->children[0]->index;
    needle_ = std::move(needle.text);
    needle_suffices_ = needle.suffices;
  }
  for (size_t i = 0; i < program.table().segments.size(); ++i) {
    const ValueRange range = RangeOf(*condition_, program.zones().OfSegment(i));
    const double wanted = wanted_ ? 1 : 0;
    const bool all = range.bounds == Bounds::Point(wanted) && !range.may_be_null;
    const bool some = range.bounds.Contains(wanted);
    verdicts_.push_back(all ? Verdict::kAll : some ? Verdict::kSome : Verdict::kNone);
  }
}

bool Predicate::IsOnPlanes() const {
  return node_ < 0 && std::ranges::all_of(children_, &Predicate::IsOnPlanes);
}

const OrdinalSet* Predicate::OrdinalsOf(int column) const {
  for (const Predicate& child : children_) {
    if (child.kind_ == Kind::kCodes && child.column_ == column) return &child.ordinals_;
  }
  return nullptr;
}

void Predicate::ListColumns(std::vector<int>& compared, std::vector<int>& decoded) const {
  for (const Predicate& child : children_) child.ListColumns(compared, decoded);
  if (kind_ == Kind::kCodes) (node_ < 0 ? compared : decoded).push_back(column_);
  if (kind_ == Kind::kComputed)
    std::ranges::copy(InputsOf(*condition_), std::back_inserter(decoded));
}

double Predicate::Guess(const Table& table, size_t segment, double reached,
                        std::vector<Test>& tests) const {
  if (verdicts_[segment] != Verdict::kSome) return verdicts_[segment] == Verdict::kAll ? 1 : 0;
  if (kind_ == Kind::kEvery || kind_ == Kind::kAny) {
    double open = 1;
    std::vector<ColumnValues> columns;  // those on the planes come first
    for (const Predicate& child : children_) {
      const double share = child.Guess(table, segment, reached * open, tests);
      open *= kind_ == Kind::kEvery ? share : 1 - share;
      if (kind_ != Kind::kEvery || child.kind_ != Kind::kCodes) continue;
      columns.push_back({child.column_, &child.ordinals_});
      if (columns.size() > 1) open = KnownShare(table, columns, verdicts_).value_or(open);
    }
    return kind_ == Kind::kEvery ? open : 1 - open;
  }
  const Segment& stored = *table.segments[segment];
  if (kind_ == Kind::kComputed) {
    const bool searches = !needle_.empty() && stored.columns[column_].encoding == Encoding::kText;
    tests.push_back({reached, column_, 0, searches && needle_suffices_ ? -1 : node_, searches});
    const double share = condition_->op == Op::kEqual || !needle_.empty() ? 0.1 : 0.4;
    return wanted_ ? share : 1 - share;
  }
  const ColumnChunk& chunk = stored.columns[column_];
  const CodeSet& set = codes_[segment];
  const bool on_planes = node_ < 0 || SuitsPlanes(set, chunk);
  tests.push_back(
      {reached, column_, on_planes ? set.codes.ranges().size() : 0, on_planes ? -1 : node_});
  if (const auto share = KnownShare(table, {{{column_, &ordinals_}}}, verdicts_)) return *share;
  const double nulls = static_cast<double>(chunk.null_count) / stored.rows;
  return (set.nulls ? nulls : 0) +
         (1 - nulls) * set.codes.Count() / (static_cast<double>(chunk.max_code) + 1);
}

size_t Predicate::Apply(Tile& tile, Batch& batch, Mask& rows, size_t count,
                        Certainty certainty) const {
  const Verdict verdict = verdicts_[tile.segment()];
  if (verdict == Verdict::kAll || count == 0) return count;
  if (verdict == Verdict::kNone) {
    rows.Clear(tile.blocks());
    return 0;
  }
  if (kind_ == Kind::kAny) return ApplyAny(tile, batch, rows, count, certainty);
  if (kind_ == Kind::kEvery) {
    for (const Predicate& child : children_)
      count = child.Apply(tile, batch, rows, count, certainty);
    return count;
  }
  if (kind_ == Kind::kCodes &&
      (node_ < 0 || SuitsPlanes(codes_[tile.segment()], tile.stored(column_)))) {
    Mask passed;
    tile.Select(column_, codes_[tile.segment()], rows, passed, certainty);
    return CombineMasks(MaskOp::kAnd, rows, passed, tile.blocks(), rows);
  }
  // A search reads every row.
  if (!needle_.empty() && tile.chunk(column_).encoding == Encoding::kText &&
      count * 64 > tile.rows()) {
    return ApplySearch(tile, batch, rows);
  }
  return ApplyComputed(tile, batch, rows, count, wanted_);
}

size_t Predicate::ApplyAny(Tile& tile, Batch& batch, Mask& rows, size_t count,
                           Certainty certainty) const {
  Mask open = rows;
  for (const Predicate& child : children_) {
    Mask passed = open;
    child.Apply(tile, batch, passed, count, certainty);
    count = CombineMasks(MaskOp::kAndNot, open, passed, tile.blocks(), open);
  }
  return CombineMasks(MaskOp::kAndNot, rows, open, tile.blocks(), rows);
}

size_t Predicate::ApplyComputed(Tile& tile, Batch& batch, Mask& rows, size_t count,
                                bool wanted) const {
  batch.Choose(rows, count, may_fail_);
  const Vector& flags = batch.Values(node_);
  Mask failed;
  Mask scratch;
  MaskFromFlags(flags.integers.data(), batch.size(), failed);
  if (wanted) {
    for (size_t i = 0; i < batch.blocks() * kBlockWords; ++i) failed.words[i] = ~failed.words[i];
  }
  if (!flags.valid.empty()) {
    MaskFromFlags(flags.valid.data(), batch.size(), scratch);
    for (size_t i = 0; i < batch.blocks() * kBlockWords; ++i) failed.words[i] |= ~scratch.words[i];
  }
  return CombineMasks(MaskOp::kAndNot, rows, batch.ToTile(failed, scratch), tile.blocks(), rows);
}

size_t Predicate::ApplySearch(Tile& tile, Batch& batch, Mask& rows) const {
  const size_t blocks = tile.blocks();
  const auto [bytes, offsets] = tile.TextsOf(column_);
  Mask found;
  FindText(bytes, offsets, tile.rows(), needle_, found);
  const size_t count = CombineMasks(MaskOp::kAnd, found, rows, blocks, found);
  if (count > 0 && !needle_suffices_) ApplyComputed(tile, batch, found, count, true);
  if (tile.chunk(column_).null_count > 0) {
    CombineMasks(MaskOp::kAnd, rows, tile.ValidRows(column_), blocks, rows);
  }
  return CombineMasks(wanted_ ? MaskOp::kAnd : MaskOp::kAndNot, rows, found, blocks, rows);
}

}  // namespace circa
