"""Hands Python's columns to a synopsis. Only those that need converting import pyarrow."""

import sys
from collections.abc import Iterator
from typing import Any

from circa import _core
from circa._core import Error
from circa.arguments import checked_names, is_a
from circa.synopses.columns import CONVERSION_FAILURES, to_arrow, unusable

# Arrow's formats for NumPy's types.
_FORMATS = {
    **{f"<i{size}": letter for size, letter in ((2, "s"), (4, "i"), (8, "l"))},
    **{f"<u{size}": letter for size, letter in ((2, "S"), (4, "I"), (8, "L"))},
    "|i1": "c",
    "|u1": "C",
    "<f2": "e",
    "<f4": "f",
    "<f8": "g",
}
_WEIGHTS_BY_NAME = "cannot use these weights with columns: give one table, and its weights by name"


def feed(native: _core.Synopsis, data: tuple[Any, ...], weights: Any, columns: object) -> None:
    names = [] if columns is None else checked_names(columns)
    is_named = weights is None or isinstance(weights, str)
    if len(data) == 1 and is_named and hasattr(data[0], "__arrow_c_stream__"):
        _feed_stream(native, data[0], names, weights)
        return
    if names and not is_named:
        raise Error(_WEIGHTS_BY_NAME)
    if names or isinstance(weights, str):
        raise Error("cannot choose columns by name: give one table, such as a pyarrow.Table")
    if len(data) == 1 and is_a(data[0], "numpy", "ndarray") and data[0].ndim == 2:
        data = tuple(data[0].T)
    arrays = [*data] if weights is None else [*data, weights]
    if not data or not any(hasattr(array, "__arrow_c_stream__") for array in arrays):
        native.update_arrays([_pair(array) for array in arrays], weights is not None)
        return

    import pyarrow

    chunked = {str(place): to_arrow(array) for place, array in enumerate(arrays)}
    if weights is not None and pyarrow.types.is_struct(chunked["0"].type):
        raise Error(_WEIGHTS_BY_NAME)
    if len(lengths := {len(array) for array in chunked.values()}) > 1:
        raise Error(f"cannot use arrays of {sorted(lengths)} rows: give arrays of one length")
    stream = pyarrow.table(chunked).__arrow_c_stream__()
    native.update_stream(stream, [], "" if weights is None else str(len(data)))


def _feed_stream(native: _core.Synopsis, table: Any, names: list[str], weights: str | None) -> None:
    raised: list[BaseException] = []  # of which Arrow's C interface would keep only the text

    def batches(reader: Any) -> Iterator[Any]:
        from circa.sources.batches import matching_batches

        try:
            yield from matching_batches(reader)
        except GeneratorExit:
            raise
        except BaseException as failure:
            raised.append(failure)

    if is_a(table, "pyarrow", "RecordBatchReader"):
        table = sys.modules["pyarrow"].RecordBatchReader.from_batches(table.schema, batches(table))
    elif is_a(table, "pandas", "DataFrame", "Series"):
        table = _from_pandas(table, names, weights)
    try:
        stream = table.__arrow_c_stream__()
    except CONVERSION_FAILURES as failure:
        raise unusable(table, failure) from None
    native.update_stream(stream, names, weights or "")
    if raised:
        raise raised.pop()


def _from_pandas(table: Any, names: list[str], weights: str | None) -> Any:
    import pyarrow

    if table.ndim == 1:
        return pyarrow.table([to_arrow(table)], [""])[0]
    wanted = [name for name in table.columns if not names or name in (*names, weights)]
    table = table[wanted] if set(names) <= set(wanted) else table
    return pyarrow.table([to_arrow(column) for _, column in table.items()], [*map(str, table)])


def _pair(array: Any) -> tuple[object, object]:
    plain = is_a(array, "numpy", "ndarray") and array.ndim == 1 and not hasattr(array, "mask")
    if plain and array.dtype.str in _FORMATS:
        usable = array.flags.c_contiguous and array.flags.aligned
        return _FORMATS[array.dtype.str], array if usable else array.copy()
    if not hasattr(array, "__arrow_c_array__"):
        array = to_arrow(array)
        array = array.combine_chunks() if hasattr(array, "chunks") else array
    schema, values = array.__arrow_c_array__()
    return schema, values
