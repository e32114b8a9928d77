#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/vector.h"
#include "circa/arrow.h"

namespace circa {

// Fills `out` with a stream of the equally long `columns`, in the Arrow types that DuckDB exports.
// The stream and its arrays keep `columns` alive. `time_zone` labels TIMESTAMPTZ columns.
// With `places`, name i has columns[places[i]], so that equal columns are held once.
// A column that has `elements`, by its place, says where among them each of its lists ends.
void ExportVectors(const std::vector<std::string>& names,
                   std::shared_ptr<const std::vector<Vector>> columns, const std::string& time_zone,
                   ArrowArrayStream* out, std::vector<size_t> places = {},
                   std::shared_ptr<const std::map<size_t, Vector>> elements = nullptr);

}  // namespace circa
