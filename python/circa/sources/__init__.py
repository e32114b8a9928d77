"""Turns whatever a caller loads into an Arrow C stream.

Only this module and `options` are imported with the package. The others need pyarrow or DuckDB.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol

from circa._core import Error
from circa.sources.options import ReadOptions, check_options


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


FileName = str | os.PathLike[str]
Source = ArrowStream | FileName | Sequence[FileName]


@contextmanager
def open_source(
    source: Source, options: ReadOptions, table_types: Mapping[str, str], threads: int
) -> Iterator[tuple[object, int | None]]:
    """Gives a stream capsule, and the number of its rows if that is known.

    Text is read as `table_types` where it has the same column names.
    """
    if hasattr(source, "__arrow_c_stream__"):
        check_options(options, "an Arrow stream", allowed={"columns"})
        if "columns" not in options:
            yield source.__arrow_c_stream__(), None
            return
        from circa.sources.batches import select_from_stream

        batches = select_from_stream(source, options)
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

        batches = read_files([os.fspath(name) for name in names], options, table_types, threads)
    with batches.export() as stream:
        yield stream, batches.rows
