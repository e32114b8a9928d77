// Arrow streams in the capsules of Arrow's Python interface.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <utility>

#include "circa/arrow.h"
#include "circa/error.h"

namespace circa::python {

inline constexpr const char* kStreamCapsule = "arrow_array_stream";

// A capsule that owns the stream that fill(stream) makes.
template <typename Fill>
nanobind::capsule StreamCapsule(const Fill& fill) {
  auto stream = std::make_unique<ArrowArrayStream>();
  fill(stream.get());
  return {stream.release(), kStreamCapsule, [](void* pointer) noexcept {
            const std::unique_ptr<ArrowArrayStream> owned(static_cast<ArrowArrayStream*>(pointer));
            if (owned->release != nullptr) owned->release(owned.get());
          }};
}

// The stream stays the capsule's until it is moved out.
inline ArrowArrayStream& StreamIn(const nanobind::capsule& capsule) {
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), kStreamCapsule));
  if (stream == nullptr) throw nanobind::python_error();
  if (stream->release == nullptr) throw Error("cannot load an Arrow stream that was already read");
  return *stream;
}

}  // namespace circa::python
