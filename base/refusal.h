#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "circa/error.h"

namespace circa {

// An Error about what a statement asks for. Its kind decides whether a host engine gets to try.
class Refusal : public Error {
 public:
  enum class Kind : uint8_t {
    kMissingFeature,  // valid SQL that Circa does not run
    kUnknownName,     // a function, type or format that is either missing or misspelt
    kOverLimit,       // a stated limit on statements
  };

  Refusal(Kind kind, const std::string& message) : Error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

inline Refusal MissingFeature(const std::string& message) {
  return {Refusal::Kind::kMissingFeature, message};
}
inline Refusal UnknownName(const std::string& message) {
  return {Refusal::Kind::kUnknownName, message};
}

// The one failure of a function on its operands that is a missing feature, and no fault of theirs.
inline constexpr std::string_view kInfiniteDates =
    "infinite dates are not supported. Filter them out";

}  // namespace circa
