// Regular expressions. A call's children are the text, the pattern, perhaps a group or a
// replacement, and last the constant options.
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "base/paced.h"
#include "circa/error.h"
#include "expression/node.h"
#include "expression/text_runs.h"
#include "expression/utf8.h"

namespace circa::scalar {
namespace {

constexpr int kLastGroup = 9;

re2::StringPiece PieceOf(Text text) { return {text.data(), text.size()}; }

Text OptionsOf(const Expression& call) { return call.children.back()->value.text(); }

std::shared_ptr<const RE2> Compile(Text pattern, const Expression& call) {
  const Text name = FunctionName(call);
  const Text own = name == "regexp_replace" ? "g" : name == "regexp_extract" ? "k" : "";
  RE2::Options options;
  options.set_log_errors(false);
  for (const char option : OptionsOf(call)) {
    if (option == 'c' || option == 'i') {
      options.set_case_sensitive(option == 'c');
    } else if (option == 'l') {
      options.set_literal(true);
    } else if (Text("smnp").find(option) != Text::npos) {
      options.set_dot_nl(option == 's');
    } else if (own.find(option) == Text::npos && option != ' ') {
      throw Error(fmt::format("'{}' are not options of {}: choose among the letters cilmnps{}",
                              OptionsOf(call), name, own));
    }
  }
  auto compiled = std::make_shared<const RE2>(PieceOf(pattern), options);
  if (!compiled->ok()) {
    throw Error(fmt::format("'{}' is not a regular expression: {}", pattern, compiled->error()));
  }
  return compiled;
}

std::shared_ptr<const void> Prepare(const Expression& call) {
  // Where the pattern varies, this still checks the options.
  const bool is_constant = IsConstant(call.children[1]);
  auto compiled = Compile(is_constant ? Text(call.children[1]->value.text()) : "", call);
  return is_constant ? compiled : nullptr;
}

// This thread's own copy of the prepared pattern. Each search takes the pattern's lock, for which
// threads that shared it would contend.
std::shared_ptr<const RE2> CopyForThread(const Call& call) {
  constexpr size_t kMostCopies = 8;
  struct Copy {
    std::weak_ptr<const void> source;
    std::shared_ptr<const RE2> pattern;
  };
  thread_local std::vector<Copy> copies;
  std::erase_if(copies, [](const Copy& copy) { return copy.source.expired(); });
  for (const Copy& copy : copies) {
    if (copy.source.lock() == call.expression.prepared) return copy.pattern;
  }
  if (copies.size() == kMostCopies) return nullptr;
  const RE2& shared = *call.prepared<RE2>();
  copies.push_back(
      {call.expression.prepared, std::make_shared<const RE2>(shared.pattern(), shared.options())});
  return copies.back().pattern;
}

// The prepared pattern, or else that of the last row.
class Patterns {
 public:
  explicit Patterns(const Call& call) : call_(call) {
    constexpr size_t kRowsWorthACopy = 64;
    if (call.prepared<RE2>() != nullptr && call.rows >= kRowsWorthACopy)
      last_ = CopyForThread(call);
  }

  // For a search of `text`, which at worst takes as long for each byte as other work for a row.
  const RE2& For(Text text, Text pattern) {
    Spend(text.size());
    if (const auto* prepared = call_.prepared<RE2>()) return last_ ? *last_ : *prepared;
    if (!last_ || last_->pattern() != pattern) {
      Checkpoint();
      last_ = Compile(pattern, call_.expression);
    }
    return *last_;
  }

