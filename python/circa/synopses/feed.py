"""Hands Python's columns to a synopsis. Only those that need converting import pyarrow."""

import sys
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from circa import _core
from circa._core import Error
from circa.arguments import checked_names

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


def feed(native: _core.Synopsis, data: tuple[Any, ...], weights: Any, columns: object) -> None:
    names = [] if columns is None else checked_names(columns)
    is_named = weights is None or isinstance(weights, str)
    if len(data) == 1 and is_named and hasattr(data[0], "__arrow_c_stream__"):
        native.update_stream(_stream(data[0], names, weights), names, weights or "")
        return
    if names or isinstance(weights, str):
        raise Error("cannot choose columns by name: give one table, such as a pyarrow.Table")
    if len(data) == 1 and _is_numpy(data[0]) and data[0].ndim == 2:
        data = tuple(data[0].T)
    arrays = [*data] if weights is None else [*data, weights]
    if not data or not any(hasattr(array, "__arrow_c_stream__") for array in arrays):
        native.update_arrays([_pair(array) for array in arrays], weights is not None)
        return

    import pyarrow

    chunked = {str(place): _arrow(array) for place, array in enumerate(arrays)}
    if len(lengths := {len(array) for array in chunked.values()}) > 1:
        raise Error(f"cannot use arrays of {sorted(lengths)} rows: give arrays of one length")
    stream = pyarrow.table(chunked).__arrow_c_stream__()
    native.update_stream(stream, [], "" if weights is None else str(len(data)))


def _stream(table: Any, names: list[str], weights: str | None) -> object:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.DataFrame):  # whose index would count as a column
        wanted = [name for name in table.columns if not names or name in (*names, weights)]
        table = table[wanted if set(names) <= set(wanted) else table.columns].reset_index(drop=True)
    try:
        return table.__arrow_c_stream__()
    except (TypeError, ValueError, OverflowError, NotImplementedError) as failure:
        raise _unusable(table, failure) from None


def _is_numpy(array: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(array, numpy.ndarray)


def _pair(array: Any) -> tuple[object, object]:
    plain = _is_numpy(array) and array.ndim == 1 and not hasattr(array, "mask")
    if plain and array.dtype.str in _FORMATS:
        usable = array.flags.c_contiguous and array.flags.aligned
        return _FORMATS[array.dtype.str], array if usable else array.copy()
    if not hasattr(array, "__arrow_c_array__"):
        array = _arrow(array)
        array = array.combine_chunks() if hasattr(array, "chunks") else array
    schema, values = array.__arrow_c_array__()
    return schema, values


def _arrow(array: Any) -> Any:
    import pyarrow

    try:
        if hasattr(array, "__arrow_c_stream__"):
            return pyarrow.chunked_array(array)
        if _is_numpy(array):
            return pyarrow.array(array.astype(array.dtype.newbyteorder("="), copy=False))
        if hasattr(array, "__arrow_c_array__") or hasattr(array, "__arrow_array__"):
            return pyarrow.array(array)
        if isinstance(array, Mapping):
            raise TypeError("it has keys and values")
        is_one = isinstance(array, str | bytes) or not isinstance(array, Iterable)
        items = [array] if is_one else list(array)
        try:
            return pyarrow.array(items)
        except OverflowError:
            wide = [int(item) if isinstance(item, Integral) else item for item in items]
            return pyarrow.array(wide, pyarrow.decimal128(38))
    except (TypeError, ValueError, OverflowError, NotImplementedError) as failure:
        raise _unusable(array, failure) from None


def _unusable(data: object, failure: Exception) -> Error:
    return Error(
        f"cannot update a synopsis from this {type(data).__name__}: {failure}. "
        "Give numbers, times or strings, of one type in each column"
    )
