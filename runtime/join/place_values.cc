#include "runtime/join/place_values.h"

#include <tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <atomic>

#include "base/parallel_copy.h"
#include "expression/node.h"
#include "expression/rewrite.h"
#include "expression/stored_range.h"

namespace circa {
namespace {

template <typename T, typename Read>
void ReadAtPlaces(scalar::Call& call, size_t count, Read read) {
  const int64_t* __restrict places = call.arguments[0].values<int64_t>();
  T* __restrict out = call.results<T>();
  const size_t rows = call.rows;
  // Rows that are not live may hold anything.
#pragma GCC unroll 8
  for (size_t row = 0; row < rows; ++row)
    out[row] = read(std::min<uint64_t>(places[row], count - 1));
}

// Of the values that are not NULL, with NaN as infinity.
template <typename T>
Bounds LimitsOf(const Vector& values, size_t count) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return {};
  } else {
    const T* read = values.values<T>().data();
    size_t row = 0;
    while (row < count && values.IsNull(row)) ++row;
    if (row == count) return Bounds::Empty();
    const auto ordered = [](T value) {
      if constexpr (std::is_same_v<T, double>) return std::isnan(value) ? kInfinity : value;
      return value;
    };
    T least = ordered(read[row]);
    T greatest = least;
    for (; row < count; ++row) {
      const T value = values.IsNull(row) ? least : ordered(read[row]);
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    return {static_cast<double>(least), static_cast<double>(greatest)};
  }
}

}  // namespace

PlaceValues::PlaceValues(const KeyIndex& index, const Table& table, const ExpressionPtr& expression,
                         DerivedCache& cache) {
  Program program(table);
  const int node = program.AddTyped(expression);
  const double row_bytes =
      VisitPhysical(expression->type, [](auto value) { return 1.0 + sizeof(value); });
  lease_ = cache.Reserve(row_bytes * index.places(), "a decoded column");
  // There is always a value to read.
  values_.Reset(expression->type, std::max<size_t>(index.places(), 1));
  VisitPhysical(values_.type, [&]<typename T>(T) {
    TouchInParallel(std::span(values_.values<T>()));
    values_.values<T>()[0] = {};
  });
  if (program[node].nullable) PacedGrow(values_.valid, values_.size, 1);

  struct Share {
    TextArena arena;
    std::vector<Lease> leases;
    Bounds limits = Bounds::Empty();
  };
  const auto shares = std::make_shared<tbb::enumerable_thread_specific<Share>>();
  values_.owners.push_back(shares);
  index.ForEachBatch(program, [&](Batch& batch, const uint32_t* places) {
    const Vector& read = batch.Values(node);
    VisitPhysical(read.type, [&]<typename T>(T) {
      Share& own = shares->local();
      const size_t rows = batch.size();
      own.limits = Hull(own.limits, LimitsOf<T>(read, rows));
      const T* from = read.values<T>().data();
      T* to = values_.values<T>().data();
      size_t bytes = 0;
      for (size_t row = 0; row < rows; ++row) {
        T value = read.IsNull(row) ? T{} : from[row];
        if constexpr (std::is_same_v<T, std::string_view>)
          bytes += (value = own.arena.Copy(value)).size();
        to[places[row]] = value;
      }
      for (size_t row = 0; row < rows && !read.valid.empty(); ++row)
        values_.valid[places[row]] = read.valid[row];
      if (bytes > 0)
        own.leases.push_back(cache.Reserve(static_cast<double>(bytes), "a decoded column"));
    });
  });
  bytes_ = lease_.bytes();
  Bounds limits = Bounds::Empty();
  for (const Share& own : *shares) {
    limits = Hull(limits, own.limits);
    for (const Lease& lease : own.leases) bytes_ += lease.bytes();
  }
  if (std::ranges::count(values_.valid, 0) == 0) values_.valid = Buffer<uint8_t>();
  if (scalar::HasBounds(values_.type)) {
    value_.limits = limits.empty()         ? Bounds::Point(0)
                    : IsReal(values_.type) ? limits
                                           : scalar::CoverRounding(limits);
  }
  if (values_.type.id != TypeId::kBoolean) return;
  flags_.resize(values_.size / 64 + 1);
  PacedFor(values_.size, [&](size_t place) {
    flags_[place / 64] |= uint64_t{values_.integers[place] != 0} << (place % 64);
  });
  values_.integers = Buffer<int64_t>();
}

void PlaceValues::ReadValues(scalar::Call& call) {
  const PlaceValues& self = *call.prepared<PlaceValues>();
  if (const uint64_t* flags = self.flags_.data(); !self.flags_.empty()) {
    return ReadAtPlaces<int64_t>(call, self.values_.size, [=](size_t place) {
      return flags[place / 64] >> (place % 64) & 1;
    });
  }
  VisitPhysical(self.values_.type, [&]<typename T>(T) {
    ReadAtPlaces<T>(
        call, self.values_.size,
        [values = self.values_.values<T>().data()](size_t place) { return values[place]; });
  });
}

void PlaceValues::ReadValid(scalar::Call& call) {
  const Vector& values = call.prepared<PlaceValues>()->values_;
  ReadAtPlaces<int64_t>(call, values.size,
                        [valid = values.valid.data()](size_t place) { return valid[place]; });
}

ExpressionPtr PlaceValues::At(const std::shared_ptr<const PlaceValues>& values,
                              const ExpressionPtr& place) {
  const auto call = [&](const Function& function, Type type) {
    return scalar::Finish({.op = Op::kCall,
                           .type = type,
                           .children = {place},
                           .function = &function,
                           .prepared = values});
  };
  ExpressionPtr value = call(values->value_, values->values_.type);
  return values->values_.valid.empty() ? value
                                       : OnlyWhere(call(values->valid_, scalar::kBoolean), value);
}

}  // namespace circa
