#pragma once

#include <string_view>

namespace circa {

bool IsUtf8(std::string_view text);

}  // namespace circa
