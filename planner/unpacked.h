#pragma once

#include <pg_query.h>
#include <protobuf-c/protobuf-c.h>

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <stdexcept>

namespace circa {

// A protobuf message of libpg_query, decoded into memory that is released in one piece. Freeing it
// node by node would cost as much as decoding it, and would recurse.
template <typename Message>
class Unpacked {
 public:
  Unpacked(const ProtobufCMessageDescriptor& descriptor, const PgQueryProtobuf& bytes) {
    ProtobufCAllocator allocator = {Allocate, [](void*, void*) {}, &memory_};
    message_ = reinterpret_cast<const Message*>(protobuf_c_message_unpack(
        &descriptor, &allocator, bytes.len, reinterpret_cast<const uint8_t*>(bytes.data)));
    if (message_ == nullptr) throw std::logic_error("libpg_query's output cannot be decoded");
  }

  const Message* operator->() const { return message_; }

 private:
  static void* Allocate(void* memory, size_t bytes) {
    return static_cast<std::pmr::memory_resource*>(memory)->allocate(bytes);
  }

  std::pmr::monotonic_buffer_resource memory_{size_t{16} << 10};
  const Message* message_ = nullptr;
};

}  // namespace circa
