"""TPC-H's joins against DuckDB: the first run, later exact runs, and runs at 5% error."""

import itertools
import re
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

import circa
from bench.answers import agrees, too_many_misses
from bench.datasets import TPCH_TABLES
from bench.markdown import Outcome, Target, milliseconds, number, print_table, times
from bench.peers import DuckDB
from bench.query_runs import BoundedRun, Run, run_bounded, time_peer, to_run
from bench.settings import Settings
from bench.suite import Query, read_queries, words_in
from bench.timing import isolated, measure

_PILOTDB_SET = [f"tpch_q{number}" for number in (1, 5, 6, 7, 8, 9, 12, 14, 19)]
_PERCENT = 5


@dataclass
class _JoinRun:
    exact: Run
    new_statement: float  # seconds, with the synopses but without a cached plan
    held: int
    bounded: BoundedRun | None = None


def _rows(settings: Settings, queries: list[Query], table: str) -> pa.RecordBatchReader:
    return settings.datasets.open(table, words_in(queries, "lineitem"))


def _run_duckdb(settings: Settings, queries: list[Query]) -> list[Run]:
    peer = DuckDB(settings.threads)
    for table in TPCH_TABLES:
        peer.load(table, _rows(settings, queries, table))
    return [time_peer(peer, query.sql("duckdb"), query) for query in queries]


def _time_query(db: circa.Database, query: Query, seeds: Iterator[int]) -> _JoinRun:
    sql = query.sql("circa")
    timing, results = measure(lambda: db.sql(sql))
    exact = to_run(timing, [pa.table(result) for result in results], query)
    unseen, _ = measure(lambda: db.sql(f"{sql} -- {next(seeds)}"))
    run = _JoinRun(exact, unseen.median, results[0].info["synopsis_bytes"])
    if query.name in _PILOTDB_SET:
        run.bounded = run_bounded(db, query, _PERCENT, exact.answer, seeds)
    return run


def _run_circa(settings: Settings, queries: list[Query]) -> list[_JoinRun]:
    db = circa.connect(threads=settings.threads, host=False)
    db.load("lineitem", _rows(settings, queries, "lineitem"))
    seeds = itertools.count(1)
    runs = []
    for query in queries:
        # Loading a table again drops its indexes, and all that was looked up in it.
        for table in sorted(set(TPCH_TABLES[1:]) & set(re.findall(r"\w+", query.sql("circa")))):
            db.load(table, _rows(settings, queries, table), replace=True)
        runs.append(_time_query(db, query, seeds))
    return runs


def _report_exact(runs: dict[str, tuple[Run, _JoinRun]]) -> list[Target]:
    speedups, firsts, rows = {}, {}, []
    for name, (peer, own) in runs.items():
        speedups[name] = peer.timing.median / own.exact.timing.median
        firsts[name] = own.exact.timing.first / peer.timing.median
        rows.append(
            [
                name,
                *(milliseconds(each.timing.median) for each in (peer, own.exact)),
                times(speedups[name]),
                milliseconds(own.new_statement),
                f"{milliseconds(own.exact.timing.first)} ({times(firsts[name])})",
                number(own.held / 1e6),
            ]
        )
    header = ["query", "duckdb", "circa", "vs duckdb", "new statement", "first run", "MB held"]
    print_table("Exact joins: median ms", header, rows)
    mean = statistics.geometric_mean(speedups.values())
    slowest, dearest = min(speedups, key=speedups.__getitem__), max(firsts, key=firsts.__getitem__)
    return [
        Target.at_least(f"Exact joins vs DuckDB, geometric mean of {len(runs)}", 5, mean),
        Target.at_least(f"Exact joins vs DuckDB, at worst ({slowest})", 1, speedups[slowest]),
        Target.at_most(f"First run of DuckDB's time, at worst ({dearest})", 3, firsts[dearest]),
    ]


def _report_bounded(runs: dict[str, tuple[Run, _JoinRun]], outcome: Outcome) -> None:
    speedups, rows = [], []
    for name in _PILOTDB_SET:
        peer, own = runs[name]
        assert own.bounded is not None
        seconds = own.bounded.timing.median
        speedups.append(peer.timing.median / seconds)
        rows.append(
            [
                name,
                milliseconds(seconds),
                f"{own.bounded.share_read:.1%}",
                times(speedups[-1]),
                times(seconds / own.exact.timing.median),
                f"{own.bounded.misses} of {own.bounded.runs}",
            ]
        )
        if too_many_misses(own.bounded.misses, own.bounded.runs):
            outcome.wrong.append(f"{name}: too many runs missed {_PERCENT}%")
    header = ["query", "ms", "rows read", "vs duckdb", "of exact time", "missed"]
    print_table(f"PilotDB's set at {_PERCENT}%: medians over fresh seeds", header, rows)
    what = f"PilotDB's set at {_PERCENT}% vs DuckDB's exact time, geometric mean"
    outcome.targets.append(Target.at_least(what, 30, statistics.geometric_mean(speedups)))


def run(settings: Settings) -> Outcome:
    for table in TPCH_TABLES:
        settings.datasets.provide(table)
    joins = read_queries(settings.datasets.scale, "join_queries.toml")
    queries = [query for query in read_queries(1) if query.name in _PILOTDB_SET] + joins
    print("bench: joins", file=sys.stderr)
    peers = isolated(_run_duckdb, settings, queries)
    own = isolated(_run_circa, settings, queries)
    runs = {q.name: (peer, each) for q, peer, each in zip(queries, peers, own, strict=True)}
    wrong = [
        f"{name}: circa disagrees with duckdb or itself"
        for name, (peer, each) in runs.items()
        if not (each.exact.repeats and agrees(each.exact.answer, peer.answer))
    ]
    outcome = Outcome(_report_exact({query.name: runs[query.name] for query in joins}), wrong)
    _report_bounded(runs, outcome)
    return outcome
