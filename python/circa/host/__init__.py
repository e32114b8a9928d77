"""Hands the queries that Circa cannot run to DuckDB, which is imported only then.

docs/host.md describes it.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from circa import _core
from circa._core import Cancelled, Error
from circa.host.run import Run
from circa.result import Result
from circa.values import to_parameters

if TYPE_CHECKING:
    from circa.host.session import Session


class Host:
    """DuckDB over the tables of one database. Safe to use from many threads."""

    def __init__(self, database: _core.Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._runs: set[Run] = set()

    def plan(
        self, sql: str, failure: Error, parameters: Sequence[object] = ()
    ) -> tuple[_core.HostView, _core.HostQuery]:
        """What the host would run. Raises `failure`, Circa's error for `sql`, if that stands."""
        if isinstance(failure, Cancelled):
            raise failure
        view = _core.HostView(self._database)
        query = view.plan(sql, getattr(failure, "_refusal", None), to_parameters(parameters))
        if query is None:
            raise failure
        return view, query

    def count_parameters(self, sql: str, failure: Error) -> int:
        """Raises an error unless the host can parse `sql` as a query."""
        view, query = self.plan(sql, failure)
        return self._session_of(view).count_parameters(query, failure)

    def tables_read_whole(self, sql: str, failure: Error, tables: set[str]) -> set[str]:
        """Those of `tables`, in lower case, in which `sql` may reach columns without names."""
        from circa.host.columns import tables_read_whole

        view, query = self.plan(sql, failure)
        return tables_read_whole(self._session_of(view).syntax_tree(query), tables)

    def check(self, sql: str, failure: Error) -> None:
        """Raises an error unless the host knows the names and types in `sql`."""
        view, query = self.plan(sql, failure)
        with self._session_of(view).open(view, view.pin(query), query, failure) as cursor:
            cursor.check()

    def answer(
        self,
        sql: str,
        failure: Error,
        parameters: Sequence[object] = (),
        *,
        started: float,
        streams: bool = False,
    ) -> Result:
        """Runs what Circa failed at. A deadline counts from `started`, by `time.perf_counter`."""
        with Run(self._runs) as run:
            view, query = self.plan(sql, failure, parameters)
            tables = view.pin(query)
            reason = str(failure)
            session = self._session_of(view)
            with (
                closing(_core.ReadAhead(tables, query, view.threads)),
                session.open(view, tables, query, failure) as cursor,
            ):
                with_limits = streams or query.has_budget
                native = run.wait(
                    lambda: cursor.answer(parameters, with_limits, run.start_clock),
                    cursor.interrupt,
                    query.seconds if query.runs else None,
                    started,
                    reason,
                )
        result = Result(_core.explain_hand_over(reason) if query.explains else native)
        notes = [
            *(["the budget went unused"] if query.leaves_budget_unused else []),
            *(["the query's own sample has no bound"] if query.draws_sample else []),
            *(["DuckDB's own estimates have no bound"] if query.estimates else []),
        ]
        result.info.update(
            engine="host",
            reason=reason,
            warning="; ".join(notes),
            budget_unused=query.leaves_budget_unused,
            budget_met=query.meets_budget,
            threads=view.threads,
            rows_read=max((table.rows_read for table in tables), default=0),
            rows_total=max((table.rows for table in tables), default=0),
            bytes_read=sum(table.bytes_read for table in tables),
            seconds=time.perf_counter() - started,
            joules=None,
        )
        return result

    def interrupter(self) -> Callable[[], None]:
        """A function that cancels the running queries, and does not keep the database alive."""
        runs = self._runs

        def interrupt() -> None:
            for run in runs.copy():
                run.cancel()

        return interrupt

    def _session_of(self, view: _core.HostView) -> "Session":
        from circa.host.session import Session

        with self._lock:
            if self._session is None:
                self._session = Session(view.threads, view.memory_limit)
            return self._session
