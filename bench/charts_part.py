"""The charts of a cross-filter dashboard at 1% of their tallest bar, beside DuckDB's exact ones."""

import itertools
import statistics
import sys

import numpy as np
import pyarrow as pa

from bench.answers import Answer, agrees, listed_hold, places_in, to_answer, too_many_misses
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.query_runs import BoundedRun, Run, loaded, run_peer, to_run
from bench.settings import Settings
from bench.suite import Query, read_queries
from bench.timing import isolated, measure

_ERROR = 0.01


def draws_right(chart: Answer, truth: Answer, error: float) -> bool:
    """Whether each bar is within that share of the tallest, counting a missing one as 0."""
    if not listed_hold(chart, truth, all_groups=False):
        return False
    drawn = np.zeros_like(truth.values)
    drawn[:, places_in(chart, truth)] = chart.values[::3]
    tallest = np.abs(truth.values).max(axis=1, keepdims=True)
    return bool(np.all(np.abs(drawn - truth.values) <= error * tallest))


def _run_circa(settings: Settings, queries: list[Query]) -> list[tuple[Run, BoundedRun]]:
    db = loaded(settings, queries, None)
    seeds = itertools.count(1)

    def run_both(query: Query) -> tuple[Run, BoundedRun]:
        sql = query.sql("circa")
        timing, tables = measure(lambda: pa.table(db.sql(sql)))
        exact = to_run(timing, tables, query)
        budgeted = f"{sql} ERROR WITHIN {_ERROR:.0%} OF MAX"
        timing, results = measure(lambda: db.sql(budgeted, seed=next(seeds)))
        share = statistics.median(r.info["rows_read"] / r.info["rows_total"] for r in results)
        charts = (to_answer(pa.table(result), query.keys) for result in results)
        misses = sum(not draws_right(chart, exact.answer, _ERROR) for chart in charts)
        return exact, BoundedRun(timing, share, len(results), misses)

    return [run_both(query) for query in queries]


def run(settings: Settings) -> Outcome:
    if not settings.datasets.provide("flights"):
        print(f"\nCharts are left out: there is no {settings.datasets.path('flights')}.")
        return Outcome([], [])
    print("bench: charts", file=sys.stderr)
    queries = read_queries(1, "chart_queries.toml")
    peer_runs = isolated(run_peer, "duckdb", settings, queries)
    own_runs = isolated(_run_circa, settings, queries)
    rows, gains, wrong = [], [], []
    for query, peer, (exact, bounded) in zip(queries, peer_runs, own_runs, strict=True):
        gains.append(peer.timing.median / bounded.timing.median)
        rows.append(
            [
                query.name,
                str(peer.answer.keys.num_rows),
                milliseconds(peer.timing.median),
                milliseconds(exact.timing.median),
                bounded.timing.with_first(),
                f"{bounded.share_read:.1%}",
                times(gains[-1]),
            ]
        )
        if not agrees(exact.answer, peer.answer) or too_many_misses(bounded.misses, bounded.runs):
            wrong.append(f"the chart {query.name}")
    header = ["chart", "bins", "duckdb", "exact", "1% of max", "rows read", "vs duckdb"]
    print_table("Cross-filter charts: median ms (first run)", header, rows)
    mean = statistics.geometric_mean(gains)
    return Outcome([Target.at_least("Charts at 1% of the maximum vs DuckDB", 50, mean)], wrong)
