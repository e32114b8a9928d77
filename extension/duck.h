// DuckDB's stable C API, with owners for its handles and a guard for its callbacks.
#pragma once

#include <duckdb_extension.h>

#include <exception>
#include <memory>
#include <new>
#include <string>
#include <utility>

DUCKDB_EXTENSION_EXTERN

namespace circa::duck {

inline void Destroy(duckdb_value value) { duckdb_destroy_value(&value); }
inline void Destroy(duckdb_logical_type type) { duckdb_destroy_logical_type(&type); }
inline void Destroy(duckdb_client_context context) { duckdb_destroy_client_context(&context); }
inline void Destroy(duckdb_table_function function) { duckdb_destroy_table_function(&function); }
inline void Destroy(duckdb_copy_function function) { duckdb_destroy_copy_function(&function); }
inline void Destroy(duckdb_vector vector) { duckdb_destroy_vector(&vector); }
inline void Destroy(char* text) { duckdb_free(text); }

// Owns a handle, which may be null, and stands for it in calls.
template <typename Handle>
class Owned {
 public:
  explicit Owned(Handle handle) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Owned() { Destroy(handle_); }

  operator Handle() const { return handle_; }

 private:
  Handle handle_;
};

using DuckType = Owned<duckdb_logical_type>;
using DuckValue = Owned<duckdb_value>;

// Copies and frees a string that DuckDB allocated.
inline std::string TakeText(char* text) {
  const Owned owner(text);
  if (text == nullptr) throw std::bad_alloc();
  return text;
}

// Gives an object to DuckDB through one of its setters, which all take a destructor.
template <typename Setter, typename Info, typename Data>
void Attach(Setter set, Info info, std::unique_ptr<Data> data) {
  set(info, data.release(), [](void* owned) { delete static_cast<Data*>(owned); });
}

// The body of every callback: no exception may cross the C interface.
template <typename Report, typename Info, typename Work>
void Guard(Report set_error, Info info, const Work& work) noexcept {
  try {
    work();
  } catch (const std::bad_alloc&) {
    set_error(info, "Circa ran out of memory");
  } catch (const std::exception& failure) {
    set_error(info, failure.what());
  } catch (...) {
    set_error(info, "Circa failed for an unknown reason");
  }
}

}  // namespace circa::duck
