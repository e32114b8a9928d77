"""Finds the formats of a column of dates that are not in ISO form."""

import re
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from circa.sources.conversion import short_months
from circa.sources.options import ReadOptions

CLOCK_START = r"(,? +|T)\d\d?:\d\d"
_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d", "%Y-%m-%d"),
    *("%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"),
)
_SECONDS = {"": "", ":%S": r":\d\d", ":%S.%f": r":\d\d\.\d{1,6}"}
_STARTS = {" ": " +", ", ": ", +", "T": "T"}
_HALVES = {"": "", **{f"{gap}%p": f"{gap}(?i:[AP]M)" for gap in (" ", "", "\u202f")}}
# The format of what follows the day, and a pattern of the whole value.
_CLOCKS = {
    "": "^[^:]*$",
    **{
        f"{start}{'%I' if half else '%H'}:%M{seconds}{half}": (
            rf"^[^:]*\d{_STARTS[start]}\d\d?:\d\d{_SECONDS[seconds]}{_HALVES[half]}$"
        )
        for start in _STARTS
        for half in _HALVES
        for seconds in _SECONDS
    },
}
_ISO_CLOCKS = [f"{start}%H:%M{seconds}" for start in " T" for seconds in _SECONDS]


def parses(text: str, date_format: str) -> bool:
    try:
        datetime.strptime(text, date_format)
    except ValueError:
        return False
    return True


class DateSpelling:
    """The values share the format of their day. Each may have another clock, or none."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._given = options.get("date_format")
        self._given_day = self._given and re.sub("(,? +|T)%[HI].*", "", self._given)
        self._days = list(dict.fromkeys(filter(None, [self._given_day, *_DAYS])))
        self._clocks: dict[str, None] = {}
        self._odd: str | None = None  # a value whose clock is of no known form

    def add(self, values: pa.Array) -> None:
        if len(self._days) > 1:
            self._narrow_days(pc.replace_substring_regex(values, f"{CLOCK_START}.*", "").unique())
        for clock in sorted(_CLOCKS, key=lambda clock: clock not in self._clocks):
            if self._odd or len(values) == 0:
                return
            matches = pc.match_substring_regex(values, _CLOCKS[clock])
            if matches.true_count:
                self._clocks[clock] = None
                values = values.filter(pc.invert(matches))
        if len(values):
            self._odd = short_months(values[:1], self._options)[0].as_py()

    def _narrow_days(self, days: pa.Array) -> None:
        """Stops at one format: the conversion checks every value against it."""
        for text in short_months(days, self._options).to_pylist():
            if len(self._days) <= 1:
                return
            self._days = [each for each in self._days if parses(text, each)]
            if self._days[:1] == [self._given_day]:
                del self._days[1:]

    def readings(self, has_iso_days: bool, has_iso_clocks: bool) -> list[list[str]]:
        """Each way to read the values, as formats. The column may have ISO values besides."""
        if self._odd:
            return [[self._given]] if self._given and parses(self._odd, self._given) else []
        iso = [""] * has_iso_days + _ISO_CLOCKS * has_iso_clocks
        clocks = dict.fromkeys([*self._clocks, *iso])
        return [[day + clock for clock in clocks] for day in self._days]
