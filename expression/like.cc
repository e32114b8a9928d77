// LIKE and ILIKE.
#include <fmt/core.h>

#include "circa/error.h"
#include "expression/node.h"
#include "expression/text_runs.h"
#include "expression/utf8.h"

namespace circa::scalar {
namespace {

bool StartsWith(Text text, Text start) {
  return text.size() >= start.size() && SameBytes(text.data(), start.data(), start.size());
}

// The stretches between a pattern's % signs match in turn, each as early as it can.
class LikePattern {
 public:
  LikePattern(Text pattern, Text escape) : stretches_(1) {
    for (Text rest = pattern; !rest.empty();) {
      Text character = TakeCharacter(rest);
      const bool is_escaped = character == escape;
      if (is_escaped) character = TakeCharacter(rest);
      if (character.empty()) {
        throw Error(fmt::format(
            "the LIKE pattern '{}' ends in its escape character: double it to match it", pattern));
      }
      if (!is_escaped && character == "%") {
        stretches_.emplace_back();
        continue;
      }
      Stretch& stretch = stretches_.back();
      ++stretch.characters;
      if (!is_escaped && character == "_") {
        stretch.literals.emplace_back();
      } else {
        stretch.literals.back() += character;
      }
    }
  }

  void KeepMatches(TextRun& run) const {
    const Stretch& first = stretches_.front();
    const Stretch& last = stretches_.back();
    if (first.literals.size() > 1) {
      run.KeepIf([&](Text& text, size_t /*i*/) { return first.Take(text); });
    } else if (const Text start = first.literals[0]; !start.empty()) {
      run.KeepIf([start](Text text, size_t /*i*/) { return StartsWith(text, start); });
      for (Text& text : run.texts()) text.remove_prefix(start.size());
    }
    if (stretches_.size() == 1)
      return run.KeepIf([](Text text, size_t /*i*/) { return text.empty(); });
    if (last.characters > 0)
      run.KeepIf([&](Text& text, size_t /*i*/) { return last.TakeBack(text); });
    for (const Stretch& stretch : std::span(stretches_).subspan(1, stretches_.size() - 2)) {
      if (stretch.literals.size() == 1) {
        run.SkipPast(stretch.literals[0]);
      } else {
        run.KeepIf([&](Text& text, size_t /*i*/) { return stretch.Seek(text); });
      }
    }
  }

 private:
  struct Stretch {
    std::vector<std::string> literals = std::vector<std::string>(1);  // with a _ between each two
    int64_t characters = 0;

    // Removes a match from the front of `text`.
    bool Take(Text& text) const {
      if (characters == 0) return true;
      for (size_t i = 0; i < literals.size(); ++i) {
        if ((i > 0 && TakeCharacter(text).empty()) || !StartsWith(text, literals[i])) return false;
        text.remove_prefix(literals[i].size());
      }
      return true;
    }

    bool TakeBack(Text& text) const {
      const size_t size = literals.size() == 1 ? literals[0].size() : BackBytes(text, characters);
      if (size > text.size()) return false;
      Text tail = text.substr(text.size() - size);
      text.remove_suffix(size);
      return Take(tail);
    }

    // Removes everything up to the end of the first match.
    bool Seek(Text& text) const {
      for (size_t at = 0; (at = FindBytes(text, literals[0])) != Text::npos;) {
        text.remove_prefix(at);
        if (Text rest = text; Take(rest)) {
          text = rest;
          return true;
        }
        if (TakeCharacter(text).empty()) break;
      }
      return false;
    }
  };

  std::vector<Stretch> stretches_;
};

Text EscapeOf(const Expression& call) {
  return call.children.size() > 2 ? Text(call.children[2]->value.text()) : Text();
}

std::shared_ptr<const void> PrepareLike(const Expression& call) {
  if (!IsConstant(call.children[1])) return nullptr;
  return std::make_shared<LikePattern>(call.children[1]->value.text(), EscapeOf(call));
}

void Like(Call& call) {
  if (const auto* pattern = call.prepared<LikePattern>()) {
    return FilterTexts(call, [&](TextRun& run) { pattern->KeepMatches(run); });
  }
  std::optional<LikePattern> pattern;
  Text source;
  TextRun one;
  MapRows<int64_t, Text, Text>(call, [&](Text text, Text wanted) {
    if (!pattern || wanted != source) pattern.emplace(source = wanted, EscapeOf(call.expression));
    one.Hold(text);
    pattern->KeepMatches(one);
    return one.size();
  });
}

constexpr Function kLike{.name = "like", .kernel = Like, .prepare = PrepareLike};
constexpr Function kLikeEscape{.name = "like_escape", .kernel = Like, .prepare = PrepareLike};

template <bool kIgnoresCase>
ExpressionPtr BindLike(Request& request) {
  Arguments children = {ArgumentAs(request, 0, kVarchar), ArgumentAs(request, 1, kVarchar)};
  if (kIgnoresCase) {
    for (ExpressionPtr& child : children) child = MakeCall("lower", {child}, {});
  }
  if (request.arguments.size() == 2) return MakeCallNode(kLike, kBoolean, std::move(children));
  const Value escape = ConstantArgument(request, 2, kVarchar, "escape character");
  if (!escape.is_null() && escape.text().size() > 1) {
    throw Error(fmt::format("ESCAPE '{}' is too long: give one ASCII character", escape.text()));
  }
  children.push_back(MakeConstant(escape));
  return MakeCallNode(kLikeEscape, kBoolean, std::move(children));
}

constexpr std::string_view kLikeName = "like";
constexpr std::string_view kILikeName = "ilike";

constexpr Binder kBinders[] = {
    {"like", 2, 3, BindLike<false>},       {"ilike", 2, 3, BindLike<true>},
    {"~~", 2, 3, BindLike<false>},         {"~~*", 2, 3, BindLike<true>},
    {"!~~", 2, 3, BindNegated<kLikeName>}, {"!~~*", 2, 3, BindNegated<kILikeName>},
};

}  // namespace

Family LikeFamily() { return {{}, kBinders}; }

}  // namespace circa::scalar
