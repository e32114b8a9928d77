// Every file of a database starts with one record: a magic string, the format version, and the
// size and checksum of the fields that follow.
//
// Writer and reader take fields the same way, so that one function can describe a layout for both.
#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <string>
#include <type_traits>
#include <vector>

#include "circa/error.h"
#include "circa/value.h"
#include "storage/files.h"

namespace circa {

inline constexpr uint64_t kFormatVersion = 1;

// Whether `bytes` could be a record, or one that was cut short.
bool StartsLikeRecord(ByteSpan bytes);
// The size that the record's header gives, unverified. It is at most that of `bytes`.
size_t ClaimedRecordSize(ByteSpan bytes);

struct NewerFormat : Error {
  using Error::Error;
};

class RecordWriter {
 public:
  RecordWriter();

  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (Put(fields), ...);
  }

  template <typename Item, typename Visit>
  void List(const std::vector<Item>& items, Visit visit) {
    Put(uint64_t{items.size()});
    for (const Item& item : items) visit(item);
  }

  // Whether fields follow, where a record may end without them.
  static bool Continues() { return true; }

  // The whole record. No field may follow.
  ByteSpan Finish();
  uint64_t checksum() const;

 private:
  template <typename Field>
  void Put(const Field& field) {
    static_assert(!std::is_class_v<Field> || std::has_unique_object_representations_v<Field>);
    bytes_.append(reinterpret_cast<const char*>(&field), sizeof(field));
  }
  void Put(const std::string& text);
  void Put(const Value& value);

  std::string bytes_;
};

// Throws Error, naming the file, if the record is damaged, and NewerFormat if it is that.
class RecordReader {
 public:
  RecordReader(std::filesystem::path file, ByteSpan bytes);

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (Get(fields), ...);
  }

  template <typename Item, typename Visit>
  void List(std::vector<Item>& items, Visit visit) {
    uint64_t count = 0;
    Get(count);
    for (uint64_t i = 0; i < count; ++i) visit(items.emplace_back());
  }

  bool Continues() const { return !rest_.empty(); }

  // Both are those of the whole record.
  size_t size() const { return size_; }
  uint64_t checksum() const { return checksum_; }

 private:
  template <typename Field>
  void Get(Field& field) {
    std::memcpy(&field, Take(sizeof(field)).data(), sizeof(field));
  }
  void Get(bool& flag);
  void Get(Type& type);
  void Get(std::string& text);
  void Get(Value& value);
  ByteSpan Take(size_t count);

  std::filesystem::path file_;
  ByteSpan rest_;
  size_t size_ = 0;
  uint64_t checksum_ = 0;
};

}  // namespace circa
