"""Reads text files twice: once to find the type that holds every value, once to convert them."""

import os
from collections.abc import Generator, Iterator, Mapping
from pathlib import Path

import pyarrow as pa

from circa._core import Error
from circa.sources.batches import Batches
from circa.sources.conversion import Conversion, arrow_type
from circa.sources.duck import connect_offline
from circa.sources.options import (
    ReadOptions,
    require_columns,
    require_same_columns,
    select_columns,
)
from circa.sources.survey import Survey
from circa.sources.text_file import TextFile

# Each of DuckDB's threads holds tens of megabytes of the file.
_MOST_THREADS = 8


def read_text(
    kind: type[TextFile],
    paths: list[Path],
    options: ReadOptions,
    table_types: Mapping[str, str],
    threads: int,
) -> Batches:
    session = connect_offline(min(threads or len(os.sched_getaffinity(0)), _MOST_THREADS))
    files = [kind(path, options, session) for path in paths]
    source = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and the files after it"
    all_names = list(dict.fromkeys(name for file in files for name in file.names))
    if not all_names:
        raise Error(f"cannot read {source}: it is empty")
    require_columns(options.get("types", {}), all_names, source)

    if kind.sparse:
        names = select_columns(all_names, options, source)
    else:
        names = select_columns(files[0].names, options, str(paths[0]))
        for file in files[1:]:
            selected = select_columns(file.names, options, str(file.path))
            require_same_columns(str(paths[0]), names, str(file.path), selected)
    given = {name.lower(): sql for name, sql in {**table_types, **options.get("types", {})}.items()}
    if not names:
        names = all_names[:1]  # stands for the rows
        given[names[0].lower()] = "VARCHAR"

    def cells(wanted: list[str]) -> Iterator[tuple[Path, list[pa.Array]]]:
        for file in files:
            own = {} if kind.sparse else {name.lower(): name for name in file.names}
            spelled = [own.get(name.lower(), name) for name in wanted]
            for batch in file.cells(spelled):
                yield file.path, batch.columns

    quoted = {name for file in files for name in file.quoted}
    commas = any(file.hints_at_decimal_commas for file in files)
    surveys = {name: Survey(name, options, name in quoted, commas) for name in names}
    rows = 0
    for path, columns in cells(names):
        rows += len(columns[0])
        for name, column in zip(names, columns, strict=True):
            if given.get(name.lower(), "").upper() not in ("VARCHAR", "TEXT"):
                surveys[name].add(column, path)
    conversions: list[Conversion] = [
        surveys[name].conversion(arrow_type(given[name.lower()]) if name.lower() in given else None)
        for name in names
    ]
    schema = pa.schema([(conversion.name, conversion.type) for conversion in conversions])

    def batches() -> Generator[pa.RecordBatch, None, None]:
        for path, columns in cells(names):
            pairs = zip(conversions, columns, strict=True)
            yield pa.record_batch([each.apply(column, path) for each, column in pairs], schema)

    return Batches(schema, batches(), rows)
