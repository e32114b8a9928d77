#include <algorithm>
#include <deque>
#include <optional>

#include "circa/error.h"
#include "circa/samplers.h"
#include "kernels/dispatch.h"
#include "runtime/samplers/reservoir.h"

namespace circa {

struct BatchSampler::State {
  // Enough rows to hide what a batch costs, and few enough to stay in a cache.
  static constexpr size_t kReadyRows = 16'384;
  static constexpr int64_t kStepRows = 1 << 16;

  State(const ArrowSchema& input, const SamplingDesign& design, const BatchSamplerOptions& options)
      : schema(samplers::Schema::OfBatch(input)), collector(schema) {
    if (const auto* fixed = std::get_if<ReservoirSampling>(&design)) {
      reservoir.emplace(schema, fixed->rows, options);
    } else {
      selector = MakeSelector(schema, design, options);
    }
    schema.AddDoubles(options.weight);
    if (reservoir) schema.AddDoubles(samplers::PriorityName(options.weight));
  }

  void Step(const samplers::SharedBatch& batch, int64_t first, int64_t count) {
    if (reservoir) return reservoir->Draw(batch, first, count);
    rows.clear();
    selector->Select(*batch, first, count, rows, weights);
    collector.Add(batch, rows);
    if (weights.size() >= kReadyRows) Flush();
  }

  void Flush() {
    const samplers::Pieces pieces =
        reservoir ? reservoir->Finish(static_cast<double>(seen)) : collector.Take();
    if (!reservoir) AttachDoubles(pieces, weights);
    ready.insert(ready.end(), pieces.begin(), pieces.end());
    weights.clear();
    reservoir.reset();
  }

  samplers::Schema schema;
  samplers::Collector collector;
  std::unique_ptr<samplers::RowSelector> selector;
  std::optional<samplers::Reservoir> reservoir;
  int64_t seen = 0;
  Buffer<int64_t> rows;
  Buffer<double> weights;  // of the collector's rows
  std::deque<std::shared_ptr<const samplers::Array>> ready;
};

BatchSampler::BatchSampler(const ArrowSchema& schema, const SamplingDesign& design,
                           const BatchSamplerOptions& options) {
  ApplyTargetFromEnvironment();
  state_ = std::make_unique<State>(schema, design, options);
}
BatchSampler::BatchSampler(BatchSampler&&) noexcept = default;
BatchSampler& BatchSampler::operator=(BatchSampler&&) noexcept = default;
BatchSampler::~BatchSampler() = default;

void BatchSampler::ExportSchema(ArrowSchema* out) const { state_->schema.Export(*out); }

void BatchSampler::Push(ArrowArray* batch) {
  const samplers::SharedBatch held = samplers::AdoptBatch(batch);
  if (!state_->selector && !state_->reservoir) {
    throw Error("cannot add to a reservoir that was flushed. Make another, and merge the two");
  }
  state_->collector.Check(*held);
  for (int64_t first = 0; first < held->length; first += State::kStepRows) {
    state_->Step(held, first, std::min(State::kStepRows, held->length - first));
  }
  state_->seen += held->length;
}

void BatchSampler::Flush() { state_->Flush(); }

bool BatchSampler::Pull(ArrowArray* out) {
  if (state_->ready.empty()) return false;
  ExportArray(state_->ready.front(), *out);
  state_->ready.pop_front();
  return true;
}

}  // namespace circa
