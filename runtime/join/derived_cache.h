// What is derived from tables and kept between queries, and the limit on its memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/memory_cap.h"
#include "expression/expression.h"
#include "storage/table.h"

namespace circa {

// Says exactly what something was derived from, and how. Equal texts mean equal contents.
struct Lineage {
  // A snapshot or one of its segments. The text has its address, which holding it keeps unique.
  struct Origin {
    std::string table;
    std::shared_ptr<const void> part;
  };

  static Lineage Of(const std::shared_ptr<const Table>& table);
  static Lineage Of(const Table& table, size_t segment);
  // `of_input` describes an input by its number.
  static Lineage Of(const Expression& expression, const std::function<Lineage(int)>& of_input);

  Lineage& operator+=(const Lineage& more);
  friend Lineage operator+(Lineage left, const Lineage& right) { return left += right; }

  std::string text;
  std::vector<Origin> origins;
  // False if it depends on one statement's conditions or results. Then it is never cached.
  bool is_lasting = true;
};

// Bytes that count against the memory limit while it lives.
class Lease {
 public:
  Lease() = default;
  Lease(std::shared_ptr<std::atomic<uint64_t>> total, uint64_t bytes)
      : total_(std::move(total)), bytes_(bytes) {}
  Lease(Lease&&) = default;
  Lease& operator=(Lease&& other) noexcept {
    std::swap(total_, other.total_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Lease() {
    if (total_ != nullptr) *total_ -= bytes_;
  }

  uint64_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<std::atomic<uint64_t>> total_;
  uint64_t bytes_ = 0;
};

// Thread-safe.
class DerivedCache {
 public:
  // `release_plans` frees what the recent plans hold. A limit of 0 is half of the machine's memory.
  DerivedCache(uint64_t limit, std::function<void()> release_plans);

  uint64_t limit() const { return limit_; }

  // Makes room by dropping what has gone unused longest. Throws OverMemoryLimit, which names
  // `what`, if that is not enough.
  Lease Reserve(double bytes, std::string_view what);

  // Null if there is none. A lineage belongs to one type.
  template <typename T>
  std::shared_ptr<const T> Find(const Lineage& lineage) {
    return std::static_pointer_cast<const T>(Lookup(lineage));
  }
  void Keep(const Lineage& lineage, std::shared_ptr<const void> value);

  // Two threads may both call `make`, so that neither has to wait where it cannot be interrupted.
  template <typename T, typename Make>
  std::shared_ptr<const T> Get(const Lineage& lineage, const Make& make) {
    std::shared_ptr<const T> value = Find<T>(lineage);
    if (value == nullptr) Keep(lineage, value = make());
    return value;
  }

  // Drops what came from rows of that table which `current`, if not null, no longer has.
  void Renew(std::string_view table, const std::shared_ptr<const Table>& current);

 private:
  struct Entry {
    std::shared_ptr<const void> value;
    std::vector<Lineage::Origin> origins;
    uint64_t last_use = 0;
  };

  std::shared_ptr<const void> Lookup(const Lineage& lineage);
  bool TryReserve(uint64_t bytes);
  // Returns whether it could reserve them.
  bool EvictFor(uint64_t bytes);

  uint64_t limit_;
  std::function<void()> release_plans_;
  std::shared_ptr<std::atomic<uint64_t>> total_ = std::make_shared<std::atomic<uint64_t>>(0);
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::map<std::string, std::weak_ptr<const Table>> snapshots_;  // as last renewed, by folded name
  uint64_t uses_ = 0;
};

}  // namespace circa
