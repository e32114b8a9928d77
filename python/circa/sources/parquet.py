"""Streams Parquet files through pyarrow."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from circa._core import Error
from circa.sources.batches import BATCH_ROWS, Batches, select_fields
from circa.sources.options import ReadOptions, require_same_columns


@contextmanager
def _open(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pa.OSFile(os.fsencode(path)) as file:
            yield pq.ParquetFile(
                file,
                buffer_size=1 << 20,  # otherwise a row group is read whole, however large
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds wrap around after the year 2262
                page_checksum_verification=True,
            )
    except (pa.ArrowException, OSError) as error:
        raise Error(f"cannot read {path} as Parquet: {error}") from None


def _widen(field: pa.Field, other: pa.Field, path: Path) -> pa.Field:
    schemas = [pa.schema([field]), pa.schema([other.with_name(field.name)])]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    except pa.ArrowException:
        raise Error(
            f'column "{field.name}" is {other.type} in {path} but {field.type} in the files before '
            "it: write them with one type, or leave the column out"
        ) from None


def read_parquet(paths: list[Path], options: ReadOptions, threads: int) -> Batches:
    fields: dict[str, pa.Field] = {}
    spellings: list[list[str]] = []  # of the table's columns in each file
    rows = 0
    for path in paths:
        with _open(path) as file:
            schema = file.schema_arrow
            rows += file.metadata.num_rows
        names = {name.lower(): name for name in select_fields(schema, options, str(path))}
        if spellings:
            require_same_columns(str(paths[0]), spellings[0], str(path), list(names.values()))
        for key, name in names.items():
            field = schema.field(name).with_nullable(True)
            fields[key] = _widen(fields.get(key, field), field, path)
        spellings.append([names[key] for key in fields])
    common = pa.schema(fields.values())

    def batches() -> Generator[pa.RecordBatch, None, None]:
        for path, names in zip(paths, spellings, strict=True):
            with _open(path) as file:
                for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=threads != 1):
                    # A cast that would change a value raises.
                    yield batch.select(names).rename_columns(common.names).cast(common)

    return Batches(common, batches(), rows)
