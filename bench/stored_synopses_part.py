"""Each kind of stored synopsis on lineitem: what it costs to keep, and what it answers."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
import pyarrow as pa

import circa
from bench.answers import Answer, agrees, holds, to_answer
from bench.markdown import Outcome, Target, milliseconds, number, print_table
from bench.peers import DuckDB
from bench.settings import Settings
from bench.timing import isolated, measure

_MOST_SECONDS = 0.2e-3
_APPENDED_ROWS = 10_000
_APPENDS = 8
_COLUMNS = [
    "l_partkey",
    "l_quantity",
    "l_extendedprice",
    "l_discount",
    "l_returnflag",
    "l_linestatus",
    "l_shipdate",
    "l_shipmode",
]


@dataclass(frozen=True)
class _Case:
    kind: str
    columns: str
    select: str
    rest: str = ""
    error: float = 0.01  # 0 for none
    keys: int = 0

    @property
    def sql(self) -> str:
        return f"SELECT {self.select} FROM lineitem {self.rest}"

    @property
    def budget(self) -> str:
        return f"ERROR WITHIN {self.error:.0%}" if self.error else ""


_TOTALS = "count(*), sum(l_extendedprice), avg(l_extendedprice)"
_PRICES = "WHERE l_extendedprice BETWEEN 20000 AND 45000"
_YEAR = "WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'"
_MODES = "WHERE l_shipmode IN ('AIR', 'RAIL')"
_CASES = [
    _Case(
        "cube SUM (l_quantity, l_extendedprice)",
        "l_returnflag, l_linestatus, l_shipdate",
        "l_returnflag, l_linestatus, sum(l_quantity), " + _TOTALS,
        "WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2",
        error=0,
        keys=2,
    ),
    _Case("kmv", "l_partkey", "count(DISTINCT l_partkey)", error=0.02),
    _Case("hyperloglog", "l_partkey", "approx_count_distinct(l_partkey)", error=0.02),
    _Case("kll", "l_extendedprice", "quantile_cont(l_extendedprice, 0.9)"),
    _Case("equi_width", "l_extendedprice", _TOTALS, _PRICES),
    _Case("equi_depth", "l_extendedprice", _TOTALS, _PRICES),
    _Case("v_optimal", "l_extendedprice", _TOTALS, _PRICES),
    _Case("wavelet", "l_shipdate", "count(*)", _YEAR),
    _Case(
        "grid",
        "l_quantity, l_discount",
        "sum(l_quantity)",
        "WHERE l_quantity < 24 AND l_discount > 0.04",
    ),
    _Case("count_min", "l_shipmode", "count(*)", _MODES),
    _Case("count_sketch", "l_quantity", "count(*)", "WHERE l_quantity IN (1, 2)"),
    _Case(
        "frequent_items",
        "l_shipmode",
        "l_shipmode, count(*)",
        "GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
        keys=1,
    ),
]


def _run_duckdb(settings: Settings) -> dict[str, tuple[float, pa.Table]]:
    """The time of each query as it is written, and its exact answer."""
    peer = DuckDB(settings.threads)
    peer.load("lineitem", settings.datasets.open("lineitem", _COLUMNS))
    found: dict[str, tuple[float, pa.Table]] = {}
    for sql in dict.fromkeys(case.sql for case in _CASES):
        runs = (measure(way, fewest_runs=1) for way in peer.ways(sql))
        timing, answers = min(runs, key=lambda each: each[0].median)
        exact = sql.replace("approx_count_distinct(", "count(DISTINCT ")
        found[sql] = timing.median, found[exact][1] if exact != sql else answers[0]
    return found


def _append_seconds(db: circa.Database, rows: pa.RecordBatch) -> float:
    seconds = []
    for _ in range(_APPENDS):
        started = time.perf_counter()
        db.append("lineitem", rows)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


@contextmanager
def _created(db: circa.Database, case: _Case) -> Iterator[float]:
    """Gives the seconds that it took."""
    yield db.sql(f"CREATE SYNOPSIS s ON lineitem ({case.columns}) USING {case.kind}").info[
        "seconds"
    ]
    db.sql("DROP SYNOPSIS s")


def _answer(db: circa.Database, case: _Case, truth: Answer) -> tuple[list[float], float, bool]:
    """The three times, the widest error bound, and whether the synopsis gave a right answer."""
    sql = f"{case.sql} {case.budget}"
    timing, results = measure(partial(db.sql, sql))
    # Each is another text, and so is parsed and planned again.
    unseen = (sql + " " * spaces for spaces in count(1))
    fresh, _ = measure(lambda: db.sql(next(unseen)))
    answer = to_answer(pa.table(results[0]), case.keys)
    is_right = holds(answer, truth, case.error) if case.error else agrees(answer, truth)
    low, high = answer.values[1::3], answer.values[2::3]
    error = float(np.max((high - low) / (high + low))) if case.error else 0
    times = [timing.first, fresh.median, timing.median]
    return times, error, is_right and results[0].info["plan"] == "synopsis s"


def _run_circa(settings: Settings, peer: dict[str, tuple[float, pa.Table]]) -> Outcome:
    db = circa.connect(threads=settings.threads, host=False)
    db.load("lineitem", settings.datasets.open("lineitem", _COLUMNS))
    upkeep, answers, wrong, slowest = [], [], [], 0.0
    for case in _CASES:
        name, (duckdb_seconds, truth) = case.kind.split()[0], peer[case.sql]
        with _created(db, case) as seconds:
            times, error, is_right = _answer(db, case, to_answer(truth, case.keys))
            (shown,) = pa.table(db.sql("SHOW SYNOPSES")).to_pylist()
        upkeep.append([name, case.columns, milliseconds(seconds), number(shown["bytes"] / 1e3)])
        answers.append([name, *map(milliseconds, [duckdb_seconds, *times]), f"{error:.3%}"])
        slowest = max(slowest, times[-1])
        if not is_right:
            wrong.append(f"stored synopses, {name}: it did not answer, or missed the exact answer")

    rows = settings.datasets.open("lineitem", _COLUMNS).read_next_batch().slice(0, _APPENDED_ROWS)
    bare = _append_seconds(db, rows)
    for case, row in zip(_CASES, upkeep, strict=True):
        with _created(db, case):
            row.append(milliseconds(_append_seconds(db, rows)))
    header = ["kind", "columns", "create, ms", "kB", f"append {len(rows):,} rows, ms"]
    print_table(
        "Stored synopses: size and upkeep",
        header,
        [["none", "", "", "", milliseconds(bare)], *upkeep],
    )
    header = ["kind", "DuckDB", "first use", "new statement", "again", "error bound"]
    print_table("Stored synopses: milliseconds for an answer", header, answers)
    target = Target(
        "Slowest answer from a stored synopsis",
        f"< {milliseconds(_MOST_SECONDS)} ms",
        f"{milliseconds(slowest)} ms",
        slowest < _MOST_SECONDS,
    )
    return Outcome([target], wrong)


def run(settings: Settings) -> Outcome:
    settings.datasets.provide("lineitem")
    return isolated(_run_circa, settings, isolated(_run_duckdb, settings))
