"""Exact queries of many kinds, on small and large generated tables, and those of TPC-H.

A time includes the export of the answer to Arrow. Every answer is compared with DuckDB's.
"""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import circa
from bench import tpch, variety_data
from bench.answers import Answer, agrees, digest
from bench.datasets import TPCH_TABLES
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.peers import PEERS
from bench.settings import Settings
from bench.suite import Query, read_queries
from bench.timing import Timing, isolated

_ROWS = (100_000, 5_000_000)
_LATER_SECONDS = 0.1  # after which no further call starts
_MOST_LATER_CALLS = 9
_HANDED_TO_THE_HOST = ("q2", "q17", "q20")


class _Run(NamedTuple):
    timing: Timing
    answer: Answer


class _Circa:
    def __init__(self, threads: int) -> None:
        self._db = circa.connect(threads=threads, host=False)

    def load(self, table: str, rows: pa.RecordBatchReader) -> None:
        self._db.load(table, rows)

    def ways(self, sql: str) -> list[Callable[[], Any]]:
        return [lambda: pa.table(self._db.sql(sql))]

    def to_arrow(self, answer: Any) -> pa.Table:
        return answer


def _clock(way: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    answer = way()
    return time.perf_counter() - started, answer


def _measure(ways: Sequence[Callable[[], Any]]) -> tuple[Timing, Any]:
    """Goes on with the way whose first call was the fastest. One answer is held at a time."""
    first, best = min((_clock(way)[0], place) for place, way in enumerate(ways))
    later: list[float] = []
    while not later or (len(later) < _MOST_LATER_CALLS and sum(later) < _LATER_SECONDS):
        answer = None
        seconds, answer = _clock(ways[best])
        later.append(seconds)
    return Timing(first, statistics.median(later)), answer


def _run_engine(
    name: str, threads: int, files: list[Path], queries: list[Query]
) -> dict[str, _Run]:
    """Leaves out the queries that Polars or ClickHouse refuses."""
    engine = _Circa(threads) if name == "circa" else PEERS[name](threads)
    for file in files:
        engine.load(file.stem, variety_data.open_table(file))
    runs = {}
    for query in queries:
        try:
            timing, answer = _measure(engine.ways(query.sql(name)))
        except Exception:
            if name in ("circa", "duckdb"):
                raise
            continue
        is_ordered = "ORDER BY" in query.sql("circa")
        runs[query.name] = _Run(timing, digest(engine.to_arrow(answer), query.keys, is_ordered))
    return runs


def _compare(
    title: str, engines: list[str], threads: int, files: list[Path], queries: list[Query]
) -> Outcome:
    runs = {}
    for name in engines:
        print(f"bench: variety, {title}, {name}", file=sys.stderr)
        runs[name] = isolated(_run_engine, name, threads, files, queries)
    own, duckdb = runs.pop("circa"), runs["duckdb"]
    # A peer that means something else by a query, or computes it less exactly, does not count.
    peers = [
        {name: run.timing for name, run in each.items() if agrees(run.answer, duckdb[name].answer)}
        for each in runs.values()
    ]
    rows, ratios = [], []
    for name, (timing, _) in own.items():
        theirs = [peer[name] for peer in peers if name in peer]
        ratios.append(
            [
                duckdb[name].timing.first / timing.first,
                duckdb[name].timing.median / timing.median,
                min(each.first for each in theirs) / timing.first,
                min(each.median for each in theirs) / timing.median,
            ]
        )
        cells = [milliseconds(peer[name].median) if name in peer else "" for peer in peers]
        cells += map(milliseconds, (timing.first, timing.median))
        rows.append([name, *cells, *map(times, ratios[-1])])
    means = np.exp(np.log(ratios).mean(axis=0))
    rows.append(["geometric mean", *[""] * (len(peers) + 2), *map(times, means)])
    header = ["query", *runs, "circa, first", "later", "vs DuckDB, first", "later"]
    print_table(f"Variety, {title}: ms", [*header, "vs fastest, first", "later"], rows)
    targets = [
        Target.at_least(f"{title}: worst query vs DuckDB", 1, min(each[1] for each in ratios)),
        Target.at_least(f"{title}: geometric mean vs the fastest peer", 5, means[3]),
    ]
    wrong = [name for name, run in own.items() if not agrees(run.answer, duckdb[name].answer)]
    return Outcome(targets, [f"variety, {title}: {name}" for name in wrong])


def run(settings: Settings) -> Outcome:
    data = settings.datasets
    engines = [name for name in PEERS if name == "duckdb" or name in settings.engines]
    outcomes = []
    for full in _ROWS:
        rows = max(round(full * data.scale), 1)
        files = sorted(variety_data.provide(data.cache, rows).iterdir())
        queries = read_queries(rows / _ROWS[-1], "variety_queries.toml")
        outcomes.append(
            _compare(f"{rows:,} rows", [*engines, "circa"], settings.threads, files, queries)
        )
    data = replace(data, scale=data.scale / 10)
    files = [data.path(table) for table in TPCH_TABLES if data.provide(table)]
    queries = [
        Query(name, "lineitem", 0, False, {"sql": sql})
        for name, sql in tpch.QUERIES.items()
        if name not in _HANDED_TO_THE_HOST
    ]
    outcomes.append(_compare("TPC-H", ["duckdb", "circa"], settings.threads, files, queries))
    return Outcome(
        [target for outcome in outcomes for target in outcome.targets],
        [fault for outcome in outcomes for fault in outcome.wrong],
    )
