"""Finds the type of a column of text from all its values."""

import enum
import warnings
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from circa._core import Error
from circa.sources.conversion import GROUP_SPACES, Conversion, plain_numbers, short_months, tidy
from circa.sources.date_spelling import CLOCK_START, DateSpelling, parses
from circa.sources.options import ReadOptions, option, quotable
from circa.values import DECIMAL_DIGITS

_WHOLE = r"(0|[1-9]\d*)"
_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"[ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_GROUPED = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"


class Kind(enum.Enum):
    """The spellings of values. A value is of the first kind that it matches."""

    INTEGER = r"-?(0|[1-9]\d{0,14})|\+(0|[1-9]\d{0,8})"  # a double holds it too
    LONG_INTEGER = r"-?[1-9]\d{15,}"
    LONG_FRACTION = r"[-+]?[1-9]\d{15,}\.\d*"
    FRACTION = r"[-+]?((0|[1-9]\d{0,14})\.\d*|\.\d+)"
    FLOAT = rf"[-+]?(({_WHOLE}(\.\d*)?|\.\d+)[eE][-+]?\d+|(?i:nan|inf|infinity))"
    PADDED = r"0\d+|\+\d{10,}"  # a code or a telephone number, whose start a number would lose
    BOOLEAN = "(?i:true|false)"
    DATE = _DAY
    TIMESTAMP = _DAY + _CLOCK
    INSTANT = rf"{_DAY}{_CLOCK} ?(Z|UTC|[-+]\d\d(:?\d\d)?)"
    TIME = r"([01]?\d|2[0-3]):\d\d:\d\d(\.\d{1,9})?"
    SEPARATED = rf"[-+]?({_WHOLE},\d+|[1-9]\d{{0,2}}([.,{GROUP_SPACES}]\d{{3}})+([.,]\d+)?)"
    LOCAL_DATE = (
        rf"(\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d"
        rf"|\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?"
        rf"|{_MONTH} +\d\d?,? \d{{4}})({CLOCK_START}.*)?"
    )
    TEXT = "(?s:.*)"

    @property
    def pattern(self) -> str:
        return f"^(?:{self.value})$"


_NUMBERS = {Kind.INTEGER, Kind.LONG_INTEGER, Kind.LONG_FRACTION, Kind.FRACTION, Kind.FLOAT}
_DATES = {Kind.DATE, Kind.TIMESTAMP, Kind.LOCAL_DATE}
_ISO = {Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME}
# No value matches two of these, so they may be tried in any order.
_DISJOINT = {*_NUMBERS, *_ISO, Kind.PADDED, Kind.BOOLEAN}
_BEYOND_NANOSECONDS = r"^(0|1[0-5]|16[0-7]|22[6-9]|2[3-9]|[3-9])"  # of years
_FIRST_CELLS = 4096
_DOUBLE_DIGITS = 17  # the most that printing a double needs


def _type_of(date_format: str) -> pa.DataType:
    if "%H" not in date_format and "%I" not in date_format:
        return pa.date32()
    if "%y" not in date_format.lower():
        return pa.time64("us")
    return pa.timestamp("us", "UTC" if "%z" in date_format else None)


def _can_take(given: pa.DataType, spelled: pa.DataType) -> bool:
    """Whether it neither drops nor makes up a day or a zone."""

    def parts(kind: pa.DataType) -> tuple[bool, str | None]:
        return pa.types.is_time(kind), getattr(kind, "tz", None)

    return parts(given) == parts(spelled)


def _longest(texts: pa.Array, remove: str) -> int:
    lengths = pc.binary_length(pc.replace_substring_regex(texts, remove, ""))
    return int(pc.max(lengths).as_py() or 0)


