#include "runtime/samplers/collector.h"

#include <utility>

#include "circa/error.h"

namespace circa::samplers {

SharedBatch AdoptBatch(ArrowArray* batch) {
  if (batch == nullptr || batch->release == nullptr) {
    throw Error("cannot sample the Arrow batch: it was released. Export it again");
  }
  auto held = std::make_shared<Released<ArrowArray>>();
  static_cast<ArrowArray&>(*held) = *batch;
  batch->release = nullptr;
  return held;
}

SharedBatch ProjectBatch(const SharedBatch& batch, std::span<const size_t> columns) {
  struct View : ArrowArray {
    SharedBatch whole;
    std::vector<ArrowArray*> some;
  };
  auto view = std::make_shared<View>(View{*batch, batch});
  for (const size_t column : columns) view->some.push_back(batch->children[column]);
  view->n_children = std::ssize(columns);
  view->children = view->some.data();
  return view;
}

void Collector::Add(const SharedBatch& batch, std::span<const int64_t> rows) {
  if (rows.empty()) return;
  if (!gatherer_->Fits(*batch)) Cut();
  gatherer_->Append(*batch, {rows});
  if (has_dictionary_) last_ = batch;
}

void Collector::Cut() {
  if (gatherer_->length() > 0) pieces_.push_back(gatherer_->Finish());
}

Pieces Collector::Take() {
  Cut();
  return std::exchange(pieces_, {});
}

void AttachDoubles(const Pieces& pieces, std::span<const double> values,
                   std::span<const uint8_t> valid) {
  size_t first = 0;
  for (const auto& piece : pieces) {
    const size_t rows = piece->length;
    piece->children.push_back(ArrayOfDoubles(values.subspan(first, rows),
                                             valid.empty() ? valid : valid.subspan(first, rows)));
    first += rows;
  }
}

}  // namespace circa::samplers
