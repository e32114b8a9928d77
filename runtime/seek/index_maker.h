#pragma once

#include "storage/stored_index.h"

namespace circa {

class DerivedCache;

// It keeps what still holds of an index's layers and rare rows. It throws Error if building a layer
// would not fit the memory limit of the cache, which must outlive it.
IndexMaker IndexMakerWithin(DerivedCache& cache);

}  // namespace circa
