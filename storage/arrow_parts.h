// What all readers and writers of the Arrow C interface need.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "circa/arrow.h"
#include "storage/arrow_stream.h"

namespace circa {

// Arrow does not promise that its buffers are aligned.
template <typename T>
T LoadAt(const void* buffer, size_t slot) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + slot * sizeof(T), sizeof(T));
  return value;
}

inline uint8_t BitAt(const void* bits, size_t slot) {
  return (LoadAt<uint8_t>(bits, slot / 8) >> (slot % 8)) & 1;
}

inline bool MayHaveNulls(const ArrowArray& array) {
  return array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr;
}

// What an exported structure owns. Each child has its own, since a consumer may move it away.
template <typename Structure>
struct ArrowParent {
  explicit ArrowParent(size_t count) : children(count) {
    for (Structure& child : children) pointers.push_back(&child);
  }

  std::vector<Released<Structure>> children;
  std::vector<Structure*> pointers;
};

template <typename Structure, typename Data>
void HandOver(std::unique_ptr<Data> data, Structure& out) {
  out.private_data = data.release();
  out.release = [](Structure* structure) {
    delete static_cast<Data*>(structure->private_data);
    structure->release = nullptr;
  };
}

// No exception may cross the C interface.
template <typename Data, auto kMethod, typename Structure>
int CallStream(ArrowArrayStream* stream, Structure* out) {
  Data& data = *static_cast<Data*>(stream->private_data);
  try {
    (data.*kMethod)(*out);
    return 0;
  } catch (const std::bad_alloc&) {
    data.error = "out of memory";
    return ENOMEM;
  } catch (const std::exception& failure) {
    data.error = failure.what();
    return EINVAL;
  }
}

// Makes a stream of an object that has GetSchema, GetNext and a string `error`.
template <typename Data>
void HandOverStream(std::unique_ptr<Data> data, ArrowArrayStream& out) {
  out.get_schema = CallStream<Data, &Data::GetSchema>;
  out.get_next = CallStream<Data, &Data::GetNext>;
  out.get_last_error = [](ArrowArrayStream* stream) {
    return static_cast<Data*>(stream->private_data)->error.c_str();
  };
  HandOver(std::move(data), out);
}

}  // namespace circa
