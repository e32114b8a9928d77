#include "planner/declaration.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/types.h"
#include "planner/clause_reader.h"

namespace circa {
namespace {

using Noun = Declaration::Noun;
using Verb = Declaration::Verb;

class DeclarationReader : ClauseReader {
 public:
  DeclarationReader(const Source& source, const Tokens& tokens) : ClauseReader(source, tokens, 2) {}

  Declaration Read(Verb verb) {
    const Noun noun = tokens_[1].IsAnyOf({"sample", "samples"})  ? Noun::kSample
                      : tokens_[1].IsAnyOf({"index", "indexes"}) ? Noun::kIndex
                                                                 : Noun::kSynopsis;
    result_ = {verb, noun};
    if (verb == Verb::kCreate) {
      noun == Noun::kSample  ? ReadSample()
      : noun == Noun::kIndex ? ReadOnColumns("CREATE INDEX i ON t (a, b)")
                             : ReadSynopsis();
    } else if (verb == Verb::kDrop) {
      result_.is_lenient = TakeAll({"if", "exists"});
      result_.name = ReadName("the name of what to drop");
    } else {
      if (Take({"on", "from"})) result_.table = ReadName("the name of a table");
      if (verb == Verb::kAdvise) ReadSize();
    }
    if (Peek().kind != TokenKind::kEnd) Expected("the end of the statement");
    return std::move(result_);
  }

 private:
  bool TakeAll(std::initializer_list<std::string_view> words) {
    size_t position = position_;
    for (const std::string_view word : words) {
      if (!tokens_[position++].Is(word)) return false;
    }
    position_ = position;
    return true;
  }

  std::string ReadName(std::string_view what) {
    const Token& token = Peek();
    const bool is_word = token.kind == TokenKind::kWord && token.keyword != Keyword::kReserved;
    if (!is_word && token.kind != TokenKind::kName) Expected(what);
    ++position_;
    if (Peek().Is(".")) source_.Refuse(token.offset, "a qualified name");
    return token.Name();
  }

  void ReadColumns(std::vector<std::string>& columns) {
    const bool has_brackets = Take({"("});
    do {
      const size_t offset = Peek().offset;
      std::string name = ReadName("the name of a column");
      if (Peek().Is("(")) source_.Refuse(offset, "an expression in place of a column");
      const auto same = [&](const std::string& other) { return SameName(name, other); };
      if (std::ranges::any_of(columns, same))
        source_.Fail(offset, fmt::format("the column {} is given twice", Cite(name)));
      columns.push_back(std::move(name));
    } while (Take({","}));
    if (has_brackets && !Take({")"})) Expected("a comma or a closing bracket");
  }

  void ReadTarget(std::string_view example) {
    result_.is_lenient = TakeAll({"if", "not", "exists"});
    if (!Peek().Is("on")) result_.name = ReadName(fmt::format("a name, as in {}", example));
    if (!Take({"on"})) Expected(fmt::format("ON, as in {}", example));
    result_.table = ReadName("the name of a table");
  }

  void ReadOnColumns(std::string_view example) {
    ReadTarget(example);
    if (!Peek().Is("(")) Expected(fmt::format("the columns in brackets, as in {}", example));
    ReadColumns(result_.columns);
  }

  void ReadKind() {
    std::vector<std::string_view> names;
    for (const SummaryRules& rules : AllSummaryRules()) {
      result_.synopsis.kind = static_cast<SummaryKind>(names.size());
      if (Take({names.emplace_back(rules.name)})) return;
    }
    Expected(fmt::format("a kind of synopsis ({})", fmt::join(names, ", ")));
  }

  void ReadSynopsis() {
    ReadOnColumns("CREATE SYNOPSIS s ON t (a) USING kmv");
    if (!Take({"using"})) Expected("USING and a kind of synopsis, as in USING kmv");
    const size_t offset = Peek().offset;
    ReadKind();
    const SummaryRules& rules = RulesOf(result_.synopsis.kind);
    if (result_.columns.size() > rules.most_columns) {
      source_.Fail(
          offset, rules.most_columns == 1
                      ? fmt::format("{} takes one column. Create a synopsis for each", rules.name)
                      : fmt::format("{} takes at most {} columns", rules.name, rules.most_columns));
    }
    if (Peek().Is("sum") && result_.synopsis.kind != SummaryKind::kCube)
      source_.Fail(Peek().offset, "only a cube takes SUM. Leave it out, or write USING cube");
    if (Take({"sum"})) ReadColumns(result_.summed);
    result_.synopsis.size = rules.usual_size;
    if (TakeAll({"with", "size"})) {
      result_.synopsis.size =
          ReadWhole("SIZE", rules.least_size, rules.most_size,
                    fmt::format("the SIZE of {} is a whole number of {}", rules.name, rules.unit));
    }
    if (Take({"seed"}))
      result_.synopsis.seed = ReadWhole("SEED", 0, UINT32_MAX, "SEED is a whole number");
  }

