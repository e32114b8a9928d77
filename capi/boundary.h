// What each function of the C API does at its edge: check arguments, and turn exceptions into
// codes.
#pragma once

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string_view>

#include "circa/circa.h"

namespace circa::capi {

// The caller broke a rule of circa.h.
class Misuse : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The progress callback of a load returned 0.
class LoadCancelled : public std::runtime_error {
 public:
  LoadCancelled() : runtime_error("the load was cancelled") {}
};

// The code of the exception being handled, whose message it keeps for circa_last_error.
circa_status ReportException() noexcept;

template <typename Work>
circa_status Guarded(const Work& work) noexcept {
  try {
    work();
    return CIRCA_OK;
  } catch (...) {
    return ReportException();
  }
}

[[noreturn]] void ThrowNull(std::string_view name);

template <typename T>
T* Required(T* pointer, std::string_view name) {
  if (pointer == nullptr) ThrowNull(name);
  return pointer;
}

// Sets `*out` to what `make` returns, or to NULL if that throws.
template <typename T, typename Make>
circa_status Produce(T** out, const Make& make) noexcept {
  return Guarded([&] {
    *Required(out, "out") = nullptr;
    *out = make();
  });
}

// Throws Misuse unless `size` can be that of some version of a structure.
void CheckSize(size_t size, std::string_view name);
// Throws Misuse if the caller has set a field that lies beyond the first `known` bytes.
void CheckUnknownFields(const void* options, size_t size, size_t known);

// The options of a caller that was built against any version of circa.h.
template <typename Options>
Options ReadSized(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  CheckSize(given->size, "options");
  CheckUnknownFields(given, given->size, sizeof(Options));
  std::memcpy(&options, given, std::min(given->size, sizeof(Options)));
  return options;
}

// Fills the structure of such a caller.
template <typename Fields>
void WriteSized(Fields fields, Fields* out) {
  fields.size = Required(out, "out")->size;
  CheckSize(fields.size, "out");
  std::memset(out, 0, fields.size);
  std::memcpy(out, &fields, std::min(fields.size, sizeof(Fields)));
}

}  // namespace circa::capi
