// Lets the code that manages memory or stacks itself work with AddressSanitizer.
#pragma once

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define CIRCA_ADDRESS_SANITIZER
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define CIRCA_ADDRESS_SANITIZER
#endif

#include <cstddef>

#ifdef CIRCA_ADDRESS_SANITIZER
#include <sanitizer/common_interface_defs.h>
#endif

namespace circa {

struct StackExtent {
  const void* bottom = nullptr;
  size_t size = 0;
};

// Every switch of stacks lies between LeaveStack and EnterStack, which tells the stack that was
// left. `frames` keeps the sanitizer's record of a stack meanwhile, and is null for one that ends
// or starts.
#ifdef CIRCA_ADDRESS_SANITIZER
inline constexpr bool kSanitizesAddresses = true;

[[gnu::always_inline]] inline void LeaveStack(void** frames, const StackExtent& next) {
  __sanitizer_start_switch_fiber(frames, next.bottom, next.size);
}
[[gnu::always_inline]] inline void EnterStack(void* frames, StackExtent& left) {
  __sanitizer_finish_switch_fiber(frames, &left.bottom, &left.size);
}
#else
inline constexpr bool kSanitizesAddresses = false;

inline void LeaveStack(void** /*frames*/, const StackExtent& /*next*/) {}
inline void EnterStack(void* /*frames*/, StackExtent& /*left*/) {}
#endif

}  // namespace circa
