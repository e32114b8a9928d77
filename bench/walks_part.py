"""Random walks through many-to-many joins, against the exact join where that can be computed."""

import itertools
import sys
from functools import partial

import numpy as np
import pyarrow as pa

import circa
from bench.answers import too_many_misses
from bench.markdown import Outcome, Target, milliseconds, print_table
from bench.settings import Settings
from bench.timing import isolated, measure

# Rows of each table, and distinct keys.
_SIZES = ((1_000_000, 20_000), (5_000_000, 500))
_MOST_EXACT_PAIRS = 1e9
_SQL = "SELECT count(*), sum(x * y) FROM a JOIN b USING (k)"


def _measure(rows: int, keys: int, threads: int) -> tuple[list[str], float | None, bool]:
    """The report's row, the share of the exact time that a hopeless budget takes, and coverage."""
    random = np.random.default_rng(0)
    db = circa.connect(threads=threads, host=False)
    counts, sums = [], []
    for table, column in ("ax", "by"):
        k = (random.random(rows) ** 1.5 * keys).astype(np.int64)
        values = random.integers(1, 100, rows)
        db.load(table, pa.table({"k": k, column: values}))
        counts.append(np.bincount(k, minlength=keys))
        sums.append(np.bincount(k, values, keys))
    truth = (float(counts[0] @ counts[1]), float(sums[0] @ sums[1]))
    seeds = itertools.count()
    cells = [f"{rows:,} × {rows:,} rows, {truth[0]:.1e} pairs"]
    misses = []
    for percent in (5, 1):
        sql = f"{_SQL} ERROR WITHIN {percent}%"
        timing, results = measure(partial(lambda text: db.sql(text, seed=next(seeds)), sql))
        cells += [milliseconds(timing.first)] if percent == 5 else []
        cells += [f"{milliseconds(timing.median)} ({results[-1].info['rows_read']:,})"]
        for (row,) in (result.rows for result in results):
            misses.append(not (row[1] <= truth[0] <= row[2] and row[4] <= truth[1] <= row[5]))
    holds = not too_many_misses(sum(misses), len(misses))
    if truth[0] > _MOST_EXACT_PAIRS:
        return [*cells, "not run"], None, holds
    exact = measure(lambda: db.sql(_SQL))[0].median
    hopeless = measure(lambda: db.sql(f"{_SQL} ERROR WITHIN 0.001%"))[0].median
    return [*cells, milliseconds(exact)], hopeless / exact, holds


def run(settings: Settings) -> Outcome:
    print("bench: random walks", file=sys.stderr)
    outcome = Outcome([], [])
    rows = []
    for size, keys in _SIZES:
        scaled = max(round(size * settings.datasets.scale), 1000)
        cells, overhead, holds = isolated(_measure, scaled, keys, settings.threads)
        rows.append(cells)
        if overhead is not None:
            what = f"Walks that give way, of the exact time ({cells[0]})"
            outcome.targets.append(Target.at_most(what, 1.2, overhead))
        if not holds:
            outcome.wrong.append(f"random walks on {cells[0]}: too many intervals missed")
    header = ["join", "first run", "5% (walks)", "1% (walks)", "exact"]
    print_table("Random walks: median ms", header, rows)
    return outcome
