"""Bounded queries beside DuckDB on a sample table that was built for each of them beforehand.

That table is as small as the error allows: 95% of such samples have all values within it. Finding
its size takes the true answer, and it comes with no interval, so this favours DuckDB.
"""

import itertools
import statistics
import sys

import numpy as np
import pyarrow as pa

import circa
from bench.answers import Answer, places_in, to_answer, too_many_misses
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.peers import DuckDB
from bench.query_runs import run_bounded, time_peer
from bench.settings import Settings
from bench.suite import ERRORS, Query, read_queries
from bench.timing import isolated
from bench.visits import visits

_ROWS = 50_000_000
_TRIALS = 40
_TRIAL_SHARE = 0.01
_TOTALS = {"revenue", "n", "total", "units"}  # columns that a sample's share scales


class _Samples:
    """Uniform samples of `visits`, as the table `visits` of a DuckDB."""

    def __init__(self, whole: pa.RecordBatch, threads: int) -> None:
        self._whole = whole
        self._threads = threads
        self._random = np.random.default_rng(1)

    def draw(self, rows: int) -> DuckDB:
        places = self._random.choice(len(self._whole), rows, replace=False, shuffle=False)
        peer = DuckDB(self._threads)
        peer.load("visits", pa.Table.from_batches([self._whole.take(np.sort(places))]).to_reader())
        return peer


def _widest_error(sample: DuckDB, query: Query, truth: Answer, share: float) -> float:
    table = sample.session.sql(query.sql("duckdb")).to_arrow_table()
    is_total = [name in _TOTALS for name in table.column_names[query.keys :]]
    answer = to_answer(table, query.keys)
    estimates = np.zeros_like(truth.values)
    estimates[:, places_in(answer, truth)] = answer.values / np.where(is_total, share, 1)[:, None]
    return float(np.nan_to_num(np.abs(estimates / truth.values - 1), nan=1).max())


def _measure(settings: Settings) -> tuple[list[list[str]], dict[int, list[float]], list[str]]:
    count = round(_ROWS * settings.datasets.scale)
    (whole,) = visits(count).read_all().combine_chunks().to_batches()
    db = circa.connect(threads=settings.threads, host=False)
    db.load("visits", whole)
    queries = read_queries(1, "scale_queries.toml")
    truths = [to_answer(pa.table(db.sql(query.sql("circa"))), query.keys) for query in queries]
    samples = _Samples(whole, settings.threads)
    trials = (samples.draw(round(count * _TRIAL_SHARE)) for _ in range(_TRIALS))
    errors = [
        [_widest_error(trial, *case, _TRIAL_SHARE) for case in zip(queries, truths, strict=True)]
        for trial in trials
    ]
    seeds = itertools.count(1)
    rows, wrong = [], []
    gains: dict[int, list[float]] = {percent: [] for percent in ERRORS}
    for query, truth, error in zip(queries, truths, np.quantile(errors, 0.95, 0), strict=True):
        row = [query.name]
        for percent in ERRORS:
            # The squared error is in proportion to the rows left out over the rows taken.
            odds = _TRIAL_SHARE / (1 - _TRIAL_SHARE) * (100 * error / percent) ** 2
            needed = max(round(count * odds / (1 + odds)), 1)
            peer = time_peer(samples.draw(needed), query.sql("duckdb"), query).timing.median
            own = run_bounded(db, query, percent, truth, seeds)
            gains[percent].append(peer / own.timing.median)
            row += [f"{needed:,}", milliseconds(peer), milliseconds(own.timing.median)]
            row.append(times(gains[percent][-1]))
            if too_many_misses(own.misses, own.runs):
                wrong.append(f"{query.name}: too many runs missed {percent}%")
        rows.append(row)
    return rows, gains, wrong


def run(settings: Settings) -> Outcome:
    print("bench: sample tables", file=sys.stderr)
    rows, gains, wrong = isolated(_measure, settings)
    columns = [what for e in ERRORS for what in (f"{e}%: sample rows", "duckdb", "circa", "gain")]
    print_table("Beside DuckDB on a sample table: median ms", ["query", *columns], rows)
    targets = [
        Target.at_least(f"{percent}% vs DuckDB on a sample", 5, statistics.geometric_mean(found))
        for percent, found in gains.items()
    ]
    return Outcome(targets, wrong)
