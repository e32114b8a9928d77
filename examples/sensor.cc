// Loads an array through the Arrow C stream interface, and queries it in three ways.
// A program that has an Arrow library gets its stream from that instead.
#include <array>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include "circa/database.h"

namespace {

// A table of one DOUBLE column and one batch. It owns all memory, so a release frees nothing.
class Readings {
 public:
  explicit Readings(const std::vector<double>& values)
      : length_(std::ssize(values)), buffers_{nullptr, values.data()} {}

  ArrowArrayStream Stream() {
    return {.get_schema = GetSchema,
            .get_next = GetNext,
            .get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; },
            .release = Release,
            .private_data = this};
  }

 private:
  template <class Node>
  static void Release(Node* node) {
    node->release = nullptr;
  }

  static int GetSchema(ArrowArrayStream* stream, ArrowSchema* out) {
    auto& self = *static_cast<Readings*>(stream->private_data);
    self.field_ = {.format = "g", .name = "celsius", .release = Release};
    *out = {.format = "+s", .n_children = 1, .children = &self.fields_, .release = Release};
    return 0;
  }

  static int GetNext(ArrowArrayStream* stream, ArrowArray* out) {
    auto& self = *static_cast<Readings*>(stream->private_data);
    *out = {};  // the end of the stream
    if (self.column_.buffers != nullptr) return 0;
    self.column_ = {.length = self.length_,
                    .n_buffers = 2,
                    .buffers = self.buffers_.data(),
                    .release = Release};
    *out = {.length = self.length_,
            .n_buffers = 1,
            .n_children = 1,
            .buffers = self.buffers_.data(),
            .children = &self.columns_,
            .release = Release};
    return 0;
  }

  int64_t length_;
  std::array<const void*, 2> buffers_;  // no validity bitmap, then the values
  ArrowSchema field_{};
  ArrowSchema* fields_ = &field_;
  ArrowArray column_{};
  ArrowArray* columns_ = &column_;
};

}  // namespace

int main() {
  std::vector<double> celsius(2'000'000);
  for (size_t i = 0; i < celsius.size(); ++i) celsius[i] = 15 + 10 * std::sin(0.01 * i);

  circa::Database database;
  Readings readings(celsius);
  ArrowArrayStream stream = readings.Stream();
  database.Load("readings", &stream);

  // SQL with a parameter and a budget. The columns are the value and its two limits.
  const circa::Statement warm =
      database.Prepare("SELECT avg(celsius) FROM readings WHERE celsius > $1 ERROR WITHIN 1%");
  const circa::Result bounded = warm.Query({.parameters = {circa::Value::Real(20)}});
  std::cout << "between " << bounded.TextAt(0, 1) << " and " << bounded.TextAt(0, 2) << ", from "
            << bounded.info().rows_read << " rows\n";

  // A stream of narrowing results, which may be left at any time.
  circa::ResultStream running = database.Stream("SELECT count(*) FROM readings WHERE celsius > 20");
  while (const auto result = running.Next()) std::cout << "about " << result->TextAt(0, 0) << "\n";

  // The exact answer, described without SQL.
  const circa::QueryDescription description{
      .table = "readings",
      .measures = {{.function = circa::AggregateFunction::kAvg, .column = "celsius"}},
      .where = {{"celsius", circa::Comparison::kGreater, circa::Value::Real(20)}}};
  const double exact = database.Query(description).At(0, 0).ToDouble();
  std::cout << "exactly " << exact << "\n";

  const bool inside = bounded.At(0, 1).ToDouble() <= exact && exact <= bounded.At(0, 2).ToDouble();
  return inside ? 0 : 1;
}
