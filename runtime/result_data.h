#pragma once

#include <memory>
#include <vector>

#include "base/time_zone.h"
#include "circa/result.h"
#include "runtime/answer.h"

namespace circa {

struct Result::Data {
  std::shared_ptr<const std::vector<ResultColumn>> columns;
  Answer answer;
  TimeZone zone;
};

}  // namespace circa