 private:
  const Call& call_;
  std::shared_ptr<const RE2> last_;
};

// Text that every match contains: the longest run of plain characters before the pattern's first
// group, class or escape. Looking for it is many times quicker than a call of RE2.
Text RequiredText(const Call& call) {
  const auto* compiled = call.prepared<RE2>();
  if (compiled == nullptr || !compiled->options().case_sensitive()) return {};
  Text rest = compiled->pattern();
  if (compiled->options().literal()) return rest;
  // Flags and an empty quote are no operand, so a repetition after them applies to what precedes.
  for (const Text unsafe : {"|", "(?", "\\Q"}) {
    if (rest.find(unsafe) != Text::npos) return {};
  }
  Text longest;
  while (true) {
    Text run = rest.substr(0, rest.find_first_of("\\.[](){}*+?^$"));
    const char next = run.size() < rest.size() ? rest[run.size()] : '(';
    rest.remove_prefix(std::min(run.size() + 1, rest.size()));
    if (Text("*+?{").find(next) != Text::npos) run.remove_suffix(BackBytes(run, 1));
    if (run.size() > longest.size()) longest = run;
    if (Text(".*+?^$").find(next) == Text::npos) return longest;
  }
}

template <RE2::Anchor kAnchor>
void Matches(Call& call) {
  Patterns patterns(call);
  const Text required = RequiredText(call);
  FilterTexts(call, [&](TextRun& run) {
    if (!required.empty()) run.KeepContaining(required);
    run.KeepIf([&](Text text, size_t i) {
      return patterns.For(text, call.arguments[1].At<Text>(run.row(i)))
          .Match(PieceOf(text), 0, text.size(), kAnchor, nullptr, 0);
    });
  });
}

void Extract(Call& call) {
  Patterns patterns(call);
  const bool keeps_text = OptionsOf(call.expression).find('k') != Text::npos;
  std::array<re2::StringPiece, kLastGroup + 1> groups;
  MapRows<Text, Text, Text, int64_t>(call, [&](Text text, Text pattern, int64_t group) {
    const bool found = patterns.For(text, pattern)
                           .Match(PieceOf(text), 0, text.size(), RE2::UNANCHORED, groups.data(),
                                  static_cast<int>(group) + 1);
    return found ? Text(groups[group].data(), groups[group].size()) : keeps_text ? text : Text();
  });
}

void Replace(Call& call) {
  Patterns patterns(call);
  const bool is_global = OptionsOf(call.expression).find('g') != Text::npos;
  std::string problem;
  BuildTexts<Text, Text, Text>(call, [&](std::string& out, Text text, Text pattern, Text rewrite) {
    const RE2& compiled = patterns.For(text, pattern);
    if (!compiled.CheckRewriteString(PieceOf(rewrite), &problem)) return false;
    out = text;
    if (is_global) {
      RE2::GlobalReplace(&out, compiled, PieceOf(rewrite));
    } else {
      RE2::Replace(&out, compiled, PieceOf(rewrite));
    }
    return true;
  });
}

constexpr Function kMatches{
    .name = "regexp_matches", .kernel = Matches<RE2::UNANCHORED>, .prepare = Prepare};
constexpr Function kFullMatch{
    .name = "regexp_full_match", .kernel = Matches<RE2::ANCHOR_BOTH>, .prepare = Prepare};
constexpr Function kExtract{.name = "regexp_extract", .kernel = Extract, .prepare = Prepare};
constexpr Function kReplace{
    .name = "regexp_replace",
    .kernel = Replace,
    .failure = "a backslash in the replacement must come before a group's number or a backslash",
    .prepare = Prepare};

// `third` is null, or goes between the pattern and the options.
ExpressionPtr MakeRegexpCall(const Request& request, const Function& function,
                             ExpressionPtr third) {
  Arguments children = {ArgumentAs(request, 0, kVarchar), ArgumentAs(request, 1, kVarchar)};
  const Type type = third ? kVarchar : kBoolean;
  if (third) children.push_back(std::move(third));
  const bool has_options = request.arguments.size() > children.size();
  const Value options = has_options
                            ? ConstantArgument(request, children.size(), kVarchar, "options")
                            : Value::Text("");
  children.push_back(MakeConstant(options));
  return MakeCallNode(function, type, std::move(children));
}

template <const Function& kFunction>
ExpressionPtr BindMatch(Request& request) {
  return MakeRegexpCall(request, kFunction, nullptr);
}

ExpressionPtr BindMatchIgnoringCase(Request& request) {
  request.arguments.push_back(MakeStringLiteral("i"));
  return BindMatch<kMatches>(request);
}

ExpressionPtr BindExtract(Request& request) {
  Arguments& arguments = request.arguments;
  if (arguments.size() == 2 || (arguments.size() == 3 && IsText(arguments[2]->type))) {
    arguments.insert(arguments.begin() + 2, MakeNumberLiteral("0"));
  }
  const Value group = ConstantArgument(request, 2, kInteger, "group");
  if (group.is_null() || group.integer() < 0 || group.integer() > kLastGroup) {
    throw Error("the group of regexp_extract must be a number from 0 to 9");
  }
  return MakeRegexpCall(request, kExtract, MakeConstant(group));
}

ExpressionPtr BindReplace(Request& request) {
  return MakeRegexpCall(request, kReplace, ArgumentAs(request, 2, kVarchar));
}

constexpr std::string_view kMatchesName = "regexp_matches";
constexpr std::string_view kIgnoringCaseName = "~*";

constexpr Binder kBinders[] = {
    {"regexp_matches", 2, 3, BindMatch<kMatches>},
    {"regexp_full_match", 2, 3, BindMatch<kFullMatch>},
    {"regexp_extract", 2, 4, BindExtract},
    {"regexp_replace", 3, 4, BindReplace},
    {"~*", 2, 2, BindMatchIgnoringCase},
    {"!~", 2, 2, BindNegated<kMatchesName>},
    {"!~*", 2, 2, BindNegated<kIgnoringCaseName>},
};

}  // namespace

Family RegexpFamily() { return {{}, kBinders}; }

}  // namespace circa::scalar
