"""All of TPC-H, the queries that go to DuckDB, and the overhead of a call from Python.

It runs at a tenth of the other parts' scale, which by default is scale factor 1.
"""

import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

import circa
from bench.datasets import TPCH_TABLES
from bench.markdown import Outcome, Target, milliseconds, number, print_table
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated
from bench.tpch import QUERIES, is_right

_RUNS = 3


def _for_host(sql: str) -> str:
    """The same query, in a form that Circa does not parse."""
    return f"FROM ({sql})"


def _compare(settings: Settings) -> tuple[list[list[str]], Outcome]:
    data = replace(settings.datasets, scale=settings.datasets.scale / 10)
    peer = DuckDB(settings.threads)
    with tempfile.TemporaryDirectory() as folder:
        loader = circa.connect(folder, threads=settings.threads)
        for table in TPCH_TABLES:
            data.provide(table)
            loader.load(table, data.open(table))
            peer.create(table, data.open(table))
        measured = {name: _measure(sql, folder, peer, settings) for name, sql in QUERIES.items()}

    def mean(names: list[str], run: str) -> float:
        return statistics.geometric_mean(
            getattr(measured[name], run) / measured[name].peer for name in names
        )

    handed = [name for name, query in measured.items() if query.engine == "host"]
    targets = [
        Target.at_most(f"{what}, {label} run ÷ DuckDB", 2, mean(names, label))
        for what, names in (
            ("TPC-H queries that Circa hands over", handed),
            ("all 22, handed over", list(QUERIES)),
        )
        if names
        for label in ("first", "later")
    ]
    rows = [
        [name, query.engine, *map(milliseconds, (query.peer, query.first, query.later))]
        for name, query in measured.items()
    ]
    wrong = [f"TPC-H {name} {form}" for name, query in measured.items() for form in query.wrong]
    return rows, Outcome(targets, wrong)


class _Measured(NamedTuple):
    engine: str  # of the query as it is written
    peer: float
    first: float  # on the host, with no column decoded yet
    later: float
    wrong: list[str]


def _measure(sql: str, folder: str, peer: DuckDB, settings: Settings) -> _Measured:
    own: list[float] = []
    first: list[float] = []
    later: list[float] = []
    truth = peer.session.sql(sql).fetchall()
    for _ in range(_RUNS):
        db = circa.connect(folder, threads=settings.threads)
        db.sql("FROM range(1)")  # starts DuckDB, as the peer has
        own.append(timeit.timeit(lambda: peer.session.sql(sql).to_arrow_table(), number=1))
        for runs in (first, later):
            runs.append(timeit.timeit(partial(db.sql, _for_host(sql)), number=1))
    plain, handed = db.sql(sql), db.sql(_for_host(sql))
    checks = {
        "as written": is_right(plain, truth),
        "on the host": is_right(handed, truth) and handed.info["engine"] == "host",
        "within 5%": is_right(db.sql(f"{sql} ERROR WITHIN 5%"), truth, 0.05),
    }
    wrong = [form for form, passed in checks.items() if not passed]
    median = statistics.median
    return _Measured(plain.info["engine"], median(own), median(first), median(later), wrong)


def _call_seconds(settings: Settings) -> dict[str, float]:
    db = circa.connect(threads=settings.threads)
    db.load("t", pa.table({"x": range(100)}))
    calls: dict[str, Callable[[], object]] = {
        "db.sql": partial(db.sql, "SELECT sum(x) FROM t WHERE x > 10"),
        "with a budget": partial(db.sql, "SELECT sum(x) FROM t WHERE x > 10 ERROR WITHIN 1%"),
        "with a parameter": partial(db.sql, "SELECT sum(x) FROM t WHERE x > ?", parameters=[10]),
        "prepared": db.prepare("SELECT sum(x) FROM t WHERE x > 10").sql,
    }
    return {
        name: statistics.median(timeit.repeat(call, number=1, repeat=2000))
        for name, call in calls.items()
    }


def run(settings: Settings) -> Outcome:
    print("bench: TPC-H and the host", file=sys.stderr)
    rows, outcome = isolated(_compare, settings)
    header = ["query", "runs on", "DuckDB", "handed over, first run", "later run"]
    print_table("TPC-H: median ms", header, rows)
    calls = isolated(_call_seconds, settings)
    rows = [[name, number(seconds * 1e6)] for name, seconds in calls.items()]
    print_table("A filtered sum of 100 rows from Python: median µs", ["call", "µs"], rows)
    slowest = max(calls.values()) * 1e6
    outcome.targets.append(
        Target("a call from Python", "< 30 µs", f"{number(slowest)} µs", slowest < 30)
    )
    return outcome
