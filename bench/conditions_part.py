"""The queries on `visits` under other conditions: AVX2, many small appends and many callers."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import pyarrow as pa

import circa
from bench.answers import agrees, to_answer
from bench.markdown import Outcome, Target, milliseconds, number, print_table, times
from bench.peers import DuckDB
from bench.query_runs import run_circa, run_peer, time_peer
from bench.settings import Settings
from bench.suite import ERRORS, read_queries
from bench.timing import isolated, measure
from bench.visits import visits

_QUERIES = read_queries(1, "scale_queries.toml")
_SHARE = 0.01  # of the largest `visits`
_APPENDS = 5000
_PLAIN_SUM = "SELECT sum(price) FROM visits WHERE items >= 2"


def _targets(settings: Settings) -> Outcome:
    peer = isolated(run_peer, "duckdb", settings, _QUERIES)
    rows, wrong = [], []
    for target in circa.simd_targets():
        if target not in (circa.simd_target(), "avx2"):
            continue
        with patch.dict(os.environ, CIRCA_SIMD=target):
            runs = isolated(run_circa, settings, _QUERIES)
        own = [[run.timing, *(run.bounded[e].timing for e in ERRORS)] for run in runs]
        gains = np.array([run.timing.median for run in peer])[:, None] / [
            [timing.median for timing in timings] for timings in own
        ]
        means = (times(statistics.geometric_mean(column)) for column in gains.T)
        rows.append([target, times(gains[:, 0].min()), *means])
        if not all(agrees(a.answer, b.answer) for a, b in zip(runs, peer, strict=True)):
            wrong.append(f"the kernels for {target} disagree with DuckDB")
    header = ["kernels", "exact, at worst", "exact", *(f"{percent}%" for percent in ERRORS)]
    print_table("Instruction sets: geometric mean of the gains on DuckDB", header, rows)
    return Outcome([], wrong)


def _appends(settings: Settings) -> Outcome:
    whole = visits(settings.datasets.visit_count()).read_all()
    parts = whole.to_batches(max(len(whole) // _APPENDS, 1))
    db = circa.connect(threads=settings.threads, host=False)
    peer = DuckDB(settings.threads)
    db.load("visits", whole.slice(0, 0))
    peer.create("visits", whole.slice(0, 0))
    appending = []
    for append in (
        partial(db.append, "visits"),
        lambda part: peer.session.from_arrow(part).insert_into("visits"),
    ):
        started = time.perf_counter()
        for part in parts:
            append(part)
        appending.append((time.perf_counter() - started) / len(parts))
    at_once = circa.connect(threads=settings.threads, host=False)
    at_once.load("visits", whole)
    peer.pack("visits")
    medians, wrong = [], []
    for query in _QUERIES:
        sql = query.sql("circa")
        theirs = time_peer(peer, sql, query)
        own = [measure(partial(each.sql, sql))[0].median for each in (db, at_once)]
        medians.append([*own, theirs.timing.median])
        if not agrees(to_answer(pa.table(db.sql(sql)), query.keys), theirs.answer):
            wrong.append(f"{query.name} after many appends")
    means = [milliseconds(statistics.geometric_mean(each)) for each in np.transpose(medians)]
    print_table(
        f"{len(parts):,} appends of {len(parts[0]):,} rows, in memory: ms",
        ["", "circa", "circa, in one load", "duckdb"],
        [
            ["an append, mean", milliseconds(appending[0]), "", milliseconds(appending[1])],
            ["an exact query, geometric mean", *means],
        ],
    )
    return Outcome([], wrong)


def _per_second(connect: Callable[[], Callable[[str], object]], texts: list[str], n: int) -> str:
    """Each of `n` threads runs whole rounds of the queries for half a second."""

    def call(run: Callable[[str], object]) -> int:
        done = 0
        while time.perf_counter() < started + 0.5:
            done += len([run(sql) for sql in texts])
        return done

    callers = [connect() for _ in range(n)]
    started = time.perf_counter()
    with ThreadPoolExecutor(n) as pool:
        return number(sum(pool.map(call, callers)) / (time.perf_counter() - started))


def _callers(settings: Settings) -> None:
    count = settings.datasets.visit_count()
    db = circa.connect(threads=settings.threads, host=False)
    db.load("visits", visits(count))
    peer = DuckDB(settings.threads)
    peer.load("visits", visits(count))

    def cursor() -> Callable[[str], object]:
        packed = peer.session.cursor().execute("USE packed")
        return lambda sql: packed.execute(sql).fetchall()

    exact = [query.sql("circa") for query in _QUERIES]
    bounded = [f"{sql} ERROR WITHIN 5%" for sql in exact]
    ways = [(cursor, exact), (lambda: db.sql, exact), (lambda: db.sql, bounded)]
    rows = [[str(n), *(_per_second(*way, n) for way in ways)] for n in (1, 2, 16)]
    print_table("Queries a second", ["Python threads", "duckdb", "circa", "circa at 5%"], rows)


def _bandwidth(settings: Settings) -> Target:
    """The machine's is that of NumPy's `max`, on an array of 512 MB for each thread."""
    rows = 20 * settings.datasets.visit_count()
    arrays = [np.ones(max(round(rows * 5.12), 1), np.uint8) for _ in range(settings.threads)]
    with ThreadPoolExecutor(settings.threads) as pool:
        seconds = measure(lambda: list(pool.map(np.max, arrays)))[0].median
    machine = sum(array.nbytes for array in arrays) / seconds
    db = circa.connect(threads=settings.threads, host=False)
    db.load("visits", visits(rows))
    timing, results = measure(lambda: db.sql(_PLAIN_SUM))
    own = results[0].info["bytes_read"] / timing.median
    cells = [[_PLAIN_SUM, number(own / 1e9)], ["the machine", number(machine / 1e9)]]
    print_table(f"Memory bandwidth, on {rows:,} rows", ["", "GB/s"], cells)
    share = own / machine
    return Target("A filtered sum's share of the bandwidth", "≥ 70%", f"{share:.0%}", share >= 0.7)


def run(settings: Settings) -> Outcome:
    print("bench: conditions", file=sys.stderr)
    datasets = replace(settings.datasets, scale=settings.datasets.scale * _SHARE)
    settings = replace(settings, datasets=datasets, db=None)
    wrong = _targets(settings).wrong + isolated(_appends, settings).wrong
    isolated(_callers, settings)
    return Outcome([isolated(_bandwidth, settings)], wrong)
