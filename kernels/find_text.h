#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/masks.h"

namespace circa {

// Sets `out` to the rows whose string contains `needle`, which is not empty. Row r is the bytes
// from offsets[r] to offsets[r + 1], and 64 readable bytes follow the last row.
void FindText(const char* bytes, const uint32_t* offsets, size_t rows, std::string_view needle,
              Mask& out);

}  // namespace circa
