// Writes the schemas of the Arrow C interface.
#pragma once

#include <cstddef>
#include <string>

#include "circa/types.h"
#include "storage/arrow_parts.h"

namespace circa {

// The format that DuckDB exports for the type. `time_zone` labels a TIMESTAMPTZ.
std::string ArrowFormatOf(Type type, const std::string& time_zone);

struct SchemaData : ArrowParent<ArrowSchema> {
  using ArrowParent::ArrowParent;
  std::string format;
  std::string name;
};

// Fills `out`, which owns what is returned. The caller fills the children.
SchemaData& MakeSchema(std::string format, std::string name, size_t children, ArrowSchema& out);

}  // namespace circa
