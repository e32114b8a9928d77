#include "capi/boundary.h"

#include <fmt/format.h>

#include <new>
#include <string>

#include "circa/error.h"

namespace circa::capi {
namespace {

// Far more than any structure will grow to, so that a size that was never set is likely caught.
constexpr size_t kLargestStructure = 4096;
constexpr const char* kNoMemory = "out of memory. Free some, or lower memory_limit";

thread_local std::string message_text;
thread_local const char* last_error = "";

circa_status Report(circa_status status, const char* message) noexcept {
  try {
    last_error = message_text.assign(message).c_str();
  } catch (const std::bad_alloc&) {
    last_error = kNoMemory;
  }
  return status;
}

}  // namespace

circa_status ReportException() noexcept {
  try {
    throw;
  } catch (const Cancelled& error) {
    return Report(CIRCA_CANCELLED, error.what());
  } catch (const LoadCancelled& error) {
    return Report(CIRCA_CANCELLED, error.what());
  } catch (const Error& error) {
    return Report(CIRCA_ERROR, error.what());
  } catch (const Misuse& error) {
    return Report(CIRCA_MISUSE, error.what());
  } catch (const std::bad_alloc&) {
    return Report(CIRCA_NO_MEMORY, kNoMemory);
  } catch (const std::exception& error) {
    return Report(CIRCA_INTERNAL, error.what());
  } catch (...) {
    return Report(CIRCA_INTERNAL, "an exception of an unknown type was thrown");
  }
}

void ThrowNull(std::string_view name) {
  throw Misuse(fmt::format("`{}` is NULL, but the call needs it", name));
}

void CheckSize(size_t size, std::string_view name) {
  if (size <= sizeof(size_t) || size > kLargestStructure || size % alignof(size_t) != 0)
    throw Misuse(fmt::format("`{}->size` is {}. Set it to the sizeof the structure", name, size));
}

void CheckUnknownFields(const void* options, size_t size, size_t known) {
  const std::string_view bytes(static_cast<const char*>(options), size);
  if (bytes.find_first_not_of('\0', known) != std::string_view::npos) {
    throw Misuse(fmt::format(
        "`options` sets a field that Circa {} lacks. Leave it at zero, or use a newer library",
        circa_version()));
  }
}

}  // namespace circa::capi

const char* circa_version() { return CIRCA_VERSION; }

const char* circa_last_error() { return circa::capi::last_error; }
