"""Carries values to DuckDB as parameters, and back in the types that a result holds."""

import numbers
from datetime import datetime

import duckdb
from duckdb.sqltypes import DuckDBPyType

# The types that a result holds, alone or in a list, by their names in DuckDB.
_PLAIN_TYPES = frozenset(
    (
        *("null", "boolean", "float", "double", "decimal", "varchar", "hugeint", "interval"),
        *(
            sign + size
            for sign in ("", "u")
            for size in ("tinyint", "smallint", "integer", "bigint")
        ),
        *("date", "time", "time_ns", "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"),
        *("timestamp with time zone", "timestamptz_ns"),
    )
)


# DuckDB hands intervals to Arrow in nanoseconds, and lets those wrap around.
_CHECKED_INTERVAL = (
    "CASE WHEN abs(hour({0})) >= 2562047"
    " THEN error('an interval has over 292 years in hours. Cast it to text') ELSE {0} END"
)


def host_parameter(value: object) -> object:
    """The value as Circa takes it: DuckDB lacks NumPy's numbers, and drops pandas' nanoseconds."""
    match value:
        case bool():
            return value
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            return float(value)
        case datetime() if value != value:  # pandas.NaT
            return None
        case datetime() if getattr(value, "nanosecond", 0):
            kind = "TIMESTAMP_NS" if value.utcoffset() is None else "TIMESTAMPTZ_NS"
            return duckdb.Value(value.isoformat(), duckdb.sqltype(kind))
    return value


def value_type(kind: DuckDBPyType) -> DuckDBPyType:
    """That of a list's elements, or else the type itself."""
    inner = kind.children[0][1] if kind.id in ("list", "array") else kind
    assert isinstance(inner, DuckDBPyType)
    return inner


def exportable(column: str, kind: DuckDBPyType) -> str:
    """An expression for the column whose type a result holds. It is `column` if that already is."""
    value = value_type(kind)
    is_list = kind.id in ("list", "array")
    if value.id not in _PLAIN_TYPES or str(value) == "JSON":
        return f"{column}::VARCHAR[]" if is_list else f"{column}::VARCHAR"
    if value.id == "interval":
        if is_list:
            return f"list_transform({column}, lambda x: {_CHECKED_INTERVAL.format('x')})"
        return _CHECKED_INTERVAL.format(column)
    return f"{column}::{value}[]" if kind.id == "array" else column
