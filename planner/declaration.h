// The statements that create, drop and show indexes, samples and synopses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "planner/source.h"
#include "planner/tokens.h"
#include "storage/sample_declaration.h"
#include "storage/synopsis_declaration.h"

namespace circa {

struct Declaration {
  enum class Verb : uint8_t { kCreate, kDrop, kShow, kAdvise };
  enum class Noun : uint8_t { kIndex, kSample, kSynopsis };

  Verb verb = Verb::kShow;
  Noun noun = Noun::kIndex;
  bool is_lenient = false;  // IF EXISTS or IF NOT EXISTS
  // Each is empty if the statement leaves it out.
  std::string name;
  std::string table;
  std::vector<std::string> columns;
  std::string bias;  // the text of an expression
  SampleLimit size;
  SynopsisDeclaration synopsis;  // its kind, size and seed
  std::vector<std::string> summed;
};

// Nothing if the statement is of another kind. Throws Error, with the position, if it is malformed.
std::optional<Declaration> ReadDeclaration(const Source& source, const Tokens& tokens);

}  // namespace circa
