// LIKE and ILIKE.
#include <fmt/core.h>

#include <cstring>

#include "circa/error.h"
#include "expression/node.h"
#include "expression/utf8.h"

namespace circa::scalar {
namespace {

// The first word settles most texts, without a call.
bool StartsWith(Text text, Text start) {
  constexpr size_t kWord = sizeof(uint64_t);
  if (text.size() < start.size()) return false;
  if (start.size() >= kWord &&
      (std::memcmp(text.data(), start.data(), kWord) != 0 ||
       std::memcmp(&text[start.size() - kWord], &start[start.size() - kWord], kWord) != 0))
    return false;
  if (start.size() >= kWord && start.size() <= 2 * kWord) return true;
  return start.empty() || (text[0] == start[0] && text.starts_with(start));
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

  bool Matches(Text text) const {
    if (!stretches_.front().Take(text)) return false;
    if (stretches_.size() == 1) return text.empty();
    const Stretch& last = stretches_.back();
    const size_t tail_size =
        last.literals.size() == 1 ? last.literals[0].size() : BackBytes(text, last.characters);
    if (tail_size > text.size()) return false;
    Text tail = text.substr(text.size() - tail_size);
    if (!last.Take(tail)) return false;
    text.remove_suffix(tail_size);
    for (size_t i = 1; i + 1 < stretches_.size(); ++i) {
      if (!stretches_[i].Seek(text)) return false;
    }
    return true;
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

    // Removes everything up to the end of the first match.
    bool Seek(Text& text) const {
      for (size_t at = 0; (at = FindBytes(text, literals[0])) != Text::npos;) {
        if (literals.size() == 1) {
          text.remove_prefix(at + literals[0].size());
          return true;
        }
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
    return MapRows<int64_t, Text>(call, [&](Text text) { return pattern->Matches(text); });
  }
  std::optional<LikePattern> pattern;
  Text source;
  MapRows<int64_t, Text, Text>(call, [&](Text text, Text wanted) {
    if (!pattern || wanted != source) pattern.emplace(source = wanted, EscapeOf(call.expression));
    return pattern->Matches(text);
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
