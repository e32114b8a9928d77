// The chosen rows of a tile's column, as a vector. `out` already has its type, one row for each of
// them, and kDecodeSlack of spare capacity.
#pragma once

#include "base/vector.h"
#include "kernels/decode.h"
#include "storage/tile.h"

namespace circa {

// Texts last until another tile is opened. `scale` applies to 64-bit integers only.
void DecodeColumn(Tile& tile, int column, RowChoice rows, Vector& out, CodeScale scale = {});
void DecodeOrdinals(Tile& tile, int column, const Domain& domain, RowChoice rows, Vector& out);

}  // namespace circa
