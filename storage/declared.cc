#include "storage/declared.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/types.h"
#include "circa/error.h"

namespace circa {
namespace {

// Null if there is none.
template <typename Named>
const Named* FindNamed(std::span<const Named> all, std::string_view name) {
  const auto found =
      std::ranges::find_if(all, [&](const Named& one) { return SameName(one.name, name); });
  return found == all.end() ? nullptr : &*found;
}

template <typename Named>
std::string NamesOf(std::span<const Named> all) {
  std::string names;
  for (const Named& one : all) names += (names.empty() ? "" : ", ") + one.name;
  return names;
}

}  // namespace

std::optional<std::string> NewName(std::string_view kind, const Creation& creation,
                                   std::span<const DeclaredName> taken) {
  std::string name = creation.name;
  if (name.empty()) {
    name = creation.table;
    for (const std::string& column : creation.columns) name += "_" + column;
    name += fmt::format("_{}", kind);
  }
  const DeclaredName* other = FindNamed(taken, name);
  if (other == nullptr) return name;
  if (creation.if_not_exists) return std::nullopt;
  throw Error(
      fmt::format(R"({} "{}" already exists, on table "{}". Drop it, or choose another name)", kind,
                  other->name, other->table));
}

std::optional<std::string> OwnerOf(std::string_view kind, std::string_view name, bool if_exists,
                                   std::span<const DeclaredName> taken) {
  if (const DeclaredName* found = FindNamed(taken, name)) return found->table;
  if (if_exists) return std::nullopt;
  throw Error(fmt::format("there is no {} \"{}\". {}{}", kind, name,
                          taken.empty() ? "None has been created" : "There are: ", NamesOf(taken)));
}

std::vector<int> PlacesOf(const Creation& creation, std::span<const Field> fields) {
  std::vector<int> places;
  for (const std::string& column : creation.columns) {
    const Field* field = FindNamed(fields, column);
    if (field == nullptr) {
      throw Error(fmt::format(R"(table "{}" has no column "{}". Its columns are: {})",
                              creation.table, column, NamesOf(fields)));
    }
    places.push_back(static_cast<int>(field - fields.data()));
  }
  return places;
}

bool CarryOver(std::vector<int>& columns, std::span<const Field> from, std::span<const Field> to) {
  for (int& column : columns) {
    const Field* field = FindNamed(to, from[column].name);
    if (field == nullptr) return false;
    column = static_cast<int>(field - to.data());
  }
  return true;
}

}  // namespace circa
