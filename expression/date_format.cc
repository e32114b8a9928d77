// strftime and strptime.
#include <fmt/core.h>

#include <algorithm>

#include "base/refusal.h"
#include "circa/error.h"
#include "expression/date_binding.h"
#include "expression/format.h"
#include "expression/parse.h"
#include "expression/scanner.h"

namespace circa::scalar {
namespace {

constexpr Text kReadLetters = "%aAbBhdmyYHIpMSfgnzZj";
constexpr Text kWrittenLetters = "%aAbBhdmyYHIpMSfgnzZjwuUWVG";

// A specifier such as %d, or else one literal byte.
struct Piece {
  char letter;
  bool is_literal = false;
  bool is_padded = true;
};
using Format = std::vector<Piece>;

void AddPieces(Format& pieces, Text format, Text letters) {
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      pieces.push_back({format[i], true});
      continue;
    }
    const size_t start = i++;
    const bool is_padded = format.substr(i, 1) != "-";
    if (!is_padded) ++i;
    const char letter = i < format.size() ? format[i] : '\0';
    if (is_padded && Text("cxXT").find(letter) != Text::npos) {
      AddPieces(pieces, letter == 'c' ? "%x %X" : letter == 'x' ? "%Y-%m-%d" : "%H:%M:%S", letters);
    } else if ((is_padded ? letters : "dmyHIMSj").find(letter) != Text::npos) {
      pieces.push_back({letter == 'h' ? 'b' : letter, letter == '%', is_padded});
    } else {
      throw UnknownName(
          fmt::format("the specifier {} in the format '{}' is unknown or not supported: use "
                      "such as %Y, %m, %d, %H, %M and %S",
                      format.substr(start, i + 1 - start), format));
    }
  }
}

template <bool kWrites>
std::shared_ptr<const void> PrepareFormat(const Expression& call) {
  auto pieces = std::make_shared<Format>();
  AddPieces(*pieces, call.children[1]->value.text(), kWrites ? kWrittenLetters : kReadLetters);
  return pieces;
}

// The digits of a numeric specifier.
int WidthOf(char letter) {
  constexpr Text kLetters = "wugjYGfn";
  constexpr int kWidths[] = {1, 1, 3, 3, 4, 4, 6, 9};
  const size_t at = kLetters.find(letter);
  return at == Text::npos ? 2 : kWidths[at];
}

struct Moment {
  int64_t days = 0;
  CivilDate date;
  int64_t seconds = 0;  // since midnight
  int64_t nanos = 0;
  int64_t offset = 0;
  Text zone_name;

  int64_t Number(char letter) const {
    switch (letter) {
      case 'Y':
        return date.year;
      case 'y':
        return std::abs(date.year) % 100;
      case 'm':
        return date.month;
      case 'd':
        return date.day;
      case 'H':
        return seconds / 3600;
      case 'I':
        return (seconds / 3600 + 11) % 12 + 1;
      case 'M':
        return seconds / 60 % 60;
      case 'S':
        return seconds % 60;
      case 'g':
        return nanos / 1'000'000;
      case 'f':
        return nanos / 1000;
      case 'n':
        return nanos;
      case 'j':
        return DayOfYear(days);
      case 'w':
        return DayOfWeek(days);
      case 'u':
        return IsoDayOfWeek(days);
      case 'U':
        return (DayOfYear(days) + 6 - DayOfWeek(days)) / 7;
      case 'W':
        return (DayOfYear(days) + 7 - IsoDayOfWeek(days)) / 7;
      case 'V':
        return IsoWeek(days);
      default:
        return IsoYear(days);
    }
  }

  void Append(std::string& out, Piece piece) const {
    const char letter = piece.letter;
    const size_t name_size = letter == 'a' || letter == 'b' ? 3 : Text::npos;
    if (piece.is_literal) {
      out += letter;
    } else if (letter == 'a' || letter == 'A') {
      out += DayName(DayOfWeek(days)).substr(0, name_size);
    } else if (letter == 'b' || letter == 'B') {
      out += MonthName(date.month).substr(0, name_size);
    } else if (letter == 'p') {
      out += seconds < kSecondsPerDay / 2 ? "AM" : "PM";
    } else if (letter == 'z') {
      AppendOffset(out, offset);
    } else if (letter == 'Z') {
      out += zone_name;
    } else {
      const int64_t number = Number(letter);
      if (number < 0) out += '-';
      AppendPadded(out, std::abs(number), piece.is_padded && number >= 0 ? WidthOf(letter) : 0);
    }
  }
};

