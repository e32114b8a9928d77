"""Turns a column into Arrow's, with its values unchanged, or refuses it."""

import sys
from collections.abc import Iterable, Mapping
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

from circa._core import Error
from circa.arguments import is_a

CONVERSION_FAILURES = (TypeError, ValueError, OverflowError, NotImplementedError)
_DURATIONS = "durations must first be divided by a unit"


def unusable(data: object, failure: Exception) -> Error:
    return Error(
        f"cannot update a synopsis from this {type(data).__name__}: {failure}. "
        "Give numbers, times or strings, of one type in each column"
    )


def to_arrow(column: Any) -> Any:
    """An array or a chunked array."""
    import pyarrow

    try:
        if hasattr(column, "isna") and "pandas" in sys.modules:
            return _from_pandas(sys.modules["pandas"].Series(column, copy=False))
        if hasattr(column, "__arrow_c_stream__"):
            return pyarrow.chunked_array(column)
        if is_a(column, "numpy", "ndarray"):
            return _from_numpy(column)
        if hasattr(column, "__arrow_c_array__") or hasattr(column, "__arrow_array__"):
            return pyarrow.array(column)
        if isinstance(column, Mapping):
            raise TypeError("it has keys and values")
        is_one = isinstance(column, str | bytes | bytearray) or not isinstance(column, Iterable)
        return _from_list([column] if is_one else list(column))
    except CONVERSION_FAILURES as failure:
        raise unusable(column, failure) from None


def in_arrow_unit(times: Any) -> Any:
    """NumPy's datetime64 array or scalar in a unit that Arrow has. Raises ValueError if inexact."""
    import numpy

    unit, _ = numpy.datetime_data(times.dtype)
    units = {"Y": "D", "M": "D", "W": "D", "D": "D", "h": "s", "m": "s", "s": "s", "ms": "ms"}
    unit = {**units, "us": "us"}.get(unit, "ns")
    cast = times.astype(f"M8[{unit}]")
    changed = cast.astype(times.dtype) != times
    if unit == "D":
        changed |= abs(cast.astype("i8")) >= 2**31
    if (changed & ~numpy.isnat(times)).any():
        raise ValueError(f"a {times.dtype} is too far from 1970, or finer than a nanosecond")
    return cast


def _from_pandas(series: Any) -> Any:
    import pyarrow

    if series.dtype == object:
        return _from_list(series.where(series.notna(), None).tolist())
    array = pyarrow.array(series)
    if "pandas.period" in str(array.type):
        raise TypeError("periods must first be converted with to_timestamp()")
    return array


def _from_numpy(array: Any) -> Any:
    import pyarrow

    if array.dtype.kind == "m":
        raise TypeError(_DURATIONS)
    if array.dtype.kind in "OSUT" and array.ndim == 1:  # Arrow would cut strings at a NUL
        return _from_list(array.tolist())
    if array.dtype.kind == "M":
        return pyarrow.array(
            in_arrow_unit(array.filled(-(2**63)) if hasattr(array, "mask") else array)
        )
    return pyarrow.array(array.astype(array.dtype.newbyteorder("="), copy=False))


def _from_list(items: list[Any]) -> Any:
    """Arrow casts a mixed list to one of its types, so only mixes that it checks may reach it."""
    import pyarrow

    types = set(map(type, items)) - {type(None)}
    if not (types <= {int, float} or types == {str}):
        items = [_plain(item) for item in items]
        kinds = {_kind(item) for item in items if item is not None}
        mixes = ({"int", "float"}, {"int", "Decimal"}, {"str", "bytes"})
        if len(kinds) > 1 and kinds not in mixes:
            raise TypeError(f"it mixes {' and '.join(sorted(kinds))}")
        if any(kind.startswith("datetime64") for kind in kinds):
            return _from_numpy(sys.modules["numpy"].array(items, kinds.pop()))
        if any(getattr(item, "nanosecond", 0) for item in items):
            zone = None if kinds == {"datetime"} else "UTC"
            return pyarrow.array(items, pyarrow.timestamp("ns", zone))
        if "Decimal" in kinds:
            items = [Decimal(item) if isinstance(item, int) else item for item in items]
    try:
        return pyarrow.array(items)
    except OverflowError:
        return pyarrow.array(items, pyarrow.decimal128(38))


def _plain(item: Any) -> Any:
    if isinstance(item, timedelta) or is_a(item, "numpy", "timedelta64"):
        raise TypeError(_DURATIONS)
    if isinstance(item, time) and item.tzinfo is not None:
        raise TypeError("a time of day cannot have a zone")
    if is_a(item, "numpy", "datetime64"):
        return item if item == item else None
    if is_a(item, "numpy", "generic"):
        return item.item()
    pandas = sys.modules.get("pandas")
    return None if pandas and (item is pandas.NaT or item is pandas.NA) else item


def _kind(item: Any) -> str:
    if isinstance(item, datetime):
        return "datetime" if item.utcoffset() is None else "datetime with a zone"
    for base in (bool, int, float, str):
        if isinstance(item, base):
            return base.__name__
    return (
        "bytes" if isinstance(item, bytearray) else str(getattr(item, "dtype", type(item).__name__))
    )
