#include "runtime/samplers/gatherer.h"

#include <fmt/core.h>

#include <utility>

#include "circa/error.h"

namespace circa::samplers {

std::unique_ptr<Gatherer> Gatherer::Make(const Schema& schema, const std::string& column) {
  const auto make = schema.format.starts_with('+') ? MakeNestedGatherer : MakeFlatGatherer;
  if (auto gatherer = make(schema, column)) return gatherer;
  throw Error(
      fmt::format("cannot sample column \"{}\": the Arrow format \"{}\" is unknown. "
                  "Leave the column out, or cast it",
                  column, schema.format));
}

Gatherer::Gatherer(const Schema& schema, std::string column, size_t buffers, Validity validity)
    : column_(std::move(column)), buffers_(buffers), validity_(validity) {
  for (const Schema& child : schema.children) {
    children_.push_back(Make(child, column_.empty() ? child.name : column_));
  }
  out_.buffers.resize(buffers_);
}

void Gatherer::Refuse(std::string_view reason) const {
  if (column_.empty()) throw Error(fmt::format("cannot sample the Arrow data: {}", reason));
  throw Error(fmt::format("cannot sample column \"{}\": {}", column_, reason));
}

void Gatherer::Check(const ArrowArray& array, int64_t rows) const {
  if (array.offset < 0 || array.length < rows || std::cmp_less(array.n_buffers, buffers_) ||
      array.n_children != std::ssize(children_)) {
    Refuse("a batch does not match the schema. Give all batches the same columns and types");
  }
  for (size_t i = 0; i < children_.size(); ++i) children_[i]->Check(*array.children[i]);
}

bool Gatherer::Fits(const ArrowArray& array) const {
  for (size_t i = 0; i < children_.size(); ++i) {
    if (!children_[i]->Fits(*array.children[i])) return false;
  }
  return true;
}

int64_t Gatherer::AppendBits(size_t buffer, const void* bits, Slots slots) {
  Buffer<uint8_t>& bytes = out_.buffers[buffer];
  const size_t first = out_.length;
  // A bitmap that starts late has all earlier bits set, and those past the end are always set.
  bytes.resize((first + slots.size() + 7) / 8, 0xff);
  auto set = static_cast<int64_t>(slots.size());
  if (bits == nullptr) return set;
  uint8_t* out = bytes.data();
  ForEachFetched(
      slots.size(), [=](size_t i) { return static_cast<const char*>(bits) + slots[i] / 8; },
      [&](size_t i) {
        const int clear = BitAt(bits, slots[i]) ^ 1;
        out[(first + i) / 8] ^= clear << ((first + i) % 8);
        set -= clear;
      });
  return set;
}

void Gatherer::Append(const ArrowArray& array, Slots rows) {
  const Slots slots{rows.rows, rows.shift + array.offset};
  const auto count = std::ssize(slots);
  if (validity_ == Validity::kBitmap && (MayHaveNulls(array) || !out_.buffers[0].empty())) {
    out_.null_count +=
        count - AppendBits(0, MayHaveNulls(array) ? array.buffers[0] : nullptr, slots);
  }
  AppendValues(array, slots);
  out_.length += count;
}

std::shared_ptr<Array> Gatherer::Finish() {
  FinishValues();
  for (const auto& child : children_) out_.children.push_back(child->Finish());
  auto done = std::make_shared<Array>(std::exchange(out_, {}));
  out_.buffers.resize(buffers_);
  last_bytes_.clear();
  for (const Buffer<uint8_t>& buffer : done->buffers) last_bytes_.push_back(buffer.size());
  return done;
}

}  // namespace circa::samplers
