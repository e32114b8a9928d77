"""Synopses that hash their values: distinct counts and frequencies.

Equal values count as one in any type. Only sketches of one seed merge.
"""

from typing import Any, Self

from circa import _core
from circa._core import Error, TypeId, Value
from circa.arguments import checked_count, checked_number, checked_seed, is_a
from circa.synopses.base import Estimate, Synopsis, from_stored
from circa.synopses.ranges import to_value


class _Seeded(Synopsis):
    @property
    def seed(self) -> int:
        return _core.sketch_seed(self._native)

    def _native_of(self, other: object) -> _core.Synopsis:
        if not isinstance(other, _Seeded) or other.kind != self.kind:
            name = type(self).__name__
            raise Error(f"cannot combine a {name} with a {type(other).__name__}: give a {name}")
        return other._native


class HyperLogLog(_Seeded):
    """Counts distinct values in 2 ** `precision` registers, with asymptotic limits.

    The relative standard error is 0.83 / sqrt(registers), or 1.04 / sqrt(registers) after a merge.
    """

    kind = "hyperloglog"

    def __init__(self, precision: int = 14, *, seed: int = 0) -> None:
        self._native = _core.new_hyperloglog(
            checked_count("precision", precision), checked_seed(seed)
        )

    @property
    def precision(self) -> int:
        return _core.hyperloglog_precision(self._native)

    def estimate(self, *, confidence: float = 0.95) -> Estimate:
        return Estimate(*_core.hyperloglog_distinct(self._native, _confidence(confidence)))


class MinimumValues(_Seeded):
    """Counts distinct values from their `k` smallest hashes (KMV), with guaranteed limits.

    It is exact up to `k` values. Beyond, the relative standard error is 1 / sqrt(`retained`).
    `|`, `&` and `-` give the sketches of the union, the intersection and the difference.
    """

    kind = "kmv"

    def __init__(self, k: int = 4096, *, seed: int = 0) -> None:
        self._native = _core.new_kmv(checked_count("k", k), checked_seed(seed))

    @property
    def k(self) -> int:
        return _core.kmv_k(self._native)

    @property
    def retained(self) -> int:
        """The hashes that the estimate rests on."""
        return _core.kmv_retained(self._native)

    def estimate(self, *, confidence: float = 0.95) -> Estimate:
        return Estimate(*_core.kmv_distinct(self._native, _confidence(confidence)))

    def union(self, other: Self) -> Self:
        return self._wrap(_core.kmv_union(self._native, self._native_of(other)))

    def intersection(self, other: Self) -> Self:
        return self._wrap(_core.kmv_intersection(self._native, self._native_of(other)))

    def difference(self, other: Self) -> Self:
        return self._wrap(_core.kmv_difference(self._native, self._native_of(other)))

    __or__ = union
    __and__ = intersection
    __sub__ = difference


class _Counters(_Seeded):
    _new = staticmethod(_core.new_count_min)
    _count = staticmethod(_core.count_min_count)
    _join_size = staticmethod(_core.count_min_join_size)

    def __init__(self, width: int, depth: int, seed: int) -> None:
        sizes = checked_count("width", width), checked_count("depth", depth)
        self._native = self._new(*sizes, checked_seed(seed))

    @property
    def width(self) -> int:
        return _core.counters_width(self._native)

    @property
    def depth(self) -> int:
        return _core.counters_depth(self._native)

    @property
    def total(self) -> int:
        """The sum of all weights."""
        return _core.counters_total(self._native)

    def estimate(self, item: object, *, confidence: float = 0.95) -> Estimate:
        """The sum of the item's weights."""
        return Estimate(*self._count(self._native, _value(item), _confidence(confidence)))

    def join_size(self, other: Self, *, confidence: float = 0.95) -> Estimate:
        """The rows of an equi-join of the two inputs."""
        natives = self._native, self._native_of(other)
        return Estimate(*self._join_size(*natives, _confidence(confidence)))


class CountMin(_Counters):
    """Counts that are never too low, and too high by a few times `total` / `width`.

    Negative weights delete. The bounds hold only while no item's total is negative.
    """

    kind = "count_min"

    def __init__(self, width: int = 2048, depth: int = 5, *, seed: int = 0) -> None:
        super().__init__(width, depth, seed)


class CountSketch(_Counters):
    """Counts of any sign, off by about sqrt(the sum of all squared counts / `width`)."""

    kind = "count_sketch"
    _new = staticmethod(_core.new_count_sketch)
    _count = staticmethod(_core.count_sketch_count)
    _join_size = staticmethod(_core.count_sketch_join_size)

    def __init__(self, width: int = 2048, depth: int = 9, *, seed: int = 0) -> None:
        super().__init__(width, depth, seed)


class FrequentItems(Synopsis):
    """Lists every item above `total` / (`capacity` + 1), with limits that surely hold."""

    kind = "frequent_items"

    def __init__(self, capacity: int = 1024) -> None:
        self._native = _core.new_frequent_items(checked_count("capacity", capacity))

    @property
    def capacity(self) -> int:
        return _core.frequent_capacity(self._native)

    @property
    def total(self) -> int:
        """The sum of all weights."""
        return _core.frequent_total(self._native)

    @property
    def error(self) -> int:
        """No limits are further apart, and no item that `items()` lacks has a larger count."""
        return _core.frequent_error(self._native)

    def estimate(self, item: object) -> Estimate:
        return Estimate(*_core.frequent_count(self._native, _value(item)))

    def items(self, limit: int | None = None) -> list[tuple[Any, Estimate]]:
        """Items with their counts, from the highest estimate down."""
        most = 2**63 if limit is None else checked_count("limit", limit)
        listed = _core.frequent_items(self._native, most)
        return [
            (from_stored(sql_type, stored), Estimate(*count)) for sql_type, stored, count in listed
        ]


def _confidence(confidence: object) -> float:
    return checked_number("confidence", confidence)


def _value(item: Any) -> Value:
    if is_a(item, "pyarrow", "Scalar") and not hasattr(item.type, "unit"):
        item = item.as_py()
    if isinstance(item, str):
        item = item.encode(errors="surrogatepass")
    if isinstance(item, bytes | bytearray):
        return Value(TypeId.VARCHAR, bytes(item))
    try:
        return to_value(bool(item) if is_a(item, "numpy", "bool_") else item)
    except Error:
        raise Error(f"cannot look up {item!r}: give one number, time or string") from None
