#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "base/buffer.h"
#include "circa/value.h"
#include "runtime/aggregate/group_index.h"
#include "runtime/aggregate/grouping.h"
#include "runtime/aggregate/measure.h"
#include "runtime/distinct/distinct_set.h"

namespace circa {

// Values of many groups, as ordered bits or, if they are too wide for that, as themselves.
struct ValueList {
  Buffer<uint32_t> slots;
  Buffer<uint64_t> bits;
  Vector others;

  void AppendOthers(const Vector& values) {
    if (others.size == 0) others.Reset(values.type, 0);
    others.Append(values);
  }
};

// An extreme that is too wide for a word, if there is one yet.
using Boxed = std::variant<std::monostate, Int128, std::string_view>;

// The state of an aggregation over some rows: a row of cells for each group. Exact scans and
// samples fill it alike. A slot holds a group if it counts any rows.
class Partial {
 public:
  // `rows` is the most rows it will take, which decides whether a dense index can pay.
  Partial(const Grouping& grouping, const Layout& layout, uint64_t rows);
  static bool IsDenseFor(const Grouping& grouping, const Layout& layout, uint64_t rows);
  // A large index starts hashed, since the filter may leave few groups. This makes it dense once
  // it has many, counting `added` more, and so renumbers the slots.
  void DensifyIfDue(size_t added = 0);

  // Makes room at once for the groups that it will probably have after `own` times its rows so far,
  // and after `merged` times. Growing step by step takes a third of the time of many groups.
  void ExpectMore(double own, double merged);

  const Layout& layout() const { return *layout_; }
  const GroupIndex& index() const { return index_; }
  size_t slots() const { return index_.size(); }

  // Valid until a group is added.
  uint64_t* Group(size_t slot) { return words_.data() + slot * layout_->words; }
  const uint64_t* Group(size_t slot) const { return words_.data() + slot * layout_->words; }
  const Boxed& Box(size_t slot, const Cell& cell) const {
    return boxes_[slot * layout_->boxes + cell.place];
  }
  ValueList& List(size_t list) { return lists_[list]; }
  const ValueList& List(size_t list) const { return lists_[list]; }
  DistinctSet& Distinct(size_t distinct) { return distincts_[distinct]; }
  const DistinctSet& Distinct(size_t distinct) const { return distincts_[distinct]; }
  // Keeps `value` if it is a new extreme.
  void OfferToBox(size_t slot, const Cell& cell, const Value& value);
  template <typename T>
  void OfferStored(size_t slot, const Cell& cell, T value) {
    Boxed& box = boxes_[slot * layout_->boxes + cell.place];
    const T* held = std::get_if<T>(&box);
    if (held != nullptr && !(cell.flip != 0 ? SqlLess(value, *held) : SqlLess(*held, value)))
      return;
    if constexpr (std::is_same_v<T, std::string_view>) value = Arena()->Copy(value);
    box = value;
  }
  // For the texts of boxes and lists. Freeing millions one by one could not be interrupted.
  const std::shared_ptr<TextArena>& Arena();

  // As GroupIndex::Find, with room for the new groups.
  const int64_t* Find(const int64_t* keys, size_t count, int64_t* slots);
  void Find(const std::string_view* keys, size_t count, int64_t* slots);
  size_t Find(uint64_t packed);

  // The slots that hold a group: by key where the index may be dense, else as they were added.
  std::vector<uint32_t> Groups() const;

  // Adds the cells that both layouts have. If `slots` is given, it gets the place here of each of
  // the other's slots that holds a group.
  void Merge(const Partial& other, std::vector<uint32_t>* slots = nullptr);

 private:
  void Grow();
  // `absorbed` is empty, or holds the slot here of each of the other's.
  void MergeRange(const Partial& other, size_t begin, size_t end,
                  std::span<const uint32_t> absorbed, std::vector<uint32_t>* slots);

  const Layout* layout_;
  bool is_packed_;
  size_t dense_slots_;  // 0 if the index stays hashed
  GroupIndex index_;
  Buffer<uint64_t> words_;
  Buffer<Boxed> boxes_;
  std::shared_ptr<TextArena> arena_;
  std::vector<ValueList> lists_;
  std::vector<DistinctSet> distincts_;
};

}  // namespace circa