  uint64_t ReadWhole(std::string_view clause, uint64_t least, uint64_t most,
                     std::string_view rule) {
    const auto [value, is_percentage, offset] = ReadAmount(clause, "1024");
    if (is_percentage || value != std::floor(value) || value < static_cast<double>(least) ||
        value > static_cast<double>(most))
      source_.Fail(offset, fmt::format("{}, from {} to {}", rule, least, most));
    return static_cast<uint64_t>(value);
  }

  bool IsAt(std::string_view first, std::string_view second) const {
    return Peek().Is(first) && tokens_[position_ + 1].Is(second);
  }

  // Whether the next token is the table's name before one of its columns.
  bool IsAtQualifier() const {
    const bool is_name = Peek().kind == TokenKind::kWord || Peek().kind == TokenKind::kName;
    if (!is_name || !tokens_[position_ + 1].Is(".") || tokens_[position_ + 3].Is("(")) return false;
    if (!SameName(Peek().Name(), result_.table)) {
      source_.Fail(Peek().offset, fmt::format("BIASED BY takes columns of {}, not of {}",
                                              Cite(result_.table), Cite(Peek().Name())));
    }
    return true;
  }

  // The expression is bound with its table, so only its end is found here. Its text is kept without
  // the table's name.
  void ReadBias() {
    const size_t first = position_;
    size_t copied = Peek().offset;
    int brackets = 0;
    while (Peek().kind != TokenKind::kEnd && !IsAt("with", "size") && !IsAt("stratified", "by") &&
           !IsAt("biased", "by")) {
      if (Peek().kind == TokenKind::kParameter || Peek().IsAnyOf({"select", "over"}))
        source_.Refuse(Peek().offset, Peek().Cited() + " in BIASED BY");
      brackets += Peek().Is("(") - Peek().Is(")");
      if (brackets < 0 || (brackets == 0 && Peek().Is(","))) break;
      if (IsAtQualifier()) {
        result_.bias += source_.text().substr(copied, Peek().offset - copied);
        copied = tokens_[++position_].offset + 1;
      }
      ++position_;
    }
    if (position_ == first) Expected("an expression, as in BIASED BY price * quantity");
    const Token& last = tokens_[position_ - 1];
    result_.bias += source_.text().substr(copied, last.offset + last.text.size() - copied);
    if (result_.bias.empty()) Expected("the name of a column");
  }

  void ReadSample() {
    ReadTarget("CREATE SAMPLE s ON t STRATIFIED BY a, b WITH SIZE 1%");
    while (true) {
      const size_t offset = Peek().offset;
      if (TakeAll({"stratified", "by"})) {
        Once("STRATIFIED BY", offset);
        ReadColumns(result_.columns);
      } else if (TakeAll({"biased", "by"})) {
        Once("BIASED BY", offset);
        ReadBias();
      } else {
        break;
      }
    }
    if (result_.columns.empty() && result_.bias.empty()) Expected("STRATIFIED BY or BIASED BY");
    ReadSize();
    if (!Take({"error"})) return;
    Take({"within"});
    const Amount error = ReadAmount("ERROR", "5%");
    if (!error.is_percentage || error.value <= 0 || error.value > 1)
      source_.Fail(error.offset, "ERROR takes a percentage above 0% and up to 100%");
    result_.size.error = error.value;
  }

  void ReadSize() {
    if (!TakeAll({"with", "size"})) Expected("WITH SIZE, as in WITH SIZE 1%");
    const Amount size = ReadRowsOrShare("SIZE", "1%");
    if (size.value == 0) source_.Fail(size.offset, "SIZE must be above 0");
    if (size.is_percentage) {
      result_.size.share = size.value;
    } else {
      result_.size.rows = static_cast<uint64_t>(size.value);
      Take({"rows"});
    }
  }

  Declaration result_;
};

}  // namespace

std::optional<Declaration> ReadDeclaration(const Source& source, const Tokens& tokens) {
  const Token& verb = tokens[0];
  const Token& noun = tokens[1];
  DeclarationReader reader(source, tokens);
  if (verb.Is("create") && noun.Is("unique") && tokens[2].Is("index"))
    source.Refuse(noun.offset, "UNIQUE", "Leave it out: Circa finds out whether a key is unique");
  if (verb.IsAnyOf({"create", "drop"}) && noun.IsAnyOf({"index", "sample", "synopsis"}))
    return reader.Read(verb.Is("create") ? Verb::kCreate : Verb::kDrop);
  if (verb.Is("show") && noun.IsAnyOf({"indexes", "samples", "synopses"}))
    return reader.Read(Verb::kShow);
  if (!verb.Is("advise")) return std::nullopt;
  if (!noun.Is("samples")) source.Fail(noun.offset, "expected SAMPLES, but found " + noun.Cited());
  return reader.Read(Verb::kAdvise);
}

}  // namespace circa
