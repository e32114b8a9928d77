"""Runs a statement on Circa's engine or, failing that, on the host."""

from collections.abc import Callable, Generator, Iterable
from time import perf_counter

from circa import _core
from circa._core import Error
from circa.arguments import checked_seed, checked_text
from circa.host import Host
from circa.result import Result
from circa.values import listed_parameters, to_parameters


def run_query(
    query: Callable[[str, int, list[_core.Value], str], _core.Result],
    host: Host | None,
    sql: str,
    seed: int,
    parameters: Iterable[object] | None,
    plan: str | None,
) -> Result:
    started = perf_counter()
    seed, given, values = _checked(sql, seed, parameters)
    try:
        return Result(query(sql, seed, values, plan or ""))
    except Error as error:
        if host is None or plan:
            raise
        failure = error.with_traceback(None)
    return host.answer(sql, failure, given, started=started)


def run_stream(
    stream: Callable[[str, int, list[_core.Value], str], _core.ResultStream],
    host: Host | None,
    sql: str,
    seed: int,
    parameters: Iterable[object] | None,
    plan: str | None,
) -> Generator[Result, None, None]:
    started = perf_counter()
    seed, given, values = _checked(sql, seed, parameters)

    def hand_over(failure: Error) -> Result:
        if host is None or plan:
            raise failure
        return host.answer(sql, failure, given, started=started, streams=True)

    # A generator refuses a second thread while one is inside it, as the engine requires.
    def results(running: _core.ResultStream) -> Generator[Result, None, None]:
        try:
            yield from map(Result, iter(running.next, None))
        except Error as failure:  # a part that needs another's answer is compiled as it runs
            yield hand_over(failure)

    try:
        return results(stream(sql, seed, values, plan or ""))
    except Error as error:
        failure = error.with_traceback(None)
    return (result for result in [hand_over(failure)])


def _checked(
    sql: str, seed: int, parameters: Iterable[object] | None
) -> tuple[int, list[object], list[_core.Value]]:
    checked_text("the statement", sql)
    if parameters is None:
        return checked_seed(seed), [], []
    given = listed_parameters(parameters)
    return checked_seed(seed), given, to_parameters(given)


class Statement:
    """Parsed SQL. Each run sees the tables as they are then. Safe to run from many threads."""

    def __init__(self, database: _core.Database, host: Host | None, sql: str) -> None:
        self._host = host
        self._sql = checked_text("the statement", sql)
        try:
            native = database.prepare(sql)
        except Error as failure:
            if host is None:
                raise
            self._parameter_count = host.count_parameters(sql, failure)
            self._query, self._stream = database.query, database.stream
        else:
            self._parameter_count = native.parameter_count()
            self._query = lambda _, *options: native.query(*options)
            self._stream = lambda _, *options: native.stream(*options)

    @property
    def parameter_count(self) -> int:
        return self._parameter_count

    def sql(
        self, *, seed: int = 0, parameters: Iterable[object] | None = None, plan: str | None = None
    ) -> Result:
        """Runs the statement as `Database.sql` would."""
        return run_query(self._query, self._host, self._sql, seed, parameters, plan)

    def stream(
        self, *, seed: int = 0, parameters: Iterable[object] | None = None, plan: str | None = None
    ) -> Generator[Result, None, None]:
        """Runs the statement as `Database.stream` would."""
        return run_stream(self._stream, self._host, self._sql, seed, parameters, plan)
