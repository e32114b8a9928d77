#include "runtime/join/place_values.h"

#include <tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <atomic>

#include "expression/node.h"
#include "expression/rewrite.h"
#include "expression/stored_range.h"

namespace circa {
namespace {

template <typename From, typename To>
void ReadAtPlaces(scalar::Call& call, const Buffer<From>& from) {
  const scalar::Operand& argument = call.arguments[0];
  const int64_t* __restrict places = argument.values<int64_t>();
  const From* __restrict values = from.data();
  To* __restrict out = call.results<To>();
  // Rows that are not live may hold anything.
  const uint64_t last = from.size() - 1;
#pragma GCC unroll 8
  for (size_t row = 0; row < call.rows; ++row)
    out[row] = values[std::min<uint64_t>(places[row], last)];
}

Bounds LimitsOf(const Vector& values) {
  if (!scalar::HasBounds(values.type)) return {};
  return VisitPhysical(values.type, [&]<typename T>(T) {
    Bounds limits = Bounds::Empty();
    if constexpr (!std::is_same_v<T, std::string_view>) {
      PacedFor(values.size, [&](size_t row) {
        const auto value = static_cast<double>(values.values<T>()[row]);
        if (!values.IsNull(row))
          limits = Hull(limits, Bounds::Point(std::isnan(value) ? kInfinity : value));
      });
    }
    if (limits.empty()) return Bounds::Point(0);
    return IsReal(values.type) ? limits : scalar::CoverRounding(limits);
  });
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
    PacedTouch(std::span(values_.values<T>()));
    values_.values<T>()[0] = {};
  });
  if (program[node].nullable) PacedGrow(values_.valid, values_.size, 1);

  struct Texts {
    TextArena arena;
    std::vector<Lease> leases;
  };
  const auto texts = std::make_shared<tbb::enumerable_thread_specific<Texts>>();
  values_.owners.push_back(texts);
  index.ForEachBatch(program, [&](Batch& batch, const uint32_t* places) {
    const Vector& read = batch.Values(node);
    VisitPhysical(read.type, [&]<typename T>(T) {
      Texts& own = texts->local();
      size_t bytes = 0;
      for (size_t row = 0; row < batch.size(); ++row) {
        T value = read.IsNull(row) ? T{} : read.values<T>()[row];
        if constexpr (std::is_same_v<T, std::string_view>)
          bytes += (value = own.arena.Copy(value)).size();
        values_.values<T>()[places[row]] = value;
        if (read.IsNull(row)) values_.valid[places[row]] = 0;
      }
      if (bytes > 0)
        own.leases.push_back(cache.Reserve(static_cast<double>(bytes), "a decoded column"));
    });
  });
  bytes_ = lease_.bytes();
  for (const Texts& own : *texts) {
    for (const Lease& lease : own.leases) bytes_ += lease.bytes();
  }
  if (std::ranges::count(values_.valid, 0) == 0) values_.valid = Buffer<uint8_t>();
  value_.limits = LimitsOf(values_);
  if (values_.type.id != TypeId::kBoolean) return;
  PacedAppend(flags_, values_.integers);
  values_.integers = Buffer<int64_t>();
}

void PlaceValues::ReadValues(scalar::Call& call) {
  const PlaceValues& self = *call.prepared<PlaceValues>();
  if (!self.flags_.empty()) return ReadAtPlaces<uint8_t, int64_t>(call, self.flags_);
  VisitPhysical(self.values_.type,
                [&]<typename T>(T) { ReadAtPlaces<T, T>(call, self.values_.values<T>()); });
}

void PlaceValues::ReadValid(scalar::Call& call) {
  ReadAtPlaces<uint8_t, int64_t>(call, call.prepared<PlaceValues>()->values_.valid);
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
