"""Deleting rows of `lineitem` in memory, beside DuckDB, which only marks them."""

import statistics
import sys
import time
from collections.abc import Callable

import circa
from bench.markdown import Outcome, milliseconds, print_table
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated

_COLUMNS = ("l_orderkey", "l_partkey", "l_quantity", "l_extendedprice", "l_shipdate", "l_shipmode")
_RUNS = 3


def _conditions(settings: Settings) -> dict[str, list[str]]:
    step = round(600_000 * settings.datasets.scale)  # a hundredth of the order keys
    runs = range(1, _RUNS + 1)
    return {
        "the last 1% of the rows": [f"l_orderkey > {(100 - run) * step}" for run in runs],
        "one order": [f"l_orderkey = {32 * (step // 32) * run + 1}" for run in runs],
        "one day, from every segment": [f"l_shipdate = DATE '1995-01-0{run}'" for run in runs],
    }


def _loaded(engine: str, settings: Settings) -> Callable[[str], object]:
    rows = settings.datasets.open("lineitem", _COLUMNS)
    if engine == "circa":
        db = circa.connect(threads=settings.threads, host=False)
        db.load("lineitem", rows)
        return lambda sql: db.sql(sql).rows
    peer = DuckDB(settings.threads)
    peer.create("lineitem", rows)
    return lambda sql: peer.session.execute(sql).fetchall()


def _measure(engine: str, settings: Settings) -> list[tuple[float, list[object]]]:
    execute = _loaded(engine, settings)
    found = []
    for conditions in _conditions(settings).values():
        seconds, counts = [], []
        for condition in conditions:
            started = time.perf_counter()
            counts.append(execute(f"DELETE FROM lineitem WHERE {condition}"))
            seconds.append(time.perf_counter() - started)
        found.append((statistics.median(seconds), counts))
    return found


def run(settings: Settings) -> Outcome:
    print("bench: deleting", file=sys.stderr)
    settings.datasets.provide("lineitem")
    own, peer = (isolated(_measure, engine, settings) for engine in ("circa", "duckdb"))
    cases = list(zip(_conditions(settings), own, peer, strict=True))
    rows = [[name, milliseconds(ours[0]), milliseconds(theirs[0])] for name, ours, theirs in cases]
    print_table("DELETE: median ms", ["rows", "Circa", "DuckDB"], rows)
    wrong = [name for name, ours, theirs in cases if ours[1] != theirs[1]]
    return Outcome([], [f"deleting {name} counts other rows than in DuckDB" for name in wrong])
