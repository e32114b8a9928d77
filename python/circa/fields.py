"""A result's columns as a person reads them: each value together with its limits."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from circa.result import Result

_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d, ]*\)")
_DIGITS_OF_WIDTH = 2
# Not the caller's context, whose precision may be anything.
_WIDE = Context(prec=700)


class Field(NamedTuple):
    """A column of values. If it has limits, they are the two columns after it."""

    name: str
    type: str
    column: int
    has_limits: bool

    @property
    def is_number(self) -> bool:
        return _NUMBER.fullmatch(self.type) is not None

    def cells(self, row: Sequence[Any]) -> tuple[Any, Any, Any]:
        """The value, the lower and the upper limit. Without limits the value stands for both."""
        value = row[self.column]
        if self.has_limits:
            return value, row[self.column + 1], row[self.column + 2]
        return value, value, value

    def floats(self, row: Sequence[Any]) -> list[float]:
        """The cells for drawing, with NaN for what is NULL or infinite."""
        cells = (math.nan if cell is None else float(cell) for cell in self.cells(row))
        return [cell if math.isfinite(cell) else math.nan for cell in cells]

    def spelled(self, row: Sequence[str | None]) -> tuple[str | None, str]:
        """The value in a row of texts, and its interval, which is empty if the value is exact.

        An estimate loses the decimals that its interval makes meaningless. Limits round outwards.
        """
        value, low, high = self.cells(row)
        if low == high == value:
            return value, ""
        if self.is_number and None not in (value, low, high):
            value, low, high = _rounded(value, low, high)
        return value, " to ".join("?" if limit is None else limit for limit in (low, high))


def _rounded(*cells: str) -> Sequence[str]:
    numbers = [Decimal(cell) for cell in cells]
    if not all(number.is_finite() for number in numbers) or numbers[1] >= numbers[2]:
        return cells
    place = min(_WIDE.subtract(numbers[2], numbers[1]).adjusted() + 1 - _DIGITS_OF_WIDTH, 0)
    if all(int(number.as_tuple().exponent) >= place for number in numbers):
        return cells
    step = Decimal(f"1e{place}")
    modes = (ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING)
    return [f"{n.quantize(step, mode, _WIDE):zg}" for n, mode in zip(numbers, modes, strict=True)]


def fields(result: "Result") -> list[Field]:
    roles = [*result.roles, "value"]
    return [
        Field(name, sql_type, i, roles[i + 1] == "lower")
        for i, (name, sql_type) in enumerate(zip(result.columns, result.types, strict=True))
        if roles[i] == "value"
    ]


def unique_names(names: Iterable[str]) -> list[str]:
    """Adds `_` to a name for as long as it repeats an earlier one."""
    unique: dict[str, None] = {}
    for name in names:
        while name in unique:
            name += "_"
        unique[name] = None
    return list(unique)
