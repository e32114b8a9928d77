"""Turns whatever a caller loads into an Arrow C stream."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol, TypedDict


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


Source = ArrowStream


class ReadOptions(TypedDict, total=False):
    columns: Sequence[str]


@contextmanager
def open_source(
    source: Source, options: ReadOptions, table_types: Mapping[str, str], threads: int
) -> Iterator[object]:
    yield source.__arrow_c_stream__()
