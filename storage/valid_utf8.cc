#include "storage/valid_utf8.h"

#include <utf8proc.h>

#include <iterator>

namespace circa {

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    utf8proc_int32_t code_point = 0;
    const utf8proc_ssize_t length =
        static_cast<unsigned char>(text.front()) < 0x80
            ? 1
            : utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                               std::ssize(text), &code_point);
    if (length <= 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace circa
