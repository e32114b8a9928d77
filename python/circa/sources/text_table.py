"""Reads text files in two passes: one finds the type that holds every value, one converts them."""

import os
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

from circa._core import Error
from circa.sources.batches import Batches
from circa.sources.conversion import arrow_type
from circa.sources.duck import connect_offline
from circa.sources.options import (
    ReadOptions,
    SharedTypes,
    given_types,
    require_columns,
    require_same_columns,
    select_columns,
)
from circa.sources.survey import Survey
from circa.sources.text_file import TextFile

# Each of DuckDB's threads holds tens of megabytes of the file.
_MOST_THREADS = 8
# Cells up to this size are kept from the first pass, which spares splitting the files again.
_MOST_KEPT_BYTES = 256 << 20


def _finish(tasks: list[Future[None]]) -> None:
    for task in tasks:
        task.result()


def read_text(
    kind: type[TextFile],
    paths: list[Path],
    options: ReadOptions,
    table_types: Mapping[str, str],
    threads: int,
) -> Batches:
    threads = min(threads or len(os.sched_getaffinity(0)), _MOST_THREADS)
    session = connect_offline(threads)
    files = [kind(path, options, session) for path in paths]
    source = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and the files after it"
    all_names = list(dict.fromkeys(name for file in files for name in file.names))
    if not all_names:
        raise Error(f"cannot read {source}: it is empty")
    if not isinstance(types := options.get("types", {}), SharedTypes):
        require_columns(types, all_names, source)

    if kind.sparse:
        names = select_columns(all_names, options, source)
    else:
        names = select_columns(files[0].names, options, str(paths[0]))
        for file in files[1:]:
            selected = select_columns(file.names, options, str(file.path))
            require_same_columns(str(paths[0]), names, str(file.path), selected)
    given = given_types(options, table_types)
    if not names:
        names = all_names[:1]  # stands for the rows
        given[names[0].lower()] = "VARCHAR"

    def cells() -> Iterator[tuple[int, pa.RecordBatch]]:
        for place, file in enumerate(files):
            own = {} if kind.sparse else {name.lower(): name for name in file.names}
            for batch in file.cells([own.get(name.lower(), name) for name in names]):
                yield place, batch

    quoted = {name for file in files for name in file.quoted}
    commas = any(file.hints_at_decimal_commas for file in files)
    literal = options.copy()  # JSON's own numbers have one spelling
    if kind.sparse:
        literal.pop("decimal", None)
    surveys = {
        name: Survey(name, options if name in quoted else literal, name in quoted, commas)
        for name in names
    }
    rows = [0] * len(files)
    kept: deque[tuple[int, pa.RecordBatch]] = deque()
    size = 0
    added: list[Future[None]] = []
    unused = set(names).intersection(*(file.unnamed for file in files))
    with ThreadPoolExecutor(threads) as pool:
        for place, batch in cells():
            rows[place] += len(batch)
            size += batch.get_total_buffer_size()
            kept.append((place, batch))
            if size > _MOST_KEPT_BYTES:
                kept.clear()
            columns = dict(zip(names, batch.columns, strict=True))
            unused = {name for name in unused if columns[name].null_count == len(batch)}
            _finish(added)  # which ran while this batch was split
            added = [
                pool.submit(surveys[name].add, column, paths[place])
                for name, column in columns.items()
                if given.get(name.lower(), "").upper() not in ("VARCHAR", "TEXT")
            ]
        _finish(added)
    # A separator at the end of every line makes a column with neither a name nor a value.
    conversions = {
        i: surveys[name].conversion(
            arrow_type(given[name.lower()]) if name.lower() in given else None
        )
        for i, name in enumerate(names)
        if name not in unused or name.lower() in given or len(unused) == len(names)
    }
    schema = pa.schema([(each.name, each.type) for each in conversions.values()])

    def batches() -> Generator[pa.RecordBatch, None, None]:
        again = cells() if size > _MOST_KEPT_BYTES else (kept.popleft() for _ in range(len(kept)))
        with ThreadPoolExecutor(threads) as pool:
            for place, batch in again:
                converted = [
                    pool.submit(each.apply, batch.column(i), paths[place])
                    for i, each in conversions.items()
                ]
                yield pa.record_batch([each.result() for each in converted], schema)

    return Batches(schema, batches(), sum(rows), rows)
