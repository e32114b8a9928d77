"""Turns whatever a caller loads into an Arrow C stream.

Only this module and `options` are imported with the package. The others need pyarrow or DuckDB.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from circa._core import Error, foreign_columns
from circa.arguments import is_a
from circa.sources.options import ReadOptions, check_options


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class LazyFrame(Protocol):
    def collect_schema(self) -> Any: ...


class Dataset(Protocol):
    def scanner(self) -> Any: ...


FileName = str | os.PathLike[str]
Source = ArrowStream | LazyFrame | Dataset | FileName | Sequence[FileName]

# A library, its class, and the function of `frames` that reads it.
_FRAMES = (
    ("pandas", "DataFrame", "from_pandas"),
    ("pandas", "Series", "from_pandas_series"),
    ("polars", "Series", "from_polars_series"),
    ("polars", "LazyFrame", "from_lazy_frame"),
    ("duckdb", "DuckDBPyRelation", "from_relation"),
    ("pyarrow.dataset", "Dataset", "from_dataset"),
)


def _frame_reader(source: object) -> str | None:
    return next((reader for library, name, reader in _FRAMES if is_a(source, library, name)), None)


@contextmanager
def open_source(
    source: Source, options: ReadOptions, table_types: Mapping[str, str], threads: int
) -> Iterator[tuple[object, int | None]]:
    """Gives a stream capsule, and the number of its rows if that is known.

    Text is read as `table_types` where it has the same column names.
    """
    if reader := _frame_reader(source):
        check_options(options, f"a {type(source).__name__}", allowed={"columns"})
        from circa.sources import frames

        batches = getattr(frames, reader)(source, options)
    elif hasattr(source, "__arrow_c_stream__"):
        check_options(options, "an Arrow stream", allowed={"columns"})
        if "columns" in options or is_a(source, "pyarrow", "RecordBatchReader"):
            from circa.sources.batches import select_from_stream

            batches = select_from_stream(source, options)
        elif foreign := foreign_columns(stream := source.__arrow_c_stream__()):
            from circa.sources.batches import select_from_capsule

            batches = select_from_capsule(stream, foreign)
        else:
            yield stream, None
            return
    else:
        names = [source] if isinstance(source, str | os.PathLike) else source
        if not isinstance(names, Sequence) or not all(
            isinstance(name, str | os.PathLike) for name in names
        ):
            raise Error(
                f"cannot load this {type(source).__name__}: give a file name, a list of them, or "
                "an object with __arrow_c_stream__ such as a pyarrow table or a data frame"
            )
        from circa.sources.files import read_files
        from circa.sources.paths import saved_pipes

        with saved_pipes([os.fspath(name) for name in names]) as files:
            batches = read_files(files, options, table_types, threads)
            with batches.export() as stream:
                yield stream, batches.rows
        return
    from circa.sources.storable import storable

    with storable(batches).export() as stream:
        yield stream, batches.rows
