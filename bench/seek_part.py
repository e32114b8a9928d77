"""Indexes: a bounded join at two scales beside DuckDB, and groups of rare values."""

import itertools
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

import circa
from bench.answers import agrees, holds, to_answer, too_many_misses
from bench.datasets import Datasets
from bench.markdown import Outcome, Target, milliseconds, number, print_table, times
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated, measure

# The first column of each is indexed.
_TABLES = {
    "customer": ["c_custkey", "c_acctbal"],
    "orders": ["o_custkey", "o_orderkey", "o_orderdate"],
    "lineitem": ["l_orderkey", "l_extendedprice", "l_discount"],
}
_BOUNDED = """
SELECT o_orderdate, max(c_acctbal), count(*), sum(l_extendedprice * (1 - l_discount))
FROM customer, orders, lineitem
WHERE c_custkey = ? AND o_custkey = c_custkey AND l_orderkey = o_orderkey GROUP BY o_orderdate
"""
_CUSTOMERS = 150  # that are asked for, of which DuckDB gets the first
_PEER_CUSTOMERS = 20
_PERCENT = 5
_GROUPS = {
    "retail, count": "SELECT Country, count(*) FROM retail WHERE Quantity > 1 GROUP BY 1",
    "retail, revenue": "SELECT Country, sum(Quantity * UnitPrice) FROM retail GROUP BY 1",
    "Zipf key": "SELECT k, count(*), avg(x) FROM zipf GROUP BY 1",
}
_ZIPF_ROWS = 50_000_000


@dataclass
class _Lookups:
    building: float  # seconds, as is the median
    median: float
    answers: list[Any]
    bound: int = 0
    rows_read: float = 0
    held: int = 0


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _look_up(
    data: Datasets, execute: Callable[[str], object], ask: Callable[[int], Any], count: int
) -> _Lookups:
    """Each customer is new, and has orders: TPC-H gives none to every third."""
    indexes = [f"CREATE INDEX {c[0]}_index ON {table} ({c[0]})" for table, c in _TABLES.items()]
    building = _seconds(lambda: [execute(sql) for sql in indexes])
    thirds = data.open("customer", ["c_custkey"]).read_all().num_rows // 3
    keys = 3 * np.random.default_rng(0).integers(thirds, size=_CUSTOMERS) + 1
    answers, seconds = [], []
    for key in keys[:count].tolist():
        started = time.perf_counter()
        answers.append(ask(key))
        seconds.append(time.perf_counter() - started)
    return _Lookups(building, statistics.median(seconds), answers)


def _look_up_in_duckdb(data: Datasets, threads: int) -> _Lookups:
    peer = DuckDB(threads)
    for table, columns in _TABLES.items():
        peer.create(table, data.open(table, columns))

    def ask(key: int) -> pa.Table:
        return peer.session.sql(_BOUNDED, params=[key]).to_arrow_table()

    return _look_up(data, peer.session.execute, ask, _PEER_CUSTOMERS)


def _look_up_in_circa(data: Datasets, threads: int) -> _Lookups:
    db = circa.connect(threads=threads, host=False)
    for table, columns in _TABLES.items():
        db.load(table, data.open(table, columns))
    statement = db.prepare(_BOUNDED)
    found = _look_up(data, db.sql, lambda key: statement.sql(parameters=[key]), _CUSTOMERS)
    plans = pa.table(db.sql(f"EXPLAIN {_BOUNDED}", parameters=[1])).to_pylist()
    return replace(
        found,
        answers=[pa.table(result) for result in found.answers],
        bound=next(row["predicted_rows"] for row in plans if row["plan"] == "index seek"),
        rows_read=statistics.mean(result.info["rows_read"] for result in found.answers),
        held=sum(pa.table(db.sql("SHOW INDEXES"))["bytes"].to_pylist()),
    )


