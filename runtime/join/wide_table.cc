#include "runtime/join/wide_table.h"

#include <algorithm>

#include "base/paced.h"

namespace circa {

const std::shared_ptr<const Table>& WideTable::Snapshot() {
  if (snapshot_->fields.size() == base_->fields.size() + attached_.size()) return snapshot_;
  auto table = std::make_shared<Table>();
  table->name = base_->name;
  table->fields = base_->fields;
  table->rows = base_->rows;
  table->base = base_;
  for (const Attached& column : attached_) table->fields.push_back({"", column.input->type});
  for (const auto& stored : base_->segments) {
    Spend(table->fields.size());
    auto segment = std::make_shared<Segment>(
        Segment{stored->id, stored->rows, stored->is_head, stored->omitted, {}, stored->image});
    segment->columns.reserve(table->fields.size());
    segment->columns.assign(stored->columns.begin(), stored->columns.end());
    for (const Attached& column : attached_)
      segment->columns.push_back(column.chunks[table->segments.size()]);
    table->segments.push_back(std::move(segment));
  }
  return snapshot_ = std::move(table);
}

Lineage WideTable::LineageOf(const Expression& expression) const {
  return Lineage::Of(expression, [&](int column) {
    const ptrdiff_t attached = column - std::ssize(base_->fields);
    return attached < 0 ? Lineage{std::to_string(column)} : attached_[attached].lineage;
  });
}

bool WideTable::ReadsAttached(const Expression& expression) const {
  const std::vector<int> inputs = InputsOf(expression);
  return !inputs.empty() && inputs.back() >= std::ssize(base_->fields);
}

ExpressionPtr WideTable::Find(const Lineage& lineage) const {
  const auto found = std::ranges::find_if(
      attached_, [&](const Attached& column) { return column.lineage.text == lineage.text; });
  return found != attached_.end() ? found->input : nullptr;
}

ExpressionPtr WideTable::Attach(Type type, Lineage lineage, std::vector<ColumnChunk> chunks) {
  ExpressionPtr input = MakeInput(static_cast<int>(base_->fields.size() + attached_.size()), type);
  attached_.push_back({input, std::move(lineage), std::move(chunks)});
  return input;
}

}  // namespace circa
