// Refuses by name the SQL that Circa does not run.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "planner/source.h"
#include "planner/tokens.h"

namespace circa {

// Refuses the statements and features that a word gives away. PostgreSQL's parser would call some
// of them syntax errors, and records no position for others.
void RefuseUnsupportedWords(const Source& source, const Tokens& tokens);

// Refuses a message of the parse tree in which any field is set but the `handled` ones.
void RefuseOtherFields(const Source& source, size_t offset, const ProtobufCMessage& message,
                       std::initializer_list<const void*> handled);

// Refuses what a field of the parse tree stands for, given the field's name.
[[noreturn]] void RefuseField(const Source& source, size_t offset, std::string_view field);

}  // namespace circa
