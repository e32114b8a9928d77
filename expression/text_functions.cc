// Functions of text. Positions count characters from 1.
#include <algorithm>
#include <array>

#include "expression/coercion.h"
#include "expression/node.h"
#include "expression/text_runs.h"
#include "expression/utf8.h"

namespace circa::scalar {
namespace {

constexpr int64_t kLongestText = 0xffffffff;

int64_t ByteLength(Text text) { return static_cast<int64_t>(text.size()); }
int64_t Ascii(Text text) { return text.empty() ? 0 : CodePoint(text); }
bool Contains(Text text, Text sought) { return FindBytes(text, sought) != Text::npos; }
bool StartsWith(Text text, Text start) { return text.starts_with(start); }
bool EndsWith(Text text, Text end) { return text.ends_with(end); }

void Lengths(Call& call) {
  ForTextRuns<int64_t>(call, [](TextRun& run, int64_t* results) {
    std::array<int64_t, TextRun::kMost> counts;
    CountInEach(run.texts(), counts.data());
    run.Put(results, [&](Text /*text*/, size_t i) { return counts[i]; });
  });
}

// The second argument, if it is the same for all rows. Else it is empty.
Text FixedSecond(const Call& call) {
  return call.arguments[1].is_constant ? call.arguments[1].At<Text>(0) : Text();
}

void EachContains(Call& call) {
  const Text sought = FixedSecond(call);
  if (sought.empty()) return EachRow<Contains>(call);
  FilterTexts(call, [&](TextRun& run) { run.KeepContaining(sought); });
}

int64_t Position(Text text, Text sought) {
  const size_t at = FindBytes(text, sought);
  return at == Text::npos ? 0 : CountCharacters(text.substr(0, at)) + 1;
}

// A negative start counts from the end, and a negative length runs backward.
[[gnu::always_inline]] inline std::optional<Text> Substring(Text text, int64_t start,
                                                            int64_t length) {
  if (std::max(start, length) > kLongestText || std::min(start, length) < -kLongestText - 1) {
    return std::nullopt;
  }
  // Where the text starts with ASCII, bytes are characters.
  if (start > 0 && length >= 0 && start + length <= 17 && text.size() >= 16 &&
      ((LoadWord<uint64_t>(text.data()) | LoadWord<uint64_t>(&text[8])) & kHighBits) == 0)
    return Text(text.data() + start - 1, length);
  const int64_t anchor = start < 0 ? CountCharacters(text) + start : start - 1;
  const int64_t first = std::max<int64_t>(0, std::min(anchor, anchor + length));
  text.remove_prefix(FrontBytes(text, first));
  return text.substr(0, FrontBytes(text, std::max(anchor, anchor + length) - first));
}
std::optional<Text> SubstringToEnd(Text text, int64_t start) {
  return Substring(text, start, kLongestText);
}

// A negative count leaves out that many characters at the other end.
Text Left(Text text, int64_t count) {
  return text.substr(0, FrontBytes(text, count < 0 ? CountCharacters(text) + count : count));
}
Text Right(Text text, int64_t count) {
  return text.substr(text.size() -
                     BackBytes(text, count < 0 ? CountCharacters(text) + count : count));
}

template <bool kFront, bool kBack, typename Predicate>
Text TrimIf(Text text, Predicate is_trimmed) {
  while (kFront && !text.empty() && is_trimmed(Left(text, 1))) TakeCharacter(text);
  while (kBack && !text.empty() && is_trimmed(Right(text, 1)))
    text.remove_suffix(BackBytes(text, 1));
  return text;
}
template <bool kFront, bool kBack>
Text TrimSpaces(Text text) {
  return TrimIf<kFront, kBack>(text, IsSpaceSeparator);
}
template <bool kFront, bool kBack>
Text Trim(Text text, Text characters) {
  return TrimIf<kFront, kBack>(text,
                               [&](Text character) { return Contains(characters, character); });
}

// Removes the text up to the next separator, and that too. Returns false after the last field.
bool TakeField(Text& text, Text separator, Text& field) {
  if (separator.empty()) {
    field = TakeCharacter(text);
    return !text.empty();
  }
  const size_t at = FindBytes(text, separator);
  field = text.substr(0, at);
  if (at != Text::npos) text.remove_prefix(at + separator.size());
  return at != Text::npos;
}

Text SplitPart(Text text, Text separator, int64_t position) {
  Text field;
  if (position < 0) {
    position += 2;
    for (Text rest = text; TakeField(rest, separator, field);) ++position;
  }
  for (bool has_more = position > 0; has_more;) {
    has_more = TakeField(text, separator, field);
    if (--position == 0) return field;
  }
  return {};
}

void SplitParts(Call& call) {
  const Text separator = FixedSecond(call);
  const int64_t position = call.arguments[2].is_constant ? call.arguments[2].At<int64_t>(0) : 0;
  if (separator.empty() || position <= 0) return EachRow<SplitPart>(call);
  ForTextRuns<Text>(call, [&](TextRun& run, Text* results) {
    for (int64_t field = 1; field < position && run.size() > 0; ++field) run.SkipPast(separator);
    const auto ends = run.Find(separator);
    run.Put(results, [&](Text text, size_t i) { return text.substr(0, ends[i]); });
  });
}

void Replace(Call& call) {
  std::string out;
  ForTextRuns<Text>(call, [&](TextRun& run, Text* results) {
    run.Put(results, [](Text text, size_t /*i*/) { return text; });
    if (const Text sought = FixedSecond(call); !sought.empty()) run.KeepContaining(sought);
    for (size_t i = 0; i < run.size(); ++i) {
      Text text = run.texts()[i];
      const Text sought = call.arguments[1].At<Text>(run.row(i));
      const Text replacement = call.arguments[2].At<Text>(run.row(i));
      Text field;
      if (sought.empty() || !TakeField(text, sought, field)) continue;
      out.clear();
      do {
        out.append(field).append(replacement);
      } while (TakeField(text, sought, field));
      Spend(out.size() / 8);
      results[run.row(i)] = call.Keep(out += field);
    }
  });
}

bool Translate(std::string& out, Text text, Text from, Text to) {
  while (!text.empty()) {
    const Text character = TakeCharacter(text);
    const int64_t position = Position(from, character);
    out += position == 0 ? character : Left(to.substr(FrontBytes(to, position - 1)), 1);
  }
  return true;
}

bool Repeat(std::string& out, Text text, int64_t count) {
  if (text.empty()) return true;
  if (count > kLongestText / ByteLength(text)) return false;
  for (; count > 0; --count) out += text;
  return true;
}

template <bool kFront>
bool Pad(std::string& out, Text text, int64_t length, Text filler) {
  text = text.substr(0, FrontBytes(text, length));
  const int64_t missing = length - CountCharacters(text);
  if (!kFront) out += text;
  if (missing > 0) {
    const int64_t filler_length = CountCharacters(filler);
    if (filler_length == 0 || !Repeat(out, filler, missing / filler_length)) return false;
    out += Left(filler, missing % filler_length);
  }
  if (kFront) out += text;
  return true;
}

// Room for the live rows of the leading arguments, which are texts, all at once.
char* RoomFor(const Call& call, size_t arguments) {
  size_t bytes = 0;
  for (const Operand& argument : call.arguments.first(arguments)) {
    for (size_t row = 0; row < call.rows; ++row)
      bytes += argument.At<Text>(row).size() * (call.all_live ? 1 : call.live[row]);
  }
  return call.Room(bytes + kTextSlack);
}

void Join(Call& call) {
  char* room = RoomFor(call, 2);
  MapRows<Text, Text, Text>(call, [&, copy = ForTexts().copy](Text a, Text b) {
    copy(a, room);
    copy(b, room + a.size());
    return Text(std::exchange(room, room + a.size() + b.size()), a.size() + b.size());
  });
}

template <bool kToUpper>
void ChangeCase(Call& call) {
  char* room = RoomFor(call, 1);
  std::string other;
  ForTextRuns<Text>(call, [&](TextRun& run, Text* results) {
    std::array<bool, TextRun::kMost> beyond_ascii;
    room = ChangeCases(run.texts(), kToUpper ? 'a' : 'A', room, beyond_ascii.data());
    run.Put(results, [](Text text, size_t /*i*/) { return text; });
    run.KeepIf([&](Text /*text*/, size_t i) { return beyond_ascii[i]; });
    for (size_t i = 0; i < run.size(); ++i) {
      other.clear();
      if (AppendInOtherCase(other, run.texts()[i], kToUpper))
        results[run.row(i)] = call.Keep(other);
    }
  });
}

// Joins the other arguments that are not NULL, with the first between them.
void JoinWithSeparator(Call& call) {
  const Operand& separator = call.arguments[0];
  std::string text;
  for (size_t row = 0; row < call.rows; ++row) {
    call.results<Text>()[row] = {};
    if (separator.IsNull(row)) call.SetNull(row);
    if (!call.IsLive(row)) continue;
    text.clear();
    Text between;
    for (const Operand& argument : call.arguments.subspan(1)) {
      if (argument.IsNull(row)) continue;
      text.append(std::exchange(between, separator.At<Text>(row))).append(argument.At<Text>(row));
    }
    call.results<Text>()[row] = call.Keep(text);
  }
}

constexpr Function kJoin{.name = "||", .kernel = Join};
constexpr Function kConcat{.name = "concat_ws", .kernel = JoinWithSeparator, .is_strict = false};

template <const Function& kFunction>
ExpressionPtr BindAsTexts(Request& request) {
  return MakeCallNode(kFunction, kVarchar, CastAll(request.arguments, kVarchar, request.zone));
}

ExpressionPtr BindConcat(Request& request) {
  request.arguments.insert(request.arguments.begin(), MakeStringLiteral(""));
  return BindAsTexts<kConcat>(request);
}

constexpr Function Counting(std::string_view name, Type result, Kernel kernel, double least = 0) {
  return {name, {kVarchar}, result, kernel, nullptr, nullptr, {least, kLongestText}};
}

constexpr std::string_view kTooFar = "the start and the length must fit 32 bits";
constexpr std::string_view kNoFiller = "the filler is empty, or the result is too long";

constexpr Function kOverloads[] = {
    Counting("length", kBigInt, Lengths),
    Counting("strlen", kBigInt, EachRow<ByteLength>),
    Counting("ascii", kInteger, EachRow<Ascii>, -1),
    Counting("unicode", kInteger, EachRow<CodePoint>, -1),
    Failing({"chr", {kInteger}, kVarchar, EachRow<AppendCharacter>}, "there is no such character"),
    {"lower", {kVarchar}, kVarchar, ChangeCase<false>},
    {"upper", {kVarchar}, kVarchar, ChangeCase<true>},
    {"reverse", {kVarchar}, kVarchar, EachRow<AppendReversed>},
    Failing({"substring", {kVarchar, kBigInt}, kVarchar, EachRow<SubstringToEnd>}, kTooFar),
    Failing({"substring", {kVarchar, kBigInt, kBigInt}, kVarchar, EachRow<Substring>}, kTooFar),
    {"left", {kVarchar, kBigInt}, kVarchar, EachRow<Left>},
    {"right", {kVarchar, kBigInt}, kVarchar, EachRow<Right>},
    {"trim", {kVarchar}, kVarchar, EachRow<TrimSpaces<true, true>>},
    {"ltrim", {kVarchar}, kVarchar, EachRow<TrimSpaces<true, false>>},
    {"rtrim", {kVarchar}, kVarchar, EachRow<TrimSpaces<false, true>>},
    {"trim", {kVarchar, kVarchar}, kVarchar, EachRow<Trim<true, true>>},
    {"ltrim", {kVarchar, kVarchar}, kVarchar, EachRow<Trim<true, false>>},
    {"rtrim", {kVarchar, kVarchar}, kVarchar, EachRow<Trim<false, true>>},
    {"contains", {kVarchar, kVarchar}, kBoolean, EachContains},
    {"starts_with", {kVarchar, kVarchar}, kBoolean, EachRow<StartsWith>},
    {"ends_with", {kVarchar, kVarchar}, kBoolean, EachRow<EndsWith>},
    {"position", {kVarchar, kVarchar}, kBigInt, EachRow<Position>},
    {"split_part", {kVarchar, kVarchar, kBigInt}, kVarchar, SplitParts},
    {"replace", {kVarchar, kVarchar, kVarchar}, kVarchar, Replace},
    {"translate", {kVarchar, kVarchar, kVarchar}, kVarchar, EachRow<Translate>},
    Failing({"repeat", {kVarchar, kBigInt}, kVarchar, EachRow<Repeat>}, "the result is too long"),
    Failing({"lpad", {kVarchar, kInteger, kVarchar}, kVarchar, EachRow<Pad<true>>}, kNoFiller),
    Failing({"rpad", {kVarchar, kInteger, kVarchar}, kVarchar, EachRow<Pad<false>>}, kNoFiller),
};

constexpr std::string_view kLength = "length";
constexpr std::string_view kLower = "lower";
constexpr std::string_view kUpper = "upper";
constexpr std::string_view kSubstring = "substring";
constexpr std::string_view kTrim = "trim";
constexpr std::string_view kPosition = "position";
constexpr std::string_view kStartsWith = "starts_with";
constexpr std::string_view kEndsWith = "ends_with";

constexpr Binder kBinders[] = {
    {"||", 2, 2, BindAsTexts<kJoin>},
    {"concat", 1, kAnyNumber, BindConcat},
    {"concat_ws", 2, kAnyNumber, BindAsTexts<kConcat>},
    {"len", 1, 1, BindAs<kLength>},
    {"char_length", 1, 1, BindAs<kLength>},
    {"character_length", 1, 1, BindAs<kLength>},
    {"lcase", 1, 1, BindAs<kLower>},
    {"ucase", 1, 1, BindAs<kUpper>},
    {"substr", 2, 3, BindAs<kSubstring>},
    {"btrim", 1, 2, BindAs<kTrim>},
    {"instr", 2, 2, BindAs<kPosition>},
    {"strpos", 2, 2, BindAs<kPosition>},
    {"prefix", 2, 2, BindAs<kStartsWith>},
    {"^@", 2, 2, BindAs<kStartsWith>},
    {"suffix", 2, 2, BindAs<kEndsWith>},
};

}  // namespace

Family TextFamily() { return {kOverloads, kBinders}; }

}  // namespace circa::scalar
