"""Distinct counts, exact beside DuckDB's and within 2% beside the peers' own estimates."""

import itertools
import statistics
import sys
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import circa
from bench.answers import Answer, agrees, holds, to_answer, too_many_misses
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.peers import PEERS
from bench.settings import Settings
from bench.timing import isolated, measure

_ERROR = 0.02
_FILTER = "WHERE l_shipdate >= '1994-01-01' AND l_quantity < 25"
_COLUMNS = ("l_orderkey", "l_partkey", "l_extendedprice", "l_shipdate", "l_quantity", "l_shipmode")
# What is counted, and by which key. `visitor` has an order's cardinality, but uses all 64 bits.
_CASES = (
    ("l_partkey", ""),
    ("l_orderkey", ""),
    ("l_extendedprice", ""),
    ("visitor", ""),
    ("visitor_text", ""),
    ("l_partkey", "l_shipmode"),
    ("visitor", "l_shipmode"),
)
_ESTIMATES = {"duckdb": "approx_count_distinct({})", "clickhouse": "uniq({})"}
_EXACT = "count(DISTINCT {})"

_Run = tuple[float, list[Answer]]


def _rows(settings: Settings) -> pa.RecordBatchReader:
    source = settings.datasets.open("lineitem", _COLUMNS)

    def widened() -> Iterator[pa.RecordBatch]:
        for batch in source:
            visitor = batch["l_orderkey"].to_numpy() * np.int64(0x1E3779B97F4A7C15)
            scattered = pa.array(visitor ^ (visitor >> 29) & 0xFFFFFF)
            text = pc.cast(scattered, pa.string())
            yield batch.append_column("visitor", scattered).append_column("visitor_text", text)

    added = [pa.field("visitor", pa.int64()), pa.field("visitor_text", pa.string())]
    return pa.RecordBatchReader.from_batches(pa.schema([*source.schema, *added]), widened())


def _sql(count: str, column: str, key: str) -> str:
    select = f"{key}, {count.format(column)}" if key else count.format(column)
    return f"SELECT {select} FROM lineitem {_FILTER}" + (f" GROUP BY {key}" if key else "")


def _run_peer(engine: str, counts: list[str], settings: Settings) -> list[list[_Run]]:
    peer = PEERS[engine](settings.threads)
    peer.load("lineitem", _rows(settings))

    def run(count: str, column: str, key: str) -> _Run:
        ways = map(measure, peer.ways(_sql(count, column, key)))
        timing, results = min(ways, key=lambda way: way[0].median)
        return timing.median, [to_answer(peer.to_arrow(results[0]), bool(key))]

    return [[run(count, *case) for case in _CASES] for count in counts]


def _run_circa(settings: Settings) -> list[list[_Run]]:
    db = circa.connect(threads=settings.threads, host=False)
    db.load("lineitem", _rows(settings))
    seeds = itertools.count()

    def run(budget: str, column: str, key: str) -> _Run:
        sql = _sql(_EXACT, column, key) + budget
        timing, results = measure(lambda: db.sql(sql, seed=next(seeds)))
        return timing.median, [to_answer(pa.table(result), bool(key)) for result in results]

    return [[run(budget, *case) for case in _CASES] for budget in ("", f" ERROR WITHIN {_ERROR:%}")]


def _timed(run: _Run, truth: Answer, step: int = 1) -> str:
    """With the median over the runs of the largest error among the groups."""
    errors = [np.max(np.abs(answer.values[::step] / truth.values - 1)) for answer in run[1]]
    return f"{milliseconds(run[0])} ({statistics.median(errors):.1%})"


def run(settings: Settings) -> Outcome:
    print("bench: distinct counts", file=sys.stderr)
    settings.datasets.provide("lineitem")
    duck_exact, duck = isolated(_run_peer, "duckdb", [_EXACT, _ESTIMATES["duckdb"]], settings)
    (house,) = isolated(_run_peer, "clickhouse", [_ESTIMATES["clickhouse"]], settings)
    exact, bounded = isolated(_run_circa, settings)
    outcome = Outcome([], [])
    rows = []
    for i, (column, key) in enumerate(_CASES):
        name = f"{column} by {key}" if key else column
        (truth,) = duck_exact[i][1]
        if not all(agrees(answer, truth) for answer in exact[i][1]):
            outcome.wrong.append(f"the distinct count of {name} differs from DuckDB's")
        misses = [not holds(answer, truth, _ERROR) for answer in bounded[i][1]]
        if too_many_misses(sum(misses), len(misses)):
            outcome.wrong.append(f"too many intervals missed the distinct count of {name}")
        ratios = (duck_exact[i][0] / exact[i][0], min(duck[i][0], house[i][0]) / bounded[i][0])
        outcome.targets += [
            Target.at_least(f"Exact distinct count of {name}, against DuckDB", 3, ratios[0]),
            Target.at_least(f"The same within {_ERROR:.0%}, against the faster peer", 3, ratios[1]),
        ]
        exact_cells = [milliseconds(duck_exact[i][0]), milliseconds(exact[i][0]), times(ratios[0])]
        estimates = [_timed(duck[i], truth), _timed(house[i], truth), _timed(bounded[i], truth, 3)]
        rows.append([name, *exact_cells, *estimates, times(ratios[1])])
    header = ["distinct", "DuckDB exact", "Circa exact", "ratio", "DuckDB", "ClickHouse"]
    print_table("Distinct counts: median ms (error)", [*header, "Circa 2%", "ratio"], rows)
    return outcome
