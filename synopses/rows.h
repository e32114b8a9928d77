#pragma once

#include <cstddef>
#include <span>

#include "base/vector.h"

namespace circa::synopses {

// What Synopsis::Add gets: at least one row, of any number, with no NULL and no untyped column.
// Texts live only during the call.
struct Rows {
  size_t size = 0;
  std::span<const Vector* const> columns;  // as many as input() asks for
  // Null if each row weighs 1. Otherwise checked, and DOUBLE for Weights::kReal or else BIGINT.
  const Vector* weights = nullptr;

  const Vector& values() const { return *columns[0]; }
};

}  // namespace circa::synopses