void Write(Call& call) {
  const Type type = call.arguments[0].type;
  const int64_t per_second = TicksPerSecond(type);
  const TimeZone& zone = call.expression.zone;
  BuildTexts<int64_t>(call, [&](std::string& out, int64_t ticks) {
    if (!AsTimestamp(ticks)) return false;
    const int64_t instant = DivideDown(ticks, per_second);
    const int64_t wall = zone.ToWall(instant);
    const int64_t days = DivideDown(wall, kSecondsPerDay);
    const Moment moment{days,
                        CivilOf(days),
                        Modulo(wall, kSecondsPerDay),
                        Modulo(ticks, per_second) * (1000 * kSecond / per_second),
                        wall - instant,
                        type.id == TypeId::kTimestampTz ? Text(zone.name()) : Text()};
    for (const Piece piece : *call.prepared<Format>()) moment.Append(out, piece);
    return true;
  });
}

// Gathers the fields of one text.
class Reading {
 public:
  explicit Reading(Text text) : scanner_(text) { scanner_.SkipSpaces(); }

  std::optional<int64_t> Read(const Format& format, Type type, const TimeZone& zone) {
    if (Scanner word = scanner_; word.TakeWord("epoch") && word.Finish()) return 0;
    RefuseInfinity(scanner_.rest());
    bool after_space = false;
    for (const Piece piece : format) {
      const bool is_space = piece.is_literal && IsSpace(piece.letter);
      const bool is_read = is_space           ? scanner_.SkipSpaces() || after_space
                           : piece.is_literal ? scanner_.Take(piece.letter)
                                              : ReadField(piece.letter);
      if (!is_read) return std::nullopt;
      after_space = is_space;
    }
    return scanner_.Finish() ? Assemble(type, zone) : std::nullopt;
  }

 private:
  bool ReadName(int64_t first, int64_t last, Text (*name_of)(int64_t), bool is_short,
                int64_t& field) {
    for (field = first; field <= last; ++field) {
      if (scanner_.TakeWord(name_of(field).substr(0, is_short ? 3 : Text::npos))) return true;
    }
    return false;
  }

  bool ReadField(char letter) {
    int64_t ignored = 0;
    switch (letter) {
      case 'a':
      case 'A':
        return ReadName(0, 6, DayName, letter == 'a', ignored);
      case 'b':
      case 'B':
        return ReadName(1, 12, MonthName, letter == 'b', date_.month);
      case 'p':
        is_afternoon_ = scanner_.TakeWord("PM");
        return *is_afternoon_ || scanner_.TakeWord("AM");
      case 'z':
        offset_ = scanner_.TakeOffset();
        return offset_.has_value();
      case 'Z':
        zone_name_ = scanner_.TakeZoneName();
        return !zone_name_.empty();
      default:
        return ReadNumber(letter);
    }
  }

  bool ReadNumber(char letter) {
    const size_t before = scanner_.rest().size();
    const std::optional<int64_t> number = scanner_.TakeNumber(WidthOf(letter));
    if (!number) return false;
    const auto set = [&](int64_t& field, int64_t least, int64_t most) {
      field = *number;
      return field >= least && field <= most;
    };
    switch (letter) {
      case 'Y':
        return set(date_.year, 0, 9999);
      case 'y':
        date_.year = *number + (*number < 69 ? 2000 : 1900);
        return true;
      case 'm':
        return set(date_.month, 1, 12);
      case 'd':
        return set(date_.day, 1, 31);
      case 'j':
        return set(day_of_year_, 1, 366);
      case 'H':
        return set(hour_, 0, 23);
      case 'I':
        return set(hour_, 1, 12);
      case 'M':
        return set(minute_, 0, 59);
      case 'S':
        return set(second_, 0, 59);
      default:
        nanos_ = *number * PowerOfTen(9 - static_cast<int>(before - scanner_.rest().size()));
        return true;
    }
  }

