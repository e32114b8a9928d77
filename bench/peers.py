"""The other engines, each with its tables in the form that it scans fastest.

Polars and ClickHouse get floats for decimals, and dictionaries for strings with few values. Neither
helps DuckDB, which keeps the types of the source.
"""

import os
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any, Protocol

import pyarrow as pa

from circa.sources.duck import connect_offline

_FEW_VALUES = {"l_returnflag", "l_linestatus", "l_shipmode", "origin", "carrier", "Country"}
_FEW_VALUES |= {"channel", "country", "plan", "device", "region", "label"}


class Peer(Protocol):
    def __init__(self, threads: int) -> None: ...

    def load(self, table: str, rows: pa.RecordBatchReader) -> None: ...

    def ways(self, sql: str) -> list[Callable[[], Any]]:
        """Ways to run the query, of which the fastest counts. Each returns the finished answer."""

    def to_arrow(self, answer: Any) -> pa.Table: ...


class DuckDB:
    def __init__(self, threads: int) -> None:
        self.session = connect_offline(threads)

    def create(self, table: str, rows: pa.RecordBatchReader | pa.Table) -> None:
        self.session.register("source", rows)
        self.session.execute(f"CREATE TABLE {table} AS FROM source")
        self.session.unregister("source")

    def load(self, table: str, rows: pa.RecordBatchReader) -> None:
        """Also keeps a compressed copy in memory, on which most queries run faster."""
        self.create(table, rows)
        self.pack(table)

    def pack(self, table: str) -> None:
        self.session.execute("ATTACH IF NOT EXISTS ':memory:' AS packed (COMPRESS)")
        self.session.execute(f"CREATE TABLE packed.{table} AS FROM {table}; CHECKPOINT packed")

    def ways(self, sql: str) -> list[Callable[[], Any]]:
        packed = self.session.cursor().execute("USE packed")
        return [
            lambda: self.session.sql(sql).to_arrow_table(),
            lambda: packed.sql(sql).to_arrow_table(),
        ]

    def to_arrow(self, answer: Any) -> pa.Table:
        return answer


class CompressedDuckDB(DuckDB):
    """For a table whose plain form would not fit the memory."""

    def load(self, table: str, rows: pa.RecordBatchReader) -> None:
        self.session.execute("ATTACH ':memory:' AS packed (COMPRESS); USE packed")
        self.create(table, rows.schema.empty_table())
        while batches := list(islice(rows, 16)):
            self.session.from_arrow(pa.Table.from_batches(batches)).insert_into(table)
            self.session.execute("CHECKPOINT packed")

    def ways(self, sql: str) -> list[Callable[[], Any]]:
        return super().ways(sql)[1:]


def _with_floats(batch: pa.RecordBatch) -> pa.Table:
    """Divides whole numbers, since that gives the nearest float and Arrow's own cast may not."""
    import pyarrow.compute as pc

    def converted(column: pa.Array) -> pa.Array:
        if not pa.types.is_decimal(column.type):
            return column
        if column.type.precision > 18:
            return column.cast(pa.float64())
        units = column.view(pa.decimal128(column.type.precision, 0)).cast(pa.int64())
        return pc.divide(units, float(10**column.type.scale))

    return pa.table([converted(column) for column in batch.columns], batch.schema.names)


class Polars:
    def __init__(self, threads: int) -> None:
        os.environ["POLARS_MAX_THREADS"] = str(threads)  # read at import
        import polars

        self._polars = polars
        self._context = polars.SQLContext()

    def load(self, table: str, rows: pa.RecordBatchReader) -> None:
        pl = self._polars
        few = _FEW_VALUES.intersection(rows.schema.names)
        categories = dict.fromkeys(few, pl.Categorical)
        frame = pl.concat(pl.from_arrow(_with_floats(batch)).cast(categories) for batch in rows)
        enums = {name: pl.Enum(frame[name].unique().cast(pl.String).sort()) for name in few}
        self._context.register(table, frame.cast(enums))

    def ways(self, sql: str) -> list[Callable[[], Any]]:
        plan = self._context.execute(sql)
        return [partial(plan.collect, engine=engine) for engine in ("streaming", "in-memory")]

    def to_arrow(self, answer: Any) -> pa.Table:
        return answer.to_arrow()


class ClickHouse:
    def __init__(self, threads: int) -> None:
        from chdb.session import Session

        self._session = Session()
        self._session.query(f"SET max_threads = {threads}, session_timezone = 'UTC'")

    def load(self, table: str, rows: pa.RecordBatchReader) -> None:
        for number, batch in enumerate(rows):
            source = _with_floats(batch)  # ClickHouse finds this variable by its name
            if number == 0:
                columns = ", ".join(f"{n} {self._type(n, source[n])}" for n in source.column_names)
                self._session.query(f"CREATE TABLE {table} ({columns}) ENGINE = Memory")
            self._session.query(f"INSERT INTO {table} SELECT * FROM Python(source)")

    @staticmethod
    def _type(name: str, column: pa.ChunkedArray) -> str:
        if name in _FEW_VALUES:
            return "LowCardinality(String)"
        plain = {
            pa.int16(): "Int16",
            pa.int64(): "Int64",
            pa.float64(): "Float64",
            pa.date32(): "Date",
            pa.timestamp("us"): "DateTime",
        }.get(column.type, "String")
        return f"Nullable({plain})" if column.null_count else plain

    def ways(self, sql: str) -> list[Callable[[], Any]]:
        uncompressed = f"{sql} SETTINGS output_format_arrow_compression_method = 'none'"
        return [lambda: self._session.query(uncompressed, "ArrowStream")]

    def to_arrow(self, answer: Any) -> pa.Table:
        return pa.ipc.open_stream(answer.bytes()).read_all()


PEERS: dict[str, type[Peer]] = {"duckdb": DuckDB, "polars": Polars, "clickhouse": ClickHouse}
