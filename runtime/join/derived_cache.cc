#include "runtime/join/derived_cache.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_set>

#include "base/memory_cap.h"
#include "base/types.h"

namespace circa {
namespace {

Lineage OfPart(const Table& table, std::shared_ptr<const void> part) {
  std::string address = fmt::format("@{}", part.get());
  return {std::move(address),
          {{FoldCase(table.name), std::move(part)}},
          !table.name.empty() && table.base == nullptr};
}

std::string Spelling(const Value& value) {
  if (value.is_null()) return "null";
  if (IsText(value.type())) return fmt::format("{}:{}", value.text().size(), value.text());
  return IsReal(value.type()) ? fmt::format("{:a}", value.real())
                              : fmt::format("{}", value.integer());
}

}  // namespace

Lineage Lineage::Of(const std::shared_ptr<const Table>& table) { return OfPart(*table, table); }

Lineage Lineage::Of(const Table& table, size_t segment) {
  return OfPart(table, table.segments[segment]);
}

Lineage Lineage::Of(const Expression& expression, const std::function<Lineage(int)>& of_input) {
  if (expression.op == Op::kInput) return Lineage{"<"} + of_input(expression.index) + Lineage{">"};
  Lineage lineage{fmt::format("({} {} {} {} ", static_cast<int>(expression.op),
                              expression.type.Name(), static_cast<const void*>(expression.function),
                              expression.zone.name())};
  if (expression.op == Op::kConstant) lineage.text += Spelling(expression.value);
  // A function that comes with data of its own may not outlive the statement.
  lineage.is_lasting = expression.prepared == nullptr;
  for (const ExpressionPtr& child : expression.children) lineage += Of(*child, of_input);
  return lineage += {")"};
}

Lineage& Lineage::operator+=(const Lineage& more) {
  text += more.text;
  origins.insert(origins.end(), more.origins.begin(), more.origins.end());
  is_lasting = is_lasting && more.is_lasting;
  return *this;
}

DerivedCache::DerivedCache(uint64_t limit, std::function<void()> release_plans)
    : limit_(limit > 0
                 ? limit
                 : static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2)),
      release_plans_(std::move(release_plans)) {}

bool DerivedCache::TryReserve(uint64_t bytes) {
  uint64_t total = *total_;
  while (bytes <= limit_ - total) {
    if (total_->compare_exchange_weak(total, total + bytes)) return true;
  }
  return false;
}

bool DerivedCache::EvictFor(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  // Dropping one entry may leave those that it was made from unused.
  while (true) {
    std::vector<decltype(entries_)::iterator> unused;
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (entry->second.value.use_count() == 1) unused.push_back(entry);
    }
    if (unused.empty()) return TryReserve(bytes);
    std::ranges::sort(unused, {}, [](const auto& entry) { return entry->second.last_use; });
    for (const auto& entry : unused) {
      entries_.erase(entry);
      if (TryReserve(bytes)) return true;
    }
  }
}

Lease DerivedCache::Reserve(double bytes, std::string_view what) {
  if (bytes < static_cast<double>(limit_)) {
    const auto whole = static_cast<uint64_t>(bytes);
    if (TryReserve(whole) || EvictFor(whole)) return {total_, whole};
    release_plans_();
    if (EvictFor(whole)) return {total_, whole};
    bytes += static_cast<double>(*total_);
  }
  RefuseForMemory(what, bytes, limit_);
}

std::shared_ptr<const void> DerivedCache::Lookup(const Lineage& lineage) {
  if (!lineage.is_lasting) return nullptr;
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(lineage.text);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.value;
}

void DerivedCache::Keep(const Lineage& lineage, std::shared_ptr<const void> value) {
  if (!lineage.is_lasting) return;
  const std::scoped_lock lock(mutex_);
  entries_.try_emplace(lineage.text, Entry{std::move(value), lineage.origins, ++uses_});
}

void DerivedCache::Renew(std::string_view table, const std::shared_ptr<const Table>& current) {
  const std::string name = FoldCase(table);
  const std::scoped_lock lock(mutex_);
  std::unordered_set<const void*> parts = {current.get()};
  if (current == nullptr) {
    snapshots_.erase(name);
  } else if (std::exchange(snapshots_[name], current).lock() == current || entries_.empty()) {
    return;
  } else {
    for (const auto& segment : current->segments) parts.insert(segment.get());
  }
  std::erase_if(entries_, [&](const auto& entry) {
    return std::ranges::any_of(entry.second.origins, [&](const Lineage::Origin& origin) {
      return origin.table == name && !parts.contains(origin.part.get());
    });
  });
}

}  // namespace circa
