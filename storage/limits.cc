#include "storage/limits.h"

#include <fmt/core.h>

#include "circa/error.h"

namespace circa {

void CheckNameLength(std::string_view kind, std::string_view name) {
  if (name.size() <= kMaxNameBytes) return;
  size_t shown = 30;
  while (shown > 0 && (name[shown] & 0xc0) == 0x80) --shown;  // to the start of a character
  throw Error(fmt::format(R"(the name of {} "{}..." has {} bytes, and the limit is {}. Shorten it)",
                          kind, name.substr(0, shown), name.size(), kMaxNameBytes));
}

}  // namespace circa