def _report_bounded(settings: Settings, outcome: Outcome) -> None:
    rows, runs = [], []
    for share in (0.1, 1):
        data = replace(settings.datasets, scale=settings.datasets.scale * share)
        for table in _TABLES:
            data.provide(table)
        peer = isolated(_look_up_in_duckdb, data, settings.threads)
        runs.append(own := isolated(_look_up_in_circa, data, settings.threads))
        pairs = zip(own.answers, peer.answers, strict=False)
        if not all(agrees(to_answer(a, 1), to_answer(b, 1)) for a, b in pairs):
            outcome.wrong.append("the bounded query: circa disagrees with duckdb")
        rows.append(
            [
                f"SF{10 * data.scale:g}",
                *map(number, (own.bound, own.rows_read)),
                *(milliseconds(each.median) for each in (own, peer)),
                *(number(each.building) for each in (own, peer)),
                number(own.held / 1e6),
            ]
        )
    header = ["", "bound", "rows read", "ms", "duckdb ms", "s to index", "duckdb s", "MB held"]
    print_table("One customer's orders and line items, a new customer each time", header, rows)
    small, large = runs
    what = "A bounded query on ten times the data"
    outcome.targets += [
        Target.at_most(f"{what}: rows read", 1.2, large.rows_read / small.rows_read),
        Target.at_most(f"{what}: time", 1.5, large.median / small.median),
    ]


def _group_rows(settings: Settings, table: str) -> pa.Table:
    if table == "retail":
        return settings.datasets.open(table, ["Country", "Quantity", "UnitPrice"]).read_all()
    random = np.random.default_rng(0)
    rows = max(round(_ZIPF_ROWS * settings.datasets.scale), 1)
    return pa.table({"k": random.zipf(2, rows), "x": random.integers(1000, size=rows)})


def _time_groups(settings: Settings, name: str, sql: str) -> tuple[list[str], float, bool]:
    """A row of the report, the time as a share of the exact one, and whether the answers hold."""
    table, key = ("retail", "Country") if "retail" in sql else ("zipf", "k")
    rows = _group_rows(settings, table)
    db, peer = circa.connect(threads=settings.threads, host=False), DuckDB(settings.threads)
    db.load(table, rows)
    peer.load(table, rows.to_reader())
    theirs, answers = min(map(measure, peer.ways(sql)), key=lambda way: way[0].median)
    truth = to_answer(answers[0], 1)
    seeds = itertools.count()

    def bounded() -> circa.Result:
        return db.sql(f"{sql} ERROR WITHIN {_PERCENT}%", seed=next(seeds))

    exact, unindexed = measure(lambda: db.sql(sql))[0], measure(bounded)[0]
    building = _seconds(lambda: db.sql(f"CREATE INDEX ON {table} ({key})"))
    own, results = measure(bounded)
    misses = sum(not holds(to_answer(pa.table(each), 1), truth, _PERCENT / 100) for each in results)
    info = results[-1].info
    row = [
        name,
        number(len(truth.keys)),
        *(milliseconds(each.median) for each in (theirs, exact, unindexed, own)),
        info["plan"],
        f"{info['rows_read'] / info['rows_total']:.1%}",
        times(theirs.median / own.median),
        number(building),
    ]
    return row, own.median / exact.median, not too_many_misses(misses, len(results))


def _report_groups(settings: Settings, outcome: Outcome) -> None:
    has_retail = settings.datasets.provide("retail")
    queries = {name: sql for name, sql in _GROUPS.items() if has_retail or "retail" not in sql}
    found = [isolated(_time_groups, settings, name, sql) for name, sql in queries.items()]
    header = ["", "groups", "duckdb", "exact", "no index", "index", "plan", "rows read"]
    title = f"Groups of rare values at {_PERCENT}%: median ms"
    print_table(title, [*header, "vs duckdb", "s to index"], [row for row, _, _ in found])
    outcome.wrong += [f"{row[0]}: too many runs missed" for row, _, held in found if not held]
    worst = max(share for _, share, _ in found)
    outcome.targets.append(Target.at_most("Rare groups, of the exact time, at worst", 1.2, worst))


def run(settings: Settings) -> Outcome:
    print("bench: seek", file=sys.stderr)
    outcome = Outcome([], [])
    _report_bounded(settings, outcome)
    _report_groups(settings, outcome)
    return outcome
