"""Grouping sets and windows, exact and within an error, beside DuckDB's exact time."""

import itertools
import sys
from typing import NamedTuple

import pyarrow as pa

import circa
from bench.answers import Answer, agrees, holds, to_answer, too_many_misses
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated, measure

_ERRORS = (0, 0.01, 0.05)
_KEYS = ("l_returnflag", "l_linestatus", "l_shipmode", "l_shipdate", "l_suppkey")
_COLUMNS = (*_KEYS, "l_quantity", "l_extendedprice")
_SUM = "sum(l_extendedprice)"
_VALUES = f"count(*), {_SUM}, avg(l_quantity) FROM lineitem GROUP BY"
_MONTH = "date_trunc('month', l_shipdate) AS m"
_WHOLE_YEARS = "FROM lineitem WHERE l_shipdate BETWEEN DATE '1993-01-01' AND DATE '1997-12-31'"

# By name: the number of keys, and the SQL.
QUERIES = {
    "ROLLUP": (2, f"SELECT l_returnflag, l_shipmode, {_VALUES} ROLLUP (1, 2)"),
    "CUBE": (3, f"SELECT l_returnflag, l_linestatus, l_shipmode, {_VALUES} CUBE (1, 2, 3)"),
    "GROUPING SETS": (
        2,
        f"SELECT l_shipmode, year(l_shipdate), {_VALUES} GROUPING SETS (1, 2, ())",
    ),
    "share of the total": (
        1,
        f"SELECT l_shipmode, {_SUM} / sum({_SUM}) OVER () FROM lineitem GROUP BY 1",
    ),
    "running sum": (1, f"SELECT {_MONTH}, sum({_SUM}) OVER (ORDER BY m) {_WHOLE_YEARS} GROUP BY m"),
    "ratio to the month before": (
        1,
        f"SELECT {_MONTH}, {_SUM} / lag({_SUM}) OVER (ORDER BY m) {_WHOLE_YEARS} GROUP BY m",
    ),
    "difference from the month before": (
        1,
        f"SELECT {_MONTH}, {_SUM} - lag({_SUM}) OVER (ORDER BY m) {_WHOLE_YEARS} GROUP BY m",
    ),
    "rank of each supplier": (
        1,
        f"SELECT l_suppkey, rank() OVER (ORDER BY {_SUM} DESC) FROM lineitem GROUP BY 1",
    ),
}


class Run(NamedTuple):
    seconds: float
    answers: list[Answer]


def _run_duckdb(settings: Settings) -> dict[str, Run]:
    peer = DuckDB(settings.threads)
    peer.load("lineitem", settings.datasets.open("lineitem", _COLUMNS))
    runs = {}
    for name, (keys, sql) in QUERIES.items():
        ways = [measure(way, fewest_runs=1) for way in peer.ways(sql)]
        seconds = min(min(timing.first, timing.median) for timing, _ in ways)
        runs[name] = Run(seconds, [to_answer(ways[0][1][0], keys)])
    return runs


def _run_circa(settings: Settings) -> dict[str, list[Run]]:
    db = circa.connect(threads=settings.threads, host=False)
    db.load("lineitem", settings.datasets.open("lineitem", _COLUMNS))
    seeds = itertools.count(1)

    def run_query(keys: int, sql: str, error: float) -> Run:
        text = f"{sql} ERROR WITHIN {error:.0%}" if error else sql
        timing, results = measure(lambda: db.sql(text, seed=next(seeds)))
        return Run(timing.median, [to_answer(pa.table(result), keys) for result in results])

    return {name: [run_query(*query, e) for e in _ERRORS] for name, query in QUERIES.items()}


def _is_right(run: Run, truth: Answer, error: float) -> bool:
    if not error:
        return all(agrees(answer, truth) for answer in run.answers)
    misses = sum(not holds(answer, truth, error) for answer in run.answers)
    return not too_many_misses(misses, len(run.answers))


def run(settings: Settings) -> Outcome:
    settings.datasets.provide("lineitem")
    print("bench: reports", file=sys.stderr)
    peer, own = isolated(_run_duckdb, settings), isolated(_run_circa, settings)
    rows, wrong = [], []
    for name, runs in own.items():
        rows.append([name, milliseconds(peer[name].seconds)])
        for error, each in zip(_ERRORS, runs, strict=True):
            rows[-1] += [milliseconds(each.seconds), times(peer[name].seconds / each.seconds)]
            if not _is_right(each, peer[name].answers[0], error):
                wrong.append(f"{name}: circa is off the exact answer at an error of {error:.0%}")
    header = [cell for e in _ERRORS for cell in (f"{e:.0%}" if e else "exact", "speed-up")]
    print_table("Reports on lineitem: ms", ["query", "DuckDB", *header], rows)

    least = min(peer[name].seconds / runs[0].seconds for name, runs in own.items())
    cost = max((r.seconds - 1e-4) / runs[0].seconds for runs in own.values() for r in runs[1:])
    targets = [
        Target.at_least("Slowest exact report vs DuckDB", 3, least),
        Target("Report with a budget vs exact, less 0.1 ms", "≤ 1.2×", f"{cost:.2f}×", cost <= 1.2),
    ]
    return Outcome(targets, wrong)
