"""`circa demo`: one query on a skewed table, within an error budget and exactly."""

import argparse
import statistics
import sys
import time

import circa
from circa import Database, Error, Result
from circa.cli.terminal import live_chart, load_progress
from circa.sources.duck import connect_offline
from circa.text import duration, share_read, table_lines

# Regions of unequal size, and log-normal amounts (by Box-Muller) whose level differs between them.
_ORDERS = """
    SELECT ['north', 'south', 'east', 'west'][place] AS region, quantity,
        floor(100 * exp(3 + place / 5 + sqrt(-2 * ln(u)) * cos(2 * pi() * v))) / 100 AS amount
    FROM (
        SELECT 1 + (bits % 100 >= 45)::INT + (bits % 100 >= 70)::INT + (bits % 100 >= 87)::INT
                AS place,
            (1 + (bits >> 8) % 10)::INT AS quantity,
            (1 + (bits >> 32)) / 4294967296 AS u,
            (bits >> 16) % 65536 / 65536 AS v
        FROM (SELECT hash(hash(range), $seed) AS bits FROM range($rows)))"""
_QUERY = "SELECT region, avg(amount) FROM orders WHERE quantity > 2 GROUP BY region ORDER BY region"
_BUDGET = "ERROR WITHIN 2%"
_TIMED_RUNS = 5


def _generate(db: Database, arguments: argparse.Namespace) -> None:
    started = time.perf_counter()
    parameters = {"rows": arguments.rows, "seed": arguments.seed}
    orders = connect_offline(arguments.threads).sql(_ORDERS, params=parameters)
    with load_progress("orders") as progress:
        db.load(
            "orders",
            orders,
            seed=arguments.seed,
            on_progress=progress and (lambda rows, _: progress(rows, arguments.rows)),
        )
    took = duration(time.perf_counter() - started)
    print(f"Generated and loaded {arguments.rows:,} orders in {took}.")


def _interval(low: float | None, high: float | None) -> str:
    return "?" if low is None or high is None else f"{low:.2f} to {high:.2f}"


def _show_narrowing(db: Database, regions: list[str], seed: int) -> None:
    print(f"{'rows read':>10}", *(f"{region:>16}" for region in regions))
    with live_chart() as show:
        for estimate in db.stream(_QUERY, seed=seed):
            known = {region: _interval(low, high) for region, _, low, high in estimate}
            cells = (f"{known.get(region, '?'):>16}" for region in regions)
            print(f"{share_read(estimate.info):>10}", *cells, flush=True)
            show(estimate)
            if sys.stdout.isatty():
                time.sleep(0.4)  # a round is too quick to watch


def _timed(db: Database, sql: str, seed: int) -> tuple[Result, float]:
    runs = [db.sql(sql, seed=seed) for _ in range(_TIMED_RUNS)]
    return runs[0], statistics.median(run.info["seconds"] for run in runs)


def demo(arguments: argparse.Namespace) -> None:
    if not 0 < arguments.rows < 2**63:
        raise Error(f"cannot generate {arguments.rows} rows: give a positive number")
    db = circa.connect(threads=arguments.threads)
    _generate(db, arguments)
    exact, exact_seconds = _timed(db, _QUERY, arguments.seed)
    bounded, bounded_seconds = _timed(db, f"{_QUERY} {_BUDGET}", arguments.seed)
    truth = dict(exact.rows)

    print(f"\n{_QUERY}\n")
    print("The intervals after each round. With 95% confidence, all of them hold together.\n")
    _show_narrowing(db, list(truth), arguments.seed)

    rows = [["region", "estimate", "interval", "exact", "off by"]]
    for region, value, low, high in bounded:
        error = f"{abs(value / truth[region] - 1):.2%}"
        rows.append([region, f"{value:.2f}", _interval(low, high), f"{truth[region]:.2f}", error])
    rows.append(["rows read", share_read(bounded.info), "", share_read(exact.info), ""])
    rows.append(["time", duration(bounded_seconds), "", duration(exact_seconds), ""])
    print(f"\nWith {_BUDGET} the query stops as soon as it can:")
    print("", *table_lines(rows, ["VARCHAR", *["DOUBLE"] * 4]), sep="\n")
    print(f"\nTimes are medians of {_TIMED_RUNS} runs, with {circa.simd_target()} kernels.")
