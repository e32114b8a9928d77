#include "planner/unsupported.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

namespace circa {
namespace {

// An empty `before` or `after` matches any token.
struct Phrase {
  std::string_view before;
  std::string_view word;
  std::string_view after;
  std::string_view feature;
};

constexpr Phrase kPhrases[] = {
    {"", "full", "", "FULL JOIN"},
    {"", "asof", "", "ASOF JOIN"},
    {"", "positional", "", "POSITIONAL JOIN"},
    {"with", "recursive", "", "WITH RECURSIVE"},
    {"", "union", "", "UNION"},
    {"", "intersect", "", "INTERSECT"},
    {"", "except", "", "EXCEPT"},
    {"", "qualify", "", "QUALIFY"},
    {"", "pivot", "", "PIVOT"},
    {"", "unpivot", "", "UNPIVOT"},
    {"", "lateral", "", "LATERAL"},
    {"", "tablesample", "", "TABLESAMPLE"},
    {"", "using", "sample", "USING SAMPLE"},
    {"", "collate", "", "COLLATE"},
    {"", "glob", "", "GLOB"},
    {"", "lambda", "", "a lambda"},
    {"", "columns", "(", "COLUMNS"},
    {"ignore", "nulls", "", "IGNORE NULLS"},
    {"(", "from", "", "FROM before SELECT"},
    {"(", "table", "", "TABLE in place of SELECT"},
    {"(", "values", "(", "VALUES"},
    {"*", "exclude", "(", "* EXCLUDE"},
    {"*", "rename", "(", "* RENAME"},
    {"", "[", "", "a list or a subscript"},
    {"", "{", "", "a struct"},
    {"", "#", "", "a column position with #"},
    {"", "$", "", "a named parameter"},
};

struct FieldFeature {
  std::string_view field;
  std::string_view feature;
};

constexpr FieldFeature kFieldFeatures[] = {
    {"a_indirection", "access to a field"},

    {"agg_order", "ORDER BY in an aggregate"},
    {"array_bounds", "an array type"},
    {"catalogname", "a table name with a schema"},
    {"group_distinct", "GROUP BY DISTINCT"},
    {"into_clause", "SELECT INTO"},
    {"is_local", "SET LOCAL"},
    {"join_using_alias", "an alias of USING"},
    {"locking_clause", "FOR UPDATE or FOR SHARE"},
    {"named_arg_expr", "a named argument"},
    {"range_function", "a table function"},
    {"returning_list", "RETURNING"},
    {"row_expr", "a row value"},
    {"schemaname", "a table name with a schema"},
    {"set_to_default", "DEFAULT"},
    {"use_op", "ORDER BY with USING"},
    {"using_clause", "DELETE with USING"},
    {"values_lists", "VALUES"},
};

void RefuseOtherStatements(const Source& source, const Token& first) {
  if (first.IsAnyOf({"select", "with", "(", "set", "reset", "drop", "delete"})) return;
  if (first.kind == TokenKind::kEnd) source.Fail(first.offset, "the statement is empty");
  if (first.Is("from")) source.Refuse(first.offset, "FROM before SELECT");
  if (first.keyword != Keyword::kNone) {
    std::string name = first.word;
    for (char& c : name) c = c == '_' ? c : static_cast<char>(c - 'a' + 'A');
    source.Refuse(
        first.offset, name,
        "A statement is SELECT, EXPLAIN, DELETE, SET TimeZone or DROP TABLE, or is about an "
        "INDEX, a SAMPLE or a SYNOPSIS");
  }
  constexpr std::string_view kStarts[] = {"SELECT"};
  source.Fail(first.offset, fmt::format("a statement cannot start with {}{}", first.Cited(),
                                        Suggestion(first.text, kStarts)));
}

template <typename T>
T Read(const ProtobufCMessage& message, unsigned offset) {
  return *reinterpret_cast<const T*>(reinterpret_cast<const char*>(&message) + offset);
}

bool IsSet(const ProtobufCMessage& message, const ProtobufCFieldDescriptor& field) {
  if (field.label == PROTOBUF_C_LABEL_REPEATED) {
    return Read<size_t>(message, field.quantifier_offset) > 0;
  }
  if (field.type == PROTOBUF_C_TYPE_MESSAGE) return Read<void*>(message, field.offset) != nullptr;
  if (field.type == PROTOBUF_C_TYPE_STRING) return *Read<char*>(message, field.offset) != '\0';
  // The remaining fields of a raw parse tree are 32-bit numbers, booleans and enumerations.
  return Read<int32_t>(message, field.offset) != 0 && std::string_view(field.name) != "location";
}

}  // namespace

void RefuseUnsupportedWords(const Source& source, const Tokens& tokens) {
  RefuseOtherStatements(source, tokens[0]);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.Is("replace") && tokens[i - 1].Is("*") && !tokens.EndsOperand(i - 2)) {
      source.Refuse(token.offset, "* REPLACE");
    }
    if (token.kind == TokenKind::kString && token.text.find_first_of("bBxX") == 0) {
      source.Refuse(token.offset, "a bit string");
    }
    if (token.kind != TokenKind::kSymbol && token.keyword == Keyword::kNone) continue;
    for (const Phrase& phrase : kPhrases) {
      if (token.Is(phrase.word) && (phrase.before.empty() || tokens[i - 1].Is(phrase.before)) &&
          (phrase.after.empty() || tokens[i + 1].Is(phrase.after))) {
        source.Refuse(token.offset, phrase.feature);
      }
    }
  }
}

void RefuseOtherFields(const Source& source, size_t offset, const ProtobufCMessage& message,
                       std::initializer_list<const void*> handled) {
  for (const auto& field : std::span(message.descriptor->fields, message.descriptor->n_fields)) {
    const void* address = reinterpret_cast<const char*>(&message) + field.offset;
    if (std::ranges::find(handled, address) == handled.end() && IsSet(message, field)) {
      RefuseField(source, offset, field.name);
    }
  }
}

void RefuseField(const Source& source, size_t offset, std::string_view field) {
  const auto* known = std::ranges::find(kFieldFeatures, field, &FieldFeature::field);
  if (known != std::end(kFieldFeatures)) source.Refuse(offset, known->feature);
  source.Refuse(offset, fmt::format("the SQL feature {}", Cite(field)));
}

}  // namespace circa
