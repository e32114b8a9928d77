// The rules that the indexes, samples and synopses of a catalog's tables share. `kind` is "index",
// "sample" or "synopsis", and each kind has names of its own, which ignore case and span all
// tables.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "circa/types.h"

namespace circa {

// What a CREATE asks for.
struct Creation {
  std::string name;  // if it is empty, one is made up
  std::string table;
  std::vector<std::string> columns;
  bool if_not_exists = false;
};

struct DeclaredName {
  std::string name;
  std::string table;
};

// Nothing if it exists and may. Throws Error if it must not.
std::optional<std::string> NewName(std::string_view kind, const Creation& creation,
                                   std::span<const DeclaredName> taken);

// The table that has it. Nothing if it is missing and may be. Throws Error if it must not.
std::optional<std::string> OwnerOf(std::string_view kind, std::string_view name, bool if_exists,
                                   std::span<const DeclaredName> taken);

// Throws Error for a column that the table lacks.
std::vector<int> PlacesOf(const Creation& creation, std::span<const Field> fields);

// Moves the columns to the places that their names have in `to`. False if one has none.
bool CarryOver(std::vector<int>& columns, std::span<const Field> from, std::span<const Field> to);

}  // namespace circa
