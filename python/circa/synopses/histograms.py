"""Histograms, with sure bounds on counts and sums over ranges. In a range, None is no limit."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from circa import _core
from circa._core import Error
from circa.arguments import checked_count
from circa.synopses.base import Estimate, Synopsis, from_stored
from circa.synopses.ranges import Closed, to_axis, to_pair, to_range

Ends = tuple[Any, Any] | None


class Bucket(NamedTuple):
    least: Any
    greatest: Any
    rows: int
    sum: float  # 0 for dates and times


class Histogram(Synopsis):
    """The base of the histograms of one column."""

    def range_count(
        self, lower: object = None, upper: object = None, *, closed: Closed = "both"
    ) -> Estimate:
        return Estimate(*_core.histogram_count(self._native, to_range(lower, upper, closed)))

    def range_sum(
        self, lower: object = None, upper: object = None, *, closed: Closed = "both"
    ) -> Estimate:
        return Estimate(*_core.histogram_sum(self._native, to_range(lower, upper, closed)))

    def buckets(self) -> list[Bucket]:
        """Those that hold a row, in ascending order. Each infinity and NaN has one of its own."""
        return [
            Bucket(from_stored(*least), from_stored(*greatest), rows, total)
            for least, greatest, rows, total in _core.histogram_buckets(self._native)
        ]

    def compact(self) -> Self:
        """Keeps only `buckets()`, for fewer bytes and wider bounds."""
        _core.histogram_compact(self._native)
        return self


class EquiWidthHistogram(Histogram):
    """`buckets` is their number, or all their edges.

    Without edges or a `range`, the width is the least power of two that covers the values so far.
    """

    kind = "equi_width"

    def __init__(self, buckets: int | Iterable[Any] = 64, *, range: Ends = None) -> None:
        self._native = _core.new_equi_width(to_axis(buckets, range))


class EquiDepthHistogram(Histogram):
    """Buckets of about equally many rows."""

    kind = "equi_depth"

    def __init__(self, buckets: int = 64) -> None:
        self._native = _core.new_equi_depth(to_axis(buckets))


class VOptimalHistogram(Histogram):
    """Buckets within which the values' frequencies vary least."""

    kind = "v_optimal"

    def __init__(self, buckets: int = 64) -> None:
        self._native = _core.new_v_optimal(to_axis(buckets))


class GridHistogram(Synopsis):
    """An EquiWidthHistogram of several columns: `buckets` and `ranges` have an entry for each.

    So has a box: a pair of ends, or None for all values.
    """

    kind = "grid"

    def __init__(
        self, buckets: Sequence[int | Iterable[Any]], *, ranges: Sequence[Ends] | None = None
    ) -> None:
        axes = _for_each_column("buckets", buckets)
        ends = [None] * len(axes) if ranges is None else _for_each_column("ranges", ranges)
        if len(ends) != len(axes):
            raise Error(f"cannot use {len(ends)} ranges for {len(axes)} columns: give one each")
        self._native = _core.new_grid(list(map(to_axis, axes, ends)))

    def range_count(self, box: Sequence[Ends], *, closed: Closed = "both") -> Estimate:
        return Estimate(*_core.grid_count(self._native, _to_box(box, closed)))

    def range_sum(self, column: int, box: Sequence[Ends], *, closed: Closed = "both") -> Estimate:
        """The sum of one of the columns, counted from 0."""
        place = checked_count("column", column)
        return Estimate(*_core.grid_sum(self._native, place, _to_box(box, closed)))


def _for_each_column(name: str, entries: object) -> list[Any]:
    if not isinstance(entries, Iterable):
        raise Error(f"cannot use {name}={entries!r}: give a list with an entry for each column")
    return list(entries)


def _to_box(box: object, closed: Closed) -> list[_core.ValueRange]:
    return [to_range(*to_pair("range", ends), closed) for ends in _for_each_column("box", box)]
