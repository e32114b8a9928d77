"""Reads what has no Arrow stream of rows, or one that would surprise: frames and data sets."""

import numbers
from collections.abc import Generator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from circa._core import Error
from circa.sources.batches import BATCH_ROWS, Batches, select_fields, select_from_stream
from circa.sources.options import ReadOptions, select_columns

_UNNAMED = "value"
# The first class that a value is an instance of gives its kind.
_KINDS = (
    ((bool, np.bool_), "booleans"),
    ((numbers.Real, Decimal), "numbers"),
    ((datetime, np.datetime64), "timestamps"),
    (date, "dates"),
    (time, "times"),
    (timedelta, "durations"),
    (str, "text"),
)


def _kind(of: type) -> str:
    return next((kind for classes, kind in _KINDS if issubclass(of, classes)), of.__name__)


def _objects(values: Any) -> pa.Array:
    """Left alone, pyarrow would cut timestamps to dates, and drop zones and nanoseconds."""
    import pandas as pd

    if pd.api.types.infer_dtype(values, skipna=True) == "string":
        return pa.array(values, pa.large_string(), from_pandas=True)
    present = values.dropna().to_numpy()
    classes = set(map(type, present))
    kinds = set(map(_kind, classes))
    if len(kinds) > 1:
        raise ValueError(f"it mixes {' and '.join(sorted(kinds))}")
    if classes == {int, Decimal}:
        values = values.map(Decimal, na_action="ignore")
    if kinds & {"timestamps", "times"}:
        zoned = {getattr(value, "tzinfo", None) is not None for value in present}
        if True in zoned and (False in zoned or "times" in kinds):
            raise ValueError("only timestamps can have a zone, and then all of them must")
        if any(getattr(value, "nanosecond", 0) for value in present):
            kind = pa.timestamp("ns", "UTC" if True in zoned else None)
            return pa.array(values, kind, from_pandas=True)
    if any(getattr(value, "nanoseconds", 0) for value in present if kinds == {"durations"}):
        return pa.array(values, pa.duration("ns"), from_pandas=True)
    try:
        return pa.array(values, from_pandas=True)
    except OverflowError:  # integers beyond 64 bits
        return pa.array(values, pa.decimal128(38), from_pandas=True)


def _pandas_array(values: Any) -> pa.Array:
    import pandas as pd

    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.array.codes
        categories = _pandas_array(values.dtype.categories.to_series())
        if isinstance(categories, pa.ChunkedArray):
            categories = categories.combine_chunks()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    if isinstance(values.dtype, pd.IntervalDtype):  # the bins of pd.cut
        return pa.array([None if pd.isna(each) else str(each) for each in values], pa.string())
    if isinstance(values.dtype, pd.PeriodDtype):  # Arrow would hold just its ordinal
        values = values.dt.start_time
    return _objects(values) if values.dtype == object else pa.array(values, from_pandas=True)


def _pandas_column(name: str, values: Any) -> pa.Array:
    try:
        return _pandas_array(values)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise Error(
            f'cannot load column "{name}": its values have no one SQL type ({error}). '
            "Leave it out, or convert it, as with .astype(str)"
        ) from None


def _name(label: object) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _index_columns(index: Any, columns: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """The levels of an index, unless it only numbers the rows or repeats a column."""
    if index.names == [None] and (index.dtype.kind in "iu" or index.empty):
        return []
    levels = []
    for level, label in enumerate(index.names):
        unnamed = "index" if index.nlevels == 1 else f"level_{level}"
        name = unnamed if label is None else _name(label)
        values = index.get_level_values(level).to_series(index=index)
        namesakes = [other for taken, other in columns if taken == name]
        if not namesakes:
            levels.append((name, values))
        elif not values.equals(namesakes[0]):
            raise Error(
                f'cannot load the frame: its index and a column are both named "{name}". '
                "Rename one, or drop the index with .reset_index(drop=True)"
            )
    return levels


def from_pandas(frame: Any, options: ReadOptions) -> Batches:
    columns = [(_name(label), values) for label, values in frame.items()]
    columns = _index_columns(frame.index, columns) + columns
    names = [name for name, _ in columns]
    wanted = set(select_columns(names, options, "the frame") or names[:1])
    table = pa.table({name: _pandas_column(name, each) for name, each in columns if name in wanted})
    return Batches(table.schema, (batch for batch in table.to_batches()), len(frame))


def from_pandas_series(series: Any, options: ReadOptions) -> Batches:
    return from_pandas(series.to_frame(_UNNAMED if series.name is None else series.name), options)


def from_polars_series(series: Any, options: ReadOptions) -> Batches:
    return from_lazy_frame(series.to_frame(series.name or _UNNAMED).lazy(), options)


def from_lazy_frame(frame: Any, options: ReadOptions) -> Batches:
    """Polars computes just the wanted columns, a batch at a time."""
    import polars as pl

    frame = frame.cast({pl.Int128: pl.Decimal(38, 0)})  # Arrow has no such integers
    every = pl.DataFrame(schema=frame.collect_schema()).to_arrow().schema
    names = select_fields(every, options, "the lazy frame")
    # By position, since Polars reads a name such as ^a$ as a pattern.
    wanted = frame.select(pl.nth([every.names.index(name) for name in names]))
    newest = pl.CompatLevel.newest()  # its own layout of strings, which needs no copy
    schema = pl.DataFrame(schema=wanted.collect_schema()).to_arrow(compat_level=newest).schema

    def batches() -> Generator[pa.RecordBatch, None, None]:
        for part in wanted.collect_batches(chunk_size=BATCH_ROWS):
            yield from part.to_arrow(compat_level=newest).to_batches()

    return Batches(schema, batches(), None)


def from_relation(relation: Any, options: ReadOptions) -> Batches:
    """DuckDB's export would wrap the largest unsigned integers around, and drop a time's zone."""
    selected = select_from_stream(relation, options)
    for name, kind in zip(relation.columns, map(str, relation.types), strict=True):
        if name in selected.schema.names and kind in ("UHUGEINT", "TIME WITH TIME ZONE"):
            raise Error(
                f'cannot load column "{name}": {kind} is not supported. '
                "Leave it out, or cast it to another type"
            )
    return selected


def from_dataset(dataset: Any, options: ReadOptions) -> Batches:
    scanner = dataset.scanner(columns=select_fields(dataset.schema, options, "the data set"))
    return Batches(scanner.projected_schema, (batch for batch in scanner.to_batches()), None)
