"""Runs the queries of one table on one engine."""

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

import circa
from bench.answers import Answer, agrees, holds, to_answer
from bench.peers import PEERS, CompressedDuckDB, Peer
from bench.settings import Settings
from bench.suite import ERRORS, Query, read_queries, words_in
from bench.timing import Timing, measure


@dataclass
class BoundedRun:
    timing: Timing
    share_read: float  # the median
    runs: int
    misses: int


@dataclass
class Run:
    timing: Timing
    answer: Answer
    repeats: bool  # whether all runs gave that answer
    bounded: dict[int, BoundedRun] = field(default_factory=dict)


def _rows(settings: Settings, queries: list[Query]) -> pa.RecordBatchReader:
    """Has the columns of the main suite, so that a query meets the same table when run alone."""
    table = queries[0].table
    return settings.datasets.open(table, words_in(read_queries(1) + queries, table))


def loaded(settings: Settings, queries: list[Query], folder: Path | None) -> circa.Database:
    """Has the table of the queries, which a folder may hold from an earlier run."""
    db = circa.connect(folder, threads=settings.threads, host=False)
    if queries[0].table not in (stored.name for stored in db.tables()):
        db.load(queries[0].table, _rows(settings, queries))
    return db


def to_run(timing: Timing, results: list[pa.Table], query: Query) -> Run:
    first, *others = (to_answer(result, query.keys) for result in results)
    return Run(timing, first, all(agrees(other, first) for other in others))


def time_peer(peer: Peer, sql: str, query: Query) -> Run:
    timing, results = min(map(measure, peer.ways(sql)), key=lambda way: way[0].median)
    return to_run(timing, [peer.to_arrow(result) for result in results], query)


def run_peer(engine: str, settings: Settings, queries: list[Query]) -> list[Run]:
    is_huge = queries[0].table == "visits" and settings.datasets.visit_count() > 100_000_000
    peer = (CompressedDuckDB if is_huge and engine == "duckdb" else PEERS[engine])(settings.threads)
    peer.load(queries[0].table, _rows(settings, queries))
    return [time_peer(peer, query.sql(engine), query) for query in queries]


def run_circa(settings: Settings, queries: list[Query]) -> list[Run]:
    db = loaded(settings, queries, settings.db)
    seeds = itertools.count(1)
    return [_run_query(db, query, seeds) for query in queries]


def _run_query(db: circa.Database, query: Query, seeds: Iterator[int]) -> Run:
    sql = query.sql("circa")
    timing, results = measure(lambda: db.sql(sql))
    run = to_run(timing, [pa.table(result) for result in results], query)
    del results  # so that each series starts with as much memory in use
    for percent in ERRORS:
        run.bounded[percent] = run_bounded(db, query, percent, run.answer, seeds)
    return run


def run_bounded(
    db: circa.Database, query: Query, percent: int, truth: Answer, seeds: Iterator[int]
) -> BoundedRun:
    sql = f"{query.sql('circa')} ERROR WITHIN {percent}%"
    timing, results = measure(lambda: db.sql(sql, seed=next(seeds)))
    shares = [result.info["rows_read"] / result.info["rows_total"] for result in results]
    answers = (to_answer(pa.table(result), query.keys) for result in results)
    misses = sum(not holds(answer, truth, percent / 100) for answer in answers)
    return BoundedRun(timing, statistics.median(shares), len(results), misses)