class Survey:
    """Takes all cells of one column, then says how to convert them."""

    def __init__(self, name: str, options: ReadOptions, quoted: bool, commas: bool) -> None:
        """`quoted`: its numbers are text. `commas`: the file's dialect hints at decimal commas."""
        self._name = name
        self._options = options
        self._quoted = quoted
        self._points_may_group = commas and "decimal" not in options  # as in 1.234
        self._has_grouping_point = False  # both only under a decimal comma
        self._decimal_point: tuple[Path, str] | None = None
        self._counts: Counter[Kind] = Counter()
        self._examples: dict[Kind, tuple[Path, str]] = {}
        self._scale = 0  # the most digits after the point
        self._whole_digits = 0  # the most before it
        self._fits_int64 = True
        self._fits_double = True
        self._fits_nanoseconds = True
        self._dates = DateSpelling(options)
        self._has_given_format: bool | None = None  # known from the first value

    def add(self, cells: pa.Array, path: Path) -> None:
        if not self._counts:  # a few cells tell most columns of text
            self._add(cells[:_FIRST_CELLS], path)
            cells = cells[_FIRST_CELLS:]
        self._add(cells, path)

    def _add(self, cells: pa.Array, path: Path) -> None:
        if len(cells) == 0 or self._is_plain_text() or self._has_given_format:
            return
        values = tidy(cells, self._options).drop_null()
        if self._has_given_format is None and len(values):
            self._has_given_format = self._needs_given_format(values[:1])
        if self._options.get("decimal") == ",":
            self._note_points(values, path)
        values = plain_numbers(values, self._options)
        for kind in sorted(Kind, key=lambda kind: kind not in _DISJOINT or not self._counts[kind]):
            if len(values) == 0:
                break
            matches = pc.match_substring_regex(values, kind.pattern)
            if not matches.false_count:
                self._note(kind, values, path)
                break
            if matches.true_count:
                self._note(kind, values.filter(matches), path)
                values = values.filter(pc.invert(matches))

    def _needs_given_format(self, first: pa.Array) -> bool:
        """Whether it has the caller's format, and would otherwise be text or another date."""
        given = self._options.get("date_format")
        if given is None or not parses(short_months(first, self._options)[0].as_py(), given):
            return False
        kind = next(k for k in Kind if pc.match_substring_regex(first, k.pattern).true_count)
        return kind is Kind.TEXT or (kind in _ISO and given.startswith("%Y-%d"))

    def _note_points(self, values: pa.Array, path: Path) -> None:
        pointed = values.filter(pc.match_substring_regex(values, r"^[-+]?\d*\.\d+$"))
        is_grouped = pc.match_substring_regex(pointed, _GROUPED)
        self._has_grouping_point |= is_grouped.true_count > 0
        if is_grouped.false_count and self._decimal_point is None:
            self._decimal_point = path, pointed.filter(pc.invert(is_grouped))[0].as_py()

    def _is_plain_text(self) -> bool:
        return 2 * self._counts[Kind.TEXT] > self._counts.total()

    def _note(self, kind: Kind, values: pa.Array, path: Path) -> None:
        self._counts[kind] += len(values)
        self._examples.setdefault(kind, (path, quotable(values[0].as_py())))
        if kind in (Kind.LONG_INTEGER, Kind.LONG_FRACTION):
            self._fits_double = False
            self._whole_digits = max(self._whole_digits, _longest(values, r"^[-+]|\..*"))
            try:
                values.cast(pa.int64())
            except ValueError:
                self._fits_int64 = False
        if kind in (Kind.FRACTION, Kind.LONG_FRACTION):
            lengths = pc.binary_length(values)
            points = pc.find_substring(values, ".")
            self._scale = max(self._scale, pc.max(pc.subtract(lengths, points)).as_py() - 1)
            self._whole_digits = max(self._whole_digits, pc.max(points).as_py())
            if self._points_may_group:
                grouped = pc.match_substring_regex(values, _GROUPED)
                self._points_may_group = grouped.false_count == 0
            long = values.filter(pc.greater(lengths, _DOUBLE_DIGITS + 1))
            self._fits_double &= _longest(long, r"^[-+0.]+|\.?0*$|\.") <= _DOUBLE_DIGITS
        elif kind is Kind.INTEGER:
            self._whole_digits = max(self._whole_digits, pc.max(pc.binary_length(values)).as_py())
        elif kind in (Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME):
            if pc.match_substring_regex(values, r"\.\d{7}").true_count:
                self._scale = 9
            if kind is not Kind.TIME and self._scale == 9:
                far = pc.match_substring_regex(values, _BEYOND_NANOSECONDS)
                self._fits_nanoseconds &= far.true_count == 0
        elif kind is Kind.LOCAL_DATE:
            self._dates.add(values)

    def conversion(self, given: pa.DataType | None) -> Conversion:
        """Raises Error if the values can be read in two ways and no option says which."""
        kinds = set(self._counts)
        if self._has_grouping_point and self._decimal_point and (given or kinds <= _NUMBERS):
            path, value = self._decimal_point
            raise Error(
                f'cannot read {path}: column "{self._name}" holds "{value}", but under a decimal '
                f"comma its other points separate thousands. Use one decimal mark in the whole "
                f"file, or keep the column as text with {self._as('VARCHAR')}"
            )
        if given is not None:
            formats = []
            if pa.types.is_temporal(given) and (self._has_given_format or not kinds <= _ISO):
                formats = self._date_formats(kinds) or self._given_formats()
            if not _can_take(given, _type_of("".join(formats))):
                formats = []  # as ISO, a value of that format is refused
            return Conversion(self._name, given, self._options, formats)
        if formats := self._date_formats(kinds):
            return Conversion(self._name, _type_of("".join(formats)), self._options, formats)
        return Conversion(self._name, self._type(kinds) or pa.string(), self._options)

    def _given_formats(self) -> list[str]:
        return [self._options["date_format"]] if "date_format" in self._options else []

    def _date_formats(self, kinds: set[Kind]) -> list[str]:
        if self._has_given_format:
            return self._given_formats()
        if Kind.LOCAL_DATE not in kinds or not kinds <= _DATES:
            return []
        readings = self._dates.readings(Kind.DATE in kinds, Kind.TIMESTAMP in kinds)
        if len(readings) > 1:
            one, other = (option("date_format", each[0]) for each in readings[:2])
            raise self._error(
                Kind.LOCAL_DATE, f"where the day or the month may be first. Pass {one} or {other}"
            )
        return next(iter(readings), [])

    def _type(self, kinds: set[Kind]) -> pa.DataType | None:
        unit = "ns" if self._scale > 6 and self._fits_nanoseconds else "us"
        if not kinds or self._is_plain_text():
            return None
        if Kind.PADDED in kinds:
            return None
        if kinds <= {*_NUMBERS, Kind.SEPARATED}:
            return None if self._quoted else self._number_type(kinds)
        if kinds == {Kind.BOOLEAN}:
            return None if self._quoted else pa.bool_()
        if kinds == {Kind.DATE}:
            return pa.date32()
        if kinds <= {Kind.DATE, Kind.TIMESTAMP}:
            return pa.timestamp(unit)
        if kinds == {Kind.INSTANT}:
            return pa.timestamp(unit, "UTC")
        if kinds == {Kind.TIME}:
            return pa.time64(unit)
        if not self._quoted or not kinds & _NUMBERS:
            self._warn_of_text(kinds)
        return None

    def _number_type(self, kinds: set[Kind]) -> pa.DataType:
        if Kind.SEPARATED in kinds or (Kind.FRACTION in kinds and self._points_may_group):
            raise self._error(
                Kind.SEPARATED if Kind.SEPARATED in kinds else Kind.FRACTION,
                f"whose decimal mark is unclear. Pass {option('decimal', ',')} or "
                f"{option('decimal', '.')}, or keep it as text with {self._as('VARCHAR')}",
            )
        if kinds <= {Kind.INTEGER, Kind.LONG_INTEGER} and self._fits_int64:
            return pa.int64()
        if self._fits_double:
            return pa.float64()
        if Kind.FLOAT not in kinds and self._whole_digits + self._scale <= DECIMAL_DIGITS:
            return pa.decimal128(DECIMAL_DIGITS, self._scale)
        longest = next(
            k for k in (Kind.LONG_FRACTION, Kind.LONG_INTEGER, Kind.FRACTION) if k in kinds
        )
        raise self._error(
            longest,
            f"and no type has room for all digits of its values. Round them with "
            f"{self._as('DOUBLE')}, or keep them with {self._as('VARCHAR')}",
        )

    def _warn_of_text(self, kinds: set[Kind]) -> None:
        if Kind.LOCAL_DATE in kinds and kinds <= _DATES:
            odd = Kind.LOCAL_DATE
            way_out = f"For dates, give their format, as in {option('date_format', '%d/%m/%y')}"
        else:
            odd = Kind.TEXT if Kind.TEXT in kinds else self._counts.most_common()[-1][0]
            way_out = (
                f"Mend it, or if it means NULL pass {option('null', [self._examples[odd][1]])}"
            )
        path, value = self._examples[odd]
        warnings.warn(
            f'column "{self._name}" of {path} is read as text, because it holds "{value}". '
            f"{way_out}. If it is text, {self._as('VARCHAR')} silences this",
            stacklevel=1,
        )

    def _as(self, sql: str) -> str:
        return option("types", {self._name: sql})

    def _error(self, kind: Kind, rest: str) -> Error:
        path, value = self._examples[kind]
        return Error(f'cannot read {path}: column "{self._name}" holds "{value}", {rest}')
