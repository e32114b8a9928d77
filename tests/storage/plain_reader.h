// Reads stored tables one bit at a time, from the documented layout alone.
#pragma once

#include <gtest/gtest.h>

#include "storage/table.h"
#include "tests/storage/arrow_source.h"

namespace circa {

// A column in input order. Also checks each segment's statistics and padding against its rows.
Values ReadColumn(const Table& table, size_t column = 0);

// Ignores the types, and compares reals bit for bit, except that all NaNs are alike.
testing::AssertionResult SameValues(const Values& actual, const Values& expected);

}  // namespace circa
