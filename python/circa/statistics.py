"""The size of a sample for a target."""

from typing import Literal

from circa import _core
from circa._core import Error
from circa.arguments import checked_number, whole_number

Method = Literal["default", "normal", "wilson", "hoeffding", "chebyshev", "bootstrap"]


def sample_size(
    error: float,
    confidence: float = 0.95,
    method: Method = "default",
    *,
    deviation: float | None = None,
    range: float | None = None,
    proportion: float | None = None,
    population: int | None = None,
) -> int:
    """The fewest rows of a simple random sample that bound a mean to within `error`.

    `error` is in the values' own unit. "hoeffding" needs their `range`, the greatest minus the
    least; "default" needs that and their `deviation`; the others need the deviation. Without a
    deviation, the largest that the range allows is taken. For values that are 0 or 1, give the
    expected `proportion` of ones instead of both; "wilson" needs it. `population` is the number of
    rows that the sample is drawn from.
    """
    rows = None if population is None else whole_number(population, 2**64)
    if population is not None and rows is None:
        raise Error(
            f"cannot use the population {population!r}: give a whole number from 1 to 2^64 - 1"
        )
    given = {"deviation": deviation, "range": range, "proportion": proportion}
    return _core.sample_size(
        str(method),
        checked_number("error", error),
        checked_number("confidence", confidence),
        population=rows,
        **{name: checked_number(name, value) for name, value in given.items() if value is not None},
    )
