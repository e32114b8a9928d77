#pragma once

#include "storage/stored_synopsis.h"

namespace circa {

// The SynopsisMaker of a database. What it makes does not depend on the number of threads.
void MakeSynopsis(SynopsisRecord& synopsis, const Table& table, const Growth* growth);

}  // namespace circa
