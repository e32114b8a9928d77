#pragma once

#include <vector>

#include "circa/arrow.h"
#include "storage/arrow_schema.h"

namespace circa {

// Owns a structure of the Arrow C interface, and releases it.
template <typename Structure>
struct Released : Structure {
  Released() : Structure{} {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() { Reset(); }

  void Reset() {
    if (this->release != nullptr) this->release(this);
    this->release = nullptr;
  }
};

// Reads an Arrow stream batch by batch. Every method throws Error if the stream fails.
class ArrowStream {
 public:
  // Takes `stream` over, and marks the original as released.
  explicit ArrowStream(ArrowArrayStream* stream);

  const std::vector<ArrowColumn>& columns() const { return columns_; }

  // The next batch, which lives until the next call, or null after the last.
  const ArrowArray* Next();

 private:
  Released<ArrowArrayStream> stream_;
  Released<ArrowArray> batch_;
  std::vector<ArrowColumn> columns_;
};

}  // namespace circa
