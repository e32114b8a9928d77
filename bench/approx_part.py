"""The approx_ functions beside DuckDB's, or beside its exact aggregate where it has none."""

import itertools
import sys
import time
from typing import Any, NamedTuple

import circa
from bench.answers import too_many_misses
from bench.markdown import Outcome, Target, milliseconds, print_table, times
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated, measure

_COLUMNS = ("l_orderkey", "l_quantity", "l_extendedprice", "l_discount", "l_shipmode")
_SOME = " WHERE l_quantity < 30"


class Case(NamedTuple):
    call: str
    plain: str  # the exact aggregate that DuckDB has, or what approx_top_k counts
    where: str = ""

    @property
    def is_list(self) -> bool:
        return self.call.startswith("approx_top_k")

    def select(self, call: str) -> str:
        return f"SELECT {call} FROM lineitem{self.where}"


def _total(call: str) -> Case:
    return Case(f"approx_{call}", call, _SOME)


def _quantile(arguments: str) -> Case:
    return Case(f"approx_quantile({arguments})", f"quantile_disc({arguments})")


def _top(x: str, k: int) -> Case:
    return Case(f"approx_top_k({x}, {k})", x)


CASES = {
    "count": _total("count(*)"),
    "sum": _total("sum(l_extendedprice)"),
    "avg": _total("avg(l_extendedprice)"),
    "quantile": _quantile("l_extendedprice, 0.9"),
    "quantile on a tie": _quantile("l_quantity, 0.1"),
    "quantile near 0": _quantile("l_extendedprice - 36700, 0.5"),
    "top 3, skewed": _top("50 // l_quantity::INTEGER", 3),
    "top 3, even text": _top("l_shipmode", 3),
    "top 10, nearly unique": _top("l_orderkey", 10),
}


class Run(NamedTuple):
    seconds: float
    exact_seconds: float
    rows: list[Any]


def _exact_sql(case: Case) -> str:
    if not case.is_list:
        return case.select(case.plain)
    top = case.call.rsplit(",", 1)[1].strip(" )")
    return f"{case.select(f'{case.plain}, count(*)')} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {top}"


def _run_duckdb(settings: Settings) -> dict[str, Run]:
    """Its rows are the exact ones."""
    peer = DuckDB(settings.threads)
    peer.load("lineitem", settings.datasets.open("lineitem", _COLUMNS))

    def once(sql: str) -> tuple[float, list[Any]]:
        """A run takes up to seconds, so each way gets just one."""
        seconds = []
        for way in peer.ways(sql):
            started = time.perf_counter()
            table = way()
            seconds.append(time.perf_counter() - started)
        return min(seconds), [tuple(row.values()) for row in table.to_pylist()]

    runs = {}
    for name, case in CASES.items():
        exact_seconds, rows = once(_exact_sql(case))
        seconds = exact_seconds if case.where else once(case.select(case.call))[0]
        runs[name] = Run(seconds, exact_seconds, rows)
    return runs


def _run_circa(settings: Settings) -> dict[str, Run]:
    """Its rows are one of each run."""
    db = circa.connect(threads=settings.threads, host=False)
    db.load("lineitem", settings.datasets.open("lineitem", _COLUMNS))
    seeds = itertools.count(1)

    def run_case(case: Case) -> Run:
        timing, results = measure(lambda: db.sql(case.select(case.call), seed=next(seeds)))
        exact, _ = measure(lambda: db.sql(_exact_sql(case)))
        return Run(timing.median, exact.median, [result.rows[0] for result in results])

    return {name: run_case(case) for name, case in CASES.items()}


def _holds(row: tuple[Any, Any, Any], truth: list[Any]) -> bool:
    value, low, high = row
    if not isinstance(value, list):
        return bool(low <= truth[0][0] <= high)
    counts = dict(truth)
    limits = zip(value, low, high, strict=True)
    return set(value) == set(counts) and all(lo <= counts[x] <= hi for x, lo, hi in limits)


def run(settings: Settings) -> Outcome:
    settings.datasets.provide("lineitem")
    print("bench: approx", file=sys.stderr)
    peer, own = isolated(_run_duckdb, settings), isolated(_run_circa, settings)
    rows, wrong = [], []
    for name, each in own.items():
        seconds = (peer[name].exact_seconds, peer[name].seconds, each.exact_seconds, each.seconds)
        rows.append([name, *map(milliseconds, seconds), times(peer[name].seconds / each.seconds)])
        misses = sum(not _holds(row, peer[name].rows) for row in each.rows)
        if too_many_misses(misses, len(each.rows)):
            wrong.append(f"{name}: circa's bounds missed in {misses} of {len(each.rows)} runs")
    header = ["function", "DuckDB exact", "DuckDB approx_", "exact", "approx_", "speed-up"]
    print_table("The approx_ functions on lineitem: ms", header, rows)
    least = min(peer[name].seconds / each.seconds for name, each in own.items())
    cost = max((each.seconds - 1e-4) / each.exact_seconds for each in own.values())
    targets = [
        Target.at_least("Slowest approx_ function vs DuckDB's", 1, least),
        Target.at_most("An approx_ function vs exact, less 0.1 ms", 1.2, cost),
    ]
    return Outcome(targets, wrong)
