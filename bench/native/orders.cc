#include "bench/native/orders.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/random.h"

namespace circa::bench {
namespace {

constexpr size_t kColumns = 4;
constexpr size_t kBatchRows = size_t{1} << 20;

template <class Node>
void MarkReleased(Node* node) {
  node->release = nullptr;
}

// The columns of one schema or batch, which the parent owns.
template <class Node>
struct Children {
  Children() {
    for (size_t i = 0; i < kColumns; ++i) pointers[i] = &nodes[i];
  }
  static void Release(Node* parent) {
    delete static_cast<Children*>(parent->private_data);
    MarkReleased(parent);
  }

  std::array<Node, kColumns> nodes{};
  std::array<Node*, kColumns> pointers{};
  std::array<std::array<const void*, 2>, kColumns + 1> buffers{};  // the last are the parent's
};

struct Cursor {
  const Orders* orders;
  size_t row = 0;
};

int GetSchema(ArrowArrayStream* /*stream*/, ArrowSchema* out) {
  constexpr std::array kNames = {"region", "quantity", "cents", "weight"};
  constexpr std::array kFormats = {"i", "i", "i", "g"};
  auto* children = new Children<ArrowSchema>;
  for (size_t i = 0; i < kColumns; ++i) {
    children->nodes[i] = {.format = kFormats[i], .name = kNames[i], .release = MarkReleased};
  }
  *out = {.format = "+s",
          .name = "",
          .n_children = kColumns,
          .children = children->pointers.data(),
          .release = Children<ArrowSchema>::Release,
          .private_data = children};
  return 0;
}

int GetNext(ArrowArrayStream* stream, ArrowArray* out) {
  auto& [orders, row] = *static_cast<Cursor*>(stream->private_data);
  const auto length = static_cast<int64_t>(std::min(kBatchRows, orders->size() - row));
  *out = {};
  if (length == 0) return 0;
  const std::array<const void*, kColumns> values = {&orders->region[row], &orders->quantity[row],
                                                    &orders->cents[row], &orders->weight[row]};
  auto* children = new Children<ArrowArray>;
  for (size_t i = 0; i < kColumns; ++i) {
    children->buffers[i][1] = values[i];
    children->nodes[i] = {.length = length,
                          .n_buffers = 2,
                          .buffers = children->buffers[i].data(),
                          .release = MarkReleased};
  }
  *out = {.length = length,
          .n_buffers = 1,
          .n_children = kColumns,
          .buffers = children->buffers.back().data(),
          .children = children->pointers.data(),
          .release = Children<ArrowArray>::Release,
          .private_data = children};
  row += length;
  return 0;
}

}  // namespace

Orders::Orders(size_t rows, uint64_t seed)
    : region(rows), quantity(rows), cents(rows), weight(rows) {
  for (size_t row = 0; row < rows; ++row) {
    const auto draw = [&](int i) { return UnitInterval(RandomAt(seed, 5 * row + i)); };
    const double normal =
        std::sqrt(-2 * std::log(1 - draw(0))) * std::cos(2 * std::numbers::pi * draw(1));
    region[row] = static_cast<int32_t>(kRegions * draw(2) * draw(2));
    quantity[row] = 1 + static_cast<int32_t>(50 * draw(3));
    cents[row] = static_cast<int32_t>(std::exp(8 + normal));
    weight[row] = 100 * draw(4);
  }
}

ArrowArrayStream Orders::Stream() const {
  return {.get_schema = GetSchema,
          .get_next = GetNext,
          .get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; },
          .release =
              [](ArrowArrayStream* stream) {
                delete static_cast<Cursor*>(stream->private_data);
                MarkReleased(stream);
              },
          .private_data = new Cursor{this}};
}

}  // namespace circa::bench
