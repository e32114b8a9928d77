"""Databases and prepared statements."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, Unpack

from circa import _core
from circa._core import LoadMode
from circa.arguments import (
    checked_choice,
    checked_memory_limit,
    checked_planes,
    checked_seed,
    checked_text,
    checked_threads,
    checked_workload,
    expanded_path,
)
from circa.host import Host
from circa.result import Result
from circa.sources import Source, open_source
from circa.sources.options import ReadOptions
from circa.statement import Statement, run_query, run_stream
from circa.values import to_parameters

Progress = Callable[[int, int | None], object]

_FORMATS = ("f64", "f32", "f16", "bf16", "e4m3", "e5m2")


class Table(NamedTuple):
    """A table's description. `columns` maps names to SQL types; `bytes` is the stored size."""

    name: str
    columns: dict[str, str]
    rows: int
    bytes: int


class DamagedFile(NamedTuple):
    """`owner` is what it belongs to, such as 'table "sales"'. Reading it raises `message`."""

    path: Path
    owner: str
    message: str


def _described(table: _core.TableInfo) -> Table:
    columns = {field.name: field.type.name for field in table.fields}
    return Table(table.name, columns, table.rows, table.bytes)


class Database:
    """A set of tables, in memory or in a folder. Safe to use from many threads."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        threads: int = 0,
        energy_profile: str | os.PathLike[str] = "server",
        memory_limit: int = 0,
        host: bool = True,
    ) -> None:
        self._threads = checked_threads(threads)
        folder = None if path is None or path == ":memory:" else expanded_path(path)
        self._open: _core.Database | None = _core.Database(
            folder, self._threads, energy_profile, checked_memory_limit(memory_limit)
        )
        self._host = Host(self._native) if host else None
        self._interrupts = [self._native.interrupter()]
        if self._host is not None:
            self._interrupts.append(self._host.interrupter())

    def close(self) -> None:
        """Lets go of the tables, which are freed once no query, stream or statement uses them.

        A folder needs no closing to be whole. After it, only `close` and `interrupt` work.
        """
        self._open = self._host = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _native(self) -> _core.Database:
        if (native := self._open) is None:
            raise _core.Error("the database is closed. Connect again")
        return native

    def load(
        self,
        table: str,
        source: Source,
        *,
        replace: bool = False,
        seed: int = 0,
        on_progress: Progress | None = None,
        **options: Unpack[ReadOptions],
    ) -> int:
        """Makes a table from files or an Arrow stream, and returns the number of its rows.

        `seed` picks the shuffle. `on_progress` is given the rows taken so far and their total, if
        known, and may raise to abandon the load. A failure leaves the database as it was.
        """
        mode = LoadMode.REPLACE if replace else LoadMode.CREATE
        return self._take(table, source, mode, seed, on_progress, options)

    def append(
        self,
        table: str,
        source: Source,
        *,
        seed: int = 0,
        on_progress: Progress | None = None,
        **options: Unpack[ReadOptions],
    ) -> int:
        """Adds rows to a table, matching columns by name, and returns how many. See `load`."""
        return self._take(table, source, LoadMode.APPEND, seed, on_progress, options)

    def replace_where(
        self,
        table: str,
        condition: str,
        source: Source,
        *,
        parameters: Iterable[object] = (),
        seed: int = 0,
        on_progress: Progress | None = None,
        **options: Unpack[ReadOptions],
    ) -> int:
        """Deletes the rows that meet a SQL condition and appends `source`, as one change.

        It returns the number of rows added. `parameters` fill the condition's $1, $2, … or each ?.
        """
        if not isinstance(condition, str):
            raise _core.Error("the condition must be SQL text, such as \"day >= '2025-01-06'\"")
        removal = (condition, to_parameters(parameters))
        return self._take(table, source, LoadMode.APPEND, seed, on_progress, options, removal)

    def drop(self, table: str) -> None:
        self._native.drop(checked_text("the table's name", table))

    def place(
        self,
        table: str,
        columns: Mapping[str, int],
        device: str | os.PathLike[str] = "mlc-pcm",
        *,
        drop: bool = False,
        layout: Literal["planes", "raw"] = "planes",
        format: str | None = None,
        seed: int = 0,
        queries_per_write: float = 1,
        seconds_per_query: float = 0,
        **parameters: float | str,
    ) -> dict[str, Any]:
        """Simulates keeping the low planes of some columns on a device, and reports the gains.

        `columns` gives the number of top planes of each that stay precise. Queries with an error
        budget may then read that copy. The table itself never changes.
        """
        return self._native.place(
            table,
            checked_planes(columns),
            os.fspath(device),
            parameters,
            bool(drop),
            checked_choice("layout", layout, ("planes", "raw")) == "raw",
            None if format is None else checked_choice("format", format, _FORMATS),
            checked_seed(seed),
            checked_workload(queries_per_write, seconds_per_query),
        )

    def unplace(self, table: str) -> None:
        self._native.unplace(table)

    def advise(
        self,
        queries: str | Iterable[str],
        device: str | os.PathLike[str] = "mlc-pcm",
        *,
        minimize: Literal["energy", "time"] = "energy",
        may_drop: bool = True,
        queries_per_write: float = 1,
        seconds_per_query: float = 0,
        **parameters: float | str,
    ) -> dict[str, Any]:
        """Finds the planes and the device's setting that meet the queries' budgets most cheaply.

        `db.place(table, **advice["placement"])` follows the advice.
        """
        return self._native.advise(
            [queries] if isinstance(queries, str) else list(queries),
            os.fspath(device),
            parameters,
            checked_choice("minimize", minimize, ("energy", "time")) == "time",
            bool(may_drop),
            checked_workload(queries_per_write, seconds_per_query),
        )

    def tables(self) -> list[Table]:
        return [_described(table) for table in self._native.tables()]

    def check(self) -> list[DamagedFile]:
        """Verifies every file of the folder, and lists those that are damaged or missing."""
        return [
            DamagedFile(file.path, file.owner, file.message)
            for file in self._native.check().damaged
        ]

    def sql(
        self,
        sql: str,
        *,
        seed: int = 0,
        parameters: Iterable[object] | None = None,
        plan: str | None = None,
    ) -> Result:
        """Runs one statement. `seed` picks the sample; `parameters` fill $1, $2, … or each ?.

        `plan` forces one of the plans that EXPLAIN lists, whatever it costs. Without it, a SELECT
        that Circa cannot run goes to DuckDB, and `info["engine"]` is then "host".
        """
        return run_query(self._native.query, self._host, sql, seed, parameters, plan)

    def prepare(self, sql: str) -> Statement:
        return Statement(self._native, self._host, sql)

    def stream(
        self,
        sql: str,
        *,
        seed: int = 0,
        parameters: Iterable[object] | None = None,
        plan: str | None = None,
    ) -> Generator[Result, None, None]:
        """Yields ever narrower results, the last of which has `info["is_final"]`.

        The query works only while the next result is awaited, so leaving the loop stops it.
        """
        return run_stream(self._native.stream, self._host, sql, seed, parameters, plan)

    def interrupt(self) -> None:
        """Makes this database's running queries and unfinished streams raise `Cancelled`.

        It returns at once, and has no effect on later queries or on loads.
        """
        for interrupt in self._interrupts:
            interrupt()

    def _take(
        self,
        table: str,
        source: Source,
        mode: LoadMode,
        seed: int,
        on_progress: Progress | None,
        options: ReadOptions,
        removal: tuple[str, list[_core.Value]] | None = None,
    ) -> int:
        checked_text("the table's name", table)
        known = self._native.find_table(table) if mode == LoadMode.APPEND else None
        table_types = _described(known).columns if known else {}
        seed = checked_seed(seed)
        with open_source(source, options, table_types, self._threads) as (stream, total):
            report = on_progress or (lambda *_: None)
            return self._native.load(
                table,
                stream,
                mode,
                seed,
                lambda rows: report(rows, total),
                *(removal or (None, [])),
            )


def connect(
    path: str | os.PathLike[str] | None = None,
    *,
    threads: int = 0,
    energy_profile: str | os.PathLike[str] = "server",
    memory_limit: int = 0,
    host: bool = True,
) -> Database:
    """Opens the database folder `path`, which the first load creates, or a database in memory.

    `threads` is the most that a load or a query uses; 0 takes every core. `energy_profile` is
    the device that energy is estimated for: a built-in profile's name, or the path of a file.
    `memory_limit` is the most bytes that a query or an index may take; 0 takes half the machine's.
    With `host=False` a SELECT that Circa cannot run is an error, and never goes to DuckDB.
    """
    return Database(
        path, threads=threads, energy_profile=energy_profile, memory_limit=memory_limit, host=host
    )
