"""The DuckDB session that runs handed-over queries, and can do nothing else."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import duckdb
import pyarrow  # noqa: F401 (DuckDB would import it in the middle of a query)
from duckdb._sources import ArrowScanSource

from circa import _core
from circa._core import Error, Obstacle
from circa.host.aggregates import aggregate_columns
from circa.host.types import exportable, host_parameter, value_type
from circa.sources.duck import connect_offline

# DuckDB's own estimates have no bound, so these names get exact meanings.
_EXACT_MACROS = (
    "approx_count() AS count(*), (x) AS count(x)",
    "approx_count_star() AS count(*)",
    "approx_sum(x) AS sum(x)",
    "approx_avg(x) AS avg(x)",
    "approx_median(x) AS median(x)",
    "approx_distinct(x) AS count(DISTINCT x)",
    "approx_count_distinct(x) AS count(DISTINCT x)",
    "list_approx_count_distinct(l) AS len(list_distinct(l))",
    "approx_quantile(x, q) AS quantile_disc(x, q)",
    "approx_percentile(x, q) AS quantile_disc(x, q)",
    "reservoir_quantile(x, q) AS quantile_disc(x, q), (x, q, n) AS quantile_disc(x, q)",
)


class _Scan(ArrowScanSource):
    """Tells DuckDB the number of rows, by which it orders joins, and decodes what it asks for."""

    schema_is_stable = True

    def __init__(self, table: _core.HostTable) -> None:
        super().__init__(table)
        self._table = table

    def rows(self) -> int:
        return self._table.rows

    def __arrow_c_schema__(self) -> object:
        return self._table.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.export(None)

    def stream(
        self, columns: Sequence[int] | None, filters: Sequence[object]
    ) -> tuple[object, bool]:
        return self._table.export(columns), columns is not None


class Session:
    """It reads no file, loads no extension and sees no Python variable."""

    def __init__(self, threads: int, memory_limit: int) -> None:
        self._connection = connect_offline(threads)
        self._connection.execute("; ".join(f"CREATE MACRO {macro}" for macro in _EXACT_MACROS))
        self._connection.execute(
            f"SET GLOBAL memory_limit = '{memory_limit}B';"
            "SET GLOBAL python_enable_replacements = false;"
            "SET GLOBAL enable_external_access = false;"
            "SET GLOBAL allowed_configs = ['TimeZone', 'enable_progress_bar'];"
            "SET GLOBAL lock_configuration = true"
        )

    @cached_property
    def aggregates(self) -> frozenset[str]:
        """The names of the aggregate functions, and of the macros that call one."""
        with self._connection.cursor() as cursor:
            listed = cursor.sql(
                "SELECT function_name, function_type = 'aggregate', macro_definition"
                " FROM duckdb_functions() WHERE function_type IN ('aggregate', 'macro')"
            ).fetchall()
        names = {name for name, is_aggregate, _ in listed if is_aggregate}
        for _ in range(2):  # a macro may call another
            calls = tuple(f"{start}{name}(" for name in names for start in " (")
            names |= {
                name for name, _, body in listed if body and any(c in f" {body}" for c in calls)
            }
        return frozenset(names)

    def count_parameters(self, query: _core.HostQuery, failure: Error) -> int:
        with self._connection.cursor() as cursor:
            return len(_parse(cursor, query, failure).named_parameters)

    def syntax_tree(self, query: _core.HostQuery) -> dict[str, Any]:
        with self._connection.cursor() as cursor:
            return _syntax_tree(cursor, query)

    @contextmanager
    def open(
        self,
        view: _core.HostView,
        tables: list[_core.HostTable],
        query: _core.HostQuery,
        failure: Error,
    ) -> Iterator["Cursor"]:
        with self._connection.cursor() as connection:
            yield Cursor(self, connection, view, tables, query, failure)


class Cursor:
    """One query, and the snapshots that it reads."""

    def __init__(
        self,
        session: Session,
        connection: duckdb.DuckDBPyConnection,
        view: _core.HostView,
        tables: list[_core.HostTable],
        query: _core.HostQuery,
        failure: Error,
    ) -> None:
        self._session = session
        self._connection = connection
        self._view = view
        self._tables = tables
        self._query = query
        self._failure = failure

    def interrupt(self) -> None:
        self._connection.interrupt()

    def check(self) -> None:
        with self._reporting():
            self._bind((), lambda: None)

    def answer(
        self, parameters: Sequence[object], with_limits: bool, on_start: Callable[[], object]
    ) -> _core.Result:
        """Calls `on_start` before it reads any row. Under a plain EXPLAIN it reads none."""
        with self._reporting():
            relation = self._bind(parameters, on_start)
            on_start()
            names, types = relation.columns, relation.types
            limits = self._aggregate_columns(relation) if with_limits else [False] * len(names)
            columns = [
                _core.HostColumn(name, value_type(kind).id == "hugeint", has_limits)
                for name, kind, has_limits in zip(names, types, limits, strict=True)
            ]
            cells = [exportable(f"#{i}", kind) for i, kind in enumerate(types, 1)]
            if not all(cell[1:].isdigit() for cell in cells):
                relation = relation.project(", ".join(cells))
            rows = (relation if self._query.runs else relation.limit(0)).to_arrow_table()
        return self._view.import_answer(rows.__arrow_c_stream__(), columns)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Turns DuckDB's error into Circa's, or into the scan's own if that caused it."""
        try:
            yield
        except (duckdb.Error, OSError) as error:
            for table in self._tables:
                table.raise_failure()
            raise _host_error(error, self._failure) from None

    def _bind(
        self, parameters: Sequence[object], on_start: Callable[[], object]
    ) -> duckdb.DuckDBPyRelation:
        connection, query = self._connection, self._query
        statement = _parse(connection, query, self._failure)
        connection.execute("SET enable_progress_bar = false")
        if self._view.time_zone == "localtime":  # which has no name, and so cannot be set
            _check_local_zone(connection, self._failure)
        else:
            connection.execute("SET TimeZone = ?", [self._view.time_zone])
        for table in self._tables:
            connection.register(table.name, _Scan(table))
        if statement.type != duckdb.StatementType.SELECT:
            on_start()  # a PIVOT reads the table to find its columns
        try:
            return connection.sql(statement, params=list(map(host_parameter, parameters)) or None)
        except duckdb.Error as error:
            is_unknown = isinstance(error, duckdb.CatalogException)
            if query.obstacle == Obstacle.BINDING or (
                query.obstacle == Obstacle.UNKNOWN_NAME and is_unknown
            ):
                raise self._failure from None
            raise

    def _aggregate_columns(self, relation: duckdb.DuckDBPyRelation) -> list[bool]:
        is_number = [
            kind.id.endswith(("int", "integer", "float", "double", "decimal"))
            for kind in relation.types
        ]
        tree = _syntax_tree(self._connection, self._query)
        return aggregate_columns(tree, relation.columns, is_number, self._session.aggregates)


