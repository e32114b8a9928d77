// As storage/segment_faults.h, for what a manifest says of a table.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "storage/folder.h"

namespace circa {

// Before any of its files is opened.
std::string_view RecordFault(const TableRecord& table);

// Once these, and the files of its indexes and samples, are open.
std::string_view OpenedFault(const TableRecord& table, const Segments& segments);

// Whether the segments are whole runs, with these columns.
bool AreRunsOf(const Segments& segments, std::span<const Field> fields);

}  // namespace circa
