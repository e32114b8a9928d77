"""Streams Parquet files through pyarrow."""

import io
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from circa._core import Error
from circa.sources.batches import BATCH_ROWS, Batches, select_fields
from circa.sources.options import ReadOptions, require_same_columns
from circa.sources.paths import compression_of, is_parquet, open_bytes
from circa.sources.storable import convert, stored_type, value_type, warn_of_units

_INTEGER_DIGITS = 20
# pyarrow gives the bare bytes of these logical types.
_UNDECODED = re.compile(r" \((Interval|Variant\(\d+\))\)(;| \{)$", re.MULTILINE)


class _File(NamedTuple):
    schema: pa.Schema
    rows: int
    batches: Callable[[list[str]], Iterator[pa.RecordBatch]]


@contextmanager
def _open_with_duckdb(path: Path, rows: int, threads: int) -> Iterator[_File]:
    import duckdb

    from circa.sources.duck import connect_offline

    try:
        with path.open("rb") as file, connect_offline(threads) as session:
            session.execute("SET TimeZone = 'UTC'")
            every = session.read_parquet(f"/dev/fd/{file.fileno()}")
            cells = {
                name: f"to_json(#{i})" if "VARIANT" in str(kind) else f"#{i}"
                for i, (name, kind) in enumerate(zip(every.columns, every.types, strict=True), 1)
            }

            def read(names: list[str]) -> duckdb.DuckDBPyRelation:
                return every.project(", ".join(cells[name] for name in names))

            empty = read(list(cells)).limit(0).to_arrow_table().rename_columns(list(cells))
            yield _File(empty.schema, rows, lambda names: read(names).to_arrow_reader(BATCH_ROWS))
    except duckdb.Error as error:
        raise OSError(error) from None


@contextmanager
def _open(path: Path, threads: int) -> Iterator[_File]:
    # A name such as x.parquet.gz mostly tells the codec inside the file.
    is_wrapped = compression_of(path) and not is_parquet(path)
    try:
        with open_bytes(path, unpack=bool(is_wrapped)) as stream:
            file = pq.ParquetFile(
                io.BytesIO(stream.read()) if is_wrapped else stream,
                buffer_size=1 << 20,  # otherwise a row group is read whole, however large
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds wrap around after the year 2262
                page_checksum_verification=True,
            )

            def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
                for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=threads != 1):
                    yield batch.select(names)

            if _UNDECODED.search(str(file.schema)):
                with _open_with_duckdb(path, file.metadata.num_rows, threads) as decoded:
                    yield decoded
            else:
                yield _File(file.schema_arrow, file.metadata.num_rows, batches)
    except (pa.ArrowException, OSError, Error) as error:
        raise Error(f"cannot read {path} as Parquet: {error}") from None


def _plain(field: pa.Field, other: pa.Field) -> pa.Schema:
    """Its type in a form that Arrow can unify with the other's."""
    kind = value_type(field.type)
    if pa.types.is_timestamp(kind) and kind.tz:
        kind = pa.timestamp(kind.unit, "UTC")
    elif pa.types.is_integer(kind) and pa.types.is_decimal(value_type(other.type)):
        kind = pa.decimal128(_INTEGER_DIGITS, 0)
    return pa.schema([("x", pa.large_string() if kind == pa.string_view() else kind)])


def _widen(field: pa.Field, other: pa.Field, path: Path) -> pa.Field:
    if field.type == other.type:
        return field
    # Casts from decimals to floats round without a word.
    is_rounded = all(
        any(test(each.type) for each in (field, other))
        for test in (pa.types.is_decimal, pa.types.is_floating)
    )
    try:
        if not is_rounded:
            schemas = [_plain(field, other), _plain(other, field)]
            both = pa.unify_schemas(schemas, promote_options="permissive")
            return field.with_type(both.field(0).type)
    except pa.ArrowException:
        pass
    raise Error(
        f'column "{field.name}" is {other.type} in {path} but {field.type} in the files before '
        "it: write them with one type, or leave the column out"
    )


def read_parquet(paths: list[Path], options: ReadOptions, threads: int) -> Batches:
    fields: dict[str, pa.Field] = {}
    spellings: list[list[str]] = []  # of the table's columns in each file
    rows: list[int] = []
    for path in paths:
        with _open(path, threads) as file:
            schema = file.schema
            rows.append(file.rows)
        names = {name.lower(): name for name in select_fields(schema, options, str(path))}
        if spellings:
            require_same_columns(str(paths[0]), spellings[0], str(path), list(names.values()))
        for key, name in names.items():
            warn_of_units(field := schema.field(name))
            field = field.with_type(stored_type(field.type)).with_nullable(True)
            fields[key] = _widen(fields.get(key, field), field, path)
        spellings.append([names[key] for key in fields])
    common = pa.schema(fields.values())

    def batches() -> Generator[pa.RecordBatch, None, None]:
        for path, names in zip(paths, spellings, strict=True):
            with _open(path, threads) as file:
                for batch in file.batches(names):
                    yield pa.record_batch(list(map(convert, batch.columns, common)), common)

    return Batches(common, batches(), sum(rows), rows)