def _syntax_tree(connection: duckdb.DuckDBPyConnection, query: _core.HostQuery) -> dict[str, Any]:
    (text,) = connection.execute(
        "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)", [query.sql]
    ).fetchall()[0]
    return dict(json.loads(text))


def _parse(
    connection: duckdb.DuckDBPyConnection, query: _core.HostQuery, failure: Error
) -> duckdb.Statement:
    """Raises `failure` for anything but one query."""
    try:
        statements = connection.extract_statements(query.sql)
    except duckdb.Error as error:
        if query.obstacle == Obstacle.MISSING_FEATURE:
            raise _host_error(error, failure) from None
        raise failure from None
    # DuckDB makes several statements of a PIVOT. Circa has seen that the text is one, and whatever
    # a WITH might put before a write, the session has no table that could take it.
    kinds = [duckdb.StatementType.SELECT]
    if {"pivot", "pivot_wider"}.intersection(query.words):
        kinds.append(duckdb.StatementType.MULTI)
    if len(statements) != 1 or statements[0].type not in kinds:
        raise failure
    return statements[0]


def _check_local_zone(connection: duckdb.DuckDBPyConnection, failure: Error) -> None:
    """DuckDB silently takes UTC for a local zone that it does not know."""
    winter_and_summer = [1_579_000_000, 1_595_000_000]  # of 2020
    offsets = connection.execute(
        "SELECT timezone(to_timestamp(unnest(?)))", [winter_and_summer]
    ).fetchall()
    if offsets != [(time.localtime(instant).tm_gmtoff,) for instant in winter_and_summer]:
        raise Error(
            "DuckDB does not know this machine's time zone, which has no name. Name it in TZ, or "
            f"with SET TimeZone = 'Europe/Paris'\nCirca handed the query over: {failure}"
        )


def _host_error(error: Exception, failure: Error) -> Error:
    cause = str(error).strip()
    if isinstance(error, duckdb.OutOfMemoryException):
        cause = "it needs more than the memory limit. Raise memory_limit, or narrow the query"
    elif isinstance(error, duckdb.PermissionException):
        cause = "it may read no file. Load the file as a table first"
    return Error(f"DuckDB cannot run the query: {cause}\nCirca handed it over: {failure}")
