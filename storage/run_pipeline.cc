#include "storage/run_pipeline.h"

#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <utility>

namespace circa {
namespace {

constexpr size_t kRunFixedBytes = size_t{224} << 20;
// Text takes up to twice its size while its buffer grows, and while it is compressed.
constexpr size_t kRunPeakTextBytes = 2 * kRunTextBytes;
constexpr size_t kPipelineBytes = 2 * (kRunFixedBytes + kRunPeakTextBytes);

size_t BytesPerRow(const std::vector<Field>& fields) {
  size_t bytes = sizeof(uint32_t);  // the row's place in the shuffle
  for (const Field& field : fields) bytes += StagedColumn::BytesPerRow(field.type);
  return bytes;
}

size_t MostSlots(const RunTarget& target) {
  const std::vector<Field>& fields = target.fields;
  const bool has_text = std::ranges::any_of(fields, IsText, &Field::type);
  const size_t run_bytes =
      MostRunRows(fields) * BytesPerRow(fields) + (has_text ? kRunPeakTextBytes : 0);
  return std::clamp<size_t>(std::min(kPipelineBytes, target.memory_limit) / run_bytes, 1,
                            tbb::this_task_arena::max_concurrency());
}

}  // namespace

size_t MostRunRows(const std::vector<Field>& fields) {
  const size_t blocks = kRunFixedBytes / BytesPerRow(fields) / kBlockRows;
  return std::clamp(blocks * kBlockRows, kBlockRows, kSegmentRows);
}

RunPipeline::RunPipeline(RunTarget& target) : target_(target), most_slots_(MostSlots(target)) {
  slots_.push_back(NewSlot());
}

RunPipeline::~RunPipeline() {
  // Cancelling would let a run's later steps work on what its parallel loops left undone.
  for (const auto& slot : slots_) {
    try {
      slot->encoding.wait();
    } catch (...) {  // NOLINT(bugprone-empty-catch): an earlier failure is already on its way
    }
  }
}

std::unique_ptr<RunPipeline::Slot> RunPipeline::NewSlot() const {
  auto slot = std::make_unique<Slot>();
  const size_t rows = MostRunRows(target_.fields);
  for (const Field& field : target_.fields) slot->run.columns.emplace_back(field, rows);
  return slot;
}

void RunPipeline::StartEncoding() {
  Slot* slot = slots_.back().get();
  slot->encoding.run([this, slot, number = target_.runs++] {
    slot->segments = EncodeRun(slot->run, target_.seed, number);
    if (!target_.store) return;
    for (auto& segment : slot->segments) segment = target_.store(*segment);
  });
}

std::unique_ptr<RunPipeline::Slot> RunPipeline::CollectOldest() {
  std::unique_ptr<Slot> slot = std::move(slots_.front());
  slots_.pop_front();
  slot->encoding.wait();
  segments_.insert(segments_.end(), slot->segments.begin(), slot->segments.end());
  slot->segments.clear();
  return slot;
}

void RunPipeline::Cut() {
  if (run().rows() == 0) return;
  StartEncoding();
  slots_.push_back(slots_.size() < most_slots_ ? NewSlot() : CollectOldest());
}

Segments RunPipeline::Finish() {
  if (run().rows() > 0) StartEncoding();
  while (!slots_.empty()) CollectOldest();
  return std::move(segments_);
}

}  // namespace circa
