"""Reports whose values rest on many groups at once, on the tables of the plain cases."""

from functools import partial

import pyarrow as pa

from bench.coverage_cases import CASES, Case, Scenario

_VALUES = {case.name: case.values for case in CASES}
_FROM = "FROM t WHERE f < 7 GROUP BY"

REPORT_CASES = [
    Case(
        "ROLLUP, log-normal",
        _VALUES["log-normal"],
        f"SELECT f % 2, f // 4, count(*), sum(x), avg(x) {_FROM} ROLLUP (1, 2)",
        keys=2,
        easy=False,
    ),
    Case(
        "GROUPING SETS of Zipf groups",
        _VALUES["uniform"],
        f"SELECT least(k, 3), f % 2, count(*), avg(x) {_FROM} GROUPING SETS (1, 2, ())",
        keys=2,
        easy=False,
    ),
    Case(
        "share of a total, with huge rows",
        _VALUES["one huge row in 100,000"],
        f"SELECT f, sum(x) / sum(sum(x)) OVER () {_FROM} f",
        keys=1,
        easy=False,
    ),
    Case(
        "running sum, sorted",
        _VALUES["sorted"],
        f"SELECT f, sum(sum(x)) OVER (ORDER BY f) {_FROM} f",
        keys=1,
        easy=False,
    ),
    Case(
        "lag and rank of Zipf groups",
        _VALUES["uniform"],
        "SELECT least(k, 3) AS g, sum(x) - lag(sum(x)) OVER (ORDER BY g), "
        f"rank() OVER (ORDER BY sum(x)) {_FROM} g HAVING g <> 2",
        keys=1,
        easy=False,
    ),
]


def _enlarged(case: Case, rows: int) -> pa.Table:
    """Many groups have to be narrow at once, which takes more rows than a plain query."""
    return case.table(4 * rows)


SCENARIOS = [
    Scenario(f"report: {case.name}", partial(_enlarged, case), case.sql, case.keys)
    for case in REPORT_CASES
]