  std::optional<int64_t> Assemble(Type type, const TimeZone& zone) const {
    const std::optional<int64_t> days =
        day_of_year_ == 0 ? CheckedDays(date_) : DaysOf({date_.year, 1, day_of_year_});
    if (!days || (is_afternoon_ && hour_ > 12)) return std::nullopt;
    const int64_t hour = is_afternoon_ ? hour_ % 12 + (*is_afternoon_ ? 12 : 0) : hour_;
    int64_t seconds = *days * kSecondsPerDay + hour * 3600 + minute_ * 60 + second_;
    if (offset_) {
      seconds -= *offset_;
    } else if (type.id == TypeId::kTimestampTz) {
      seconds = (zone_name_.empty() ? zone : TimeZone::Named(zone_name_)).ToInstant(seconds);
    }
    return AsTimestamp(seconds * PowerOfTen(type.scale) +
                       DivideRounding(nanos_, PowerOfTen(9 - type.scale)));
  }

  Scanner scanner_;
  CivilDate date_{1900, 1, 1};
  int64_t day_of_year_ = 0;
  int64_t hour_ = 0;
  int64_t minute_ = 0;
  int64_t second_ = 0;
  Int128 nanos_ = 0;
  std::optional<bool> is_afternoon_;
  std::optional<int64_t> offset_;
  Text zone_name_;
};

void Read(Call& call) {
  MapRows<int64_t, Text>(call, [&](Text text) {
    return Reading(text).Read(*call.prepared<Format>(), call.expression.type, call.expression.zone);
  });
}

ExpressionPtr BindWrite(Request& request) {
  static constexpr Function kWrite{
      .name = "strftime", .kernel = Write, .prepare = PrepareFormat<true>};
  Arguments& arguments = request.arguments;
  if (IsText(arguments[0]->type)) std::swap(arguments[0], arguments[1]);
  ExpressionPtr x = IsTimestamp(arguments[0]->type) ? arguments[0] : WallArgument(request, 0);
  const Value format = ConstantArgument(request, 1, kVarchar, "format");
  Format pieces;
  if (!format.is_null()) AddPieces(pieces, format.text(), kWrittenLetters);
  const bool reads_clock = std::ranges::any_of(pieces, [](Piece piece) {
    return !piece.is_literal && Text("HIpMSfgn").find(piece.letter) != Text::npos;
  });
  // As a function of the date, a scan can work it out once for each day.
  if (!reads_clock && arguments[0]->type == kTimestamp)
    x = MakeCast(MakeCast(x, kDate, {}), kTimestamp, {});
  return MakeCallNode(kWrite, kVarchar, {x, MakeConstant(format)}, request.zone);
}

template <bool kTries>
ExpressionPtr BindRead(Request& request) {
  static constexpr Function kRead{
      .name = kTries ? "try_strptime" : "strptime",
      .kernel = Read,
      .failure = "the text is not a valid time in that format. try_strptime gives NULL instead",
      .prepare = PrepareFormat<false>,
      .fails_to_null = kTries};
  const Value format = ConstantArgument(request, 1, kVarchar, "format");
  Format pieces;
  if (!format.is_null()) AddPieces(pieces, format.text(), kReadLetters);
  const auto has = [&](char letter) {
    return std::ranges::any_of(pieces,
                               [&](Piece x) { return !x.is_literal && x.letter == letter; });
  };
  const Type type = has('z') || has('Z') ? kTimestampTz : has('n') ? kTimestampNs : kTimestamp;
  return MakeCallNode(kRead, type, {ArgumentAs(request, 0, kVarchar), MakeConstant(format)},
                      request.zone);
}

constexpr Binder kBinders[] = {
    {"strftime", 2, 2, BindWrite},
    {"strptime", 2, 2, BindRead<false>},
    {"try_strptime", 2, 2, BindRead<true>},
};

}  // namespace

Family DateFormatFamily() { return {{}, kBinders}; }

}  // namespace circa::scalar
