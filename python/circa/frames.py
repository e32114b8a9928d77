"""Results as the data frames of pandas and Polars. No conversion changes a value."""

import importlib
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from circa._core import Error
from circa.fields import fields, unique_names
from circa.result import Result

_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
_DAY_MICROSECONDS = 86_400_000_000
# With any nanoseconds added, these still fit 64 bits of microseconds.
_MOST_DAYS = 100_000_000


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Error(f"to_{name}() needs {name}: run `pip install {name}`") from None


def _columns(result: Result) -> dict[str, pa.ChunkedArray]:
    """Has unique names, and where the values allow it the types that frames compute with."""
    table = result.to_arrow()
    columns = table.columns
    for field in fields(result):
        if field.type in ("TIME", "TIME_NS"):
            _require_time_of_day(field.name, columns[field.column])
        elif field.type == "DATE" or field.type.startswith("TIMESTAMP"):
            _require_finite(field.name, columns[field.column])
        elif narrow := {"HUGEINT": _integers, "INTERVAL": _durations}.get(field.type):
            span = slice(field.column, field.column + (3 if field.has_limits else 1))
            with suppress(pa.ArrowInvalid):
                columns[span] = [narrow(column) for column in columns[span]]
    return dict(zip(unique_names(table.column_names), columns, strict=True))


def _require_time_of_day(name: str, times: pa.ChunkedArray) -> None:
    try:
        times.validate(full=True)
    except pa.ArrowInvalid:
        raise Error(f'cannot convert "{name}": a frame has no 24:00. Cast it to VARCHAR') from None


def _require_finite(name: str, moments: pa.ChunkedArray) -> None:
    """The ends of the integers stand for infinity, which a frame would take for a far date."""
    if not pa.types.is_temporal(moments.type):  # a list of them
        return
    bits = moments.type.bit_width
    ends = pc.min_max(moments.cast(pa.int32() if bits == 32 else pa.int64())).as_py()
    if any(end is not None and abs(end) >= 2 ** (bits - 1) - 1 for end in ends.values()):
        raise Error(
            f'cannot convert "{name}": a frame has no infinite dates. '
            "Filter them out, or cast it to VARCHAR"
        )


def _integers(decimals: pa.ChunkedArray) -> pa.ChunkedArray:
    return decimals.cast(pa.int64())


def _durations(intervals: pa.ChunkedArray) -> pa.ChunkedArray:
    array = pa.concat_arrays([pa.array([], intervals.type), *intervals.chunks])
    parts = np.frombuffer(array.buffers()[1], _INTERVAL, len(array))
    is_null = array.is_null().to_numpy(zero_copy_only=False)
    days = parts["days"].astype(np.int64)
    if (~is_null & ((parts["months"] != 0) | (abs(days) > _MOST_DAYS))).any():
        raise pa.ArrowInvalid("no duration")
    microseconds = days * _DAY_MICROSECONDS + parts["nanoseconds"] // 1000
    return pa.chunked_array([pa.array(microseconds, pa.duration("us"), mask=is_null)])


def _pandas_array(column: pa.ChunkedArray, pandas: Any) -> Any:
    """In pandas' usual type if that holds every value, and otherwise in Arrow's."""
    kind, types = column.type, pa.types
    if types.is_integer(kind) or types.is_boolean(kind):
        if not column.null_count:
            return _writable(column)
        # NumPy's types have no NULL, and floats would round large integers.
        name = str(kind).replace("uint", "UInt").replace("int", "Int").replace("bool", "boolean")
        return pandas.api.types.pandas_dtype(name).__from_arrow__(column)
    if types.is_floating(kind):
        values = _writable(column)
        if not column.null_count or np.isnan(values).sum() == column.null_count:
            return values
    elif types.is_date(kind) or types.is_duration(kind):
        return column.to_pandas(date_as_object=False).array.copy()
    elif types.is_timestamp(kind) or types.is_dictionary(kind):
        return column.to_pandas().array.copy()
    elif types.is_string(kind) or types.is_large_string(kind):
        return column.to_pandas().array
    return pandas.arrays.ArrowExtensionArray(column)


def _writable(column: pa.ChunkedArray) -> Any:
    values = column.to_numpy()
    return values if values.flags.writeable else values.copy()


def to_pandas(result: Result) -> Any:
    pandas = _library("pandas")
    arrays = {name: _pandas_array(column, pandas) for name, column in _columns(result).items()}
    frame = pandas.DataFrame(arrays, copy=False)
    frame.attrs["circa"] = dict(result.info)
    return frame


def to_polars(result: Result) -> Any:
    polars = _library("polars")
    columns = _columns(result)
    for name, column in columns.items():
        if pa.types.is_interval(column.type):
            raise Error(
                f'cannot convert "{name}": a duration of Polars holds neither months nor over '
                f"{_MOST_DAYS:,} days. Cast it to VARCHAR, or use to_arrow()"
            )
    return polars.DataFrame(pa.table(columns))
