"""The ends of ranges and the edges of buckets, as the engine takes them."""

from collections.abc import Iterable
from typing import Any, Literal

from circa import _core
from circa._core import Error, TypeId, Value
from circa.arguments import checked_choice, checked_count, is_a
from circa.synopses.columns import in_arrow_unit
from circa.values import to_parameters

# Which ends belong to a range.
Closed = Literal["both", "left", "right", "neither"]
_SCALES = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def to_value(value: Any) -> Value:
    if is_a(value, "numpy", "datetime64"):
        if value != value:
            return Value(TypeId.NULL, None)
        try:
            value = in_arrow_unit(value)
        except (ValueError, OverflowError) as failure:
            raise Error(f"cannot use {value!r}: {failure}. Give another time") from None
        unit, stored = value.dtype.name[len("datetime64[") : -1], int(value.astype("i8"))
        if unit == "D":
            return Value(TypeId.DATE, stored)
        return Value(TypeId.TIMESTAMP, stored, scale=_SCALES[unit])
    if is_a(value, "pyarrow", "TimestampScalar", "Time64Scalar") and value.is_valid:
        type_id = TypeId.TIME
        if hasattr(value.type, "tz"):
            type_id = TypeId.TIMESTAMPTZ if value.type.tz else TypeId.TIMESTAMP
        return Value(type_id, value.value, scale=_SCALES[value.type.unit])
    if is_a(value, "pyarrow", "Scalar"):
        value = value.as_py()
    return to_parameters([value])[0]


def to_range(lower: object, upper: object, closed: Closed) -> _core.ValueRange:
    checked_choice("closed", closed, ("both", "left", "right", "neither"))
    opens = (closed not in ("both", end) for end in ("left", "right"))
    return _core.ValueRange(to_value(lower), to_value(upper), *opens)


def to_pair(name: str, ends: object) -> tuple[object, object]:
    """None is a range without ends."""
    pair = (None, None) if ends is None else tuple(ends) if isinstance(ends, Iterable) else ()
    if len(pair) != 2:
        raise Error(f"cannot use the {name} {ends!r}: give a pair of its lower and its upper end")
    return pair


def to_axis(buckets: object, ends: object = None) -> _core.Axis:
    """`buckets` is their number, or all their edges."""
    if not isinstance(buckets, Iterable):
        edges = () if ends is None else to_pair("range", ends)
        return _core.Axis(checked_count("buckets", buckets), [to_value(edge) for edge in edges])
    if ends is not None:
        raise Error("cannot use both edges and a range: the edges span the range already")
    values = [to_value(edge) for edge in buckets]
    return _core.Axis(max(len(values) - 1, 0), values)
