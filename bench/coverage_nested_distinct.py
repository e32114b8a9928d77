"""Distinct counts in subtotals, and above a threshold that a subquery gives."""

from bench.coverage_cases import Scenario
from bench.coverage_distinct import visits

SCENARIOS = [
    Scenario(
        "distinct: in a ROLLUP",
        visits,
        "SELECT region, count(DISTINCT visitor) FROM t WHERE f < 7 GROUP BY ROLLUP (region)",
        keys=1,
    ),
    Scenario(
        "distinct: above a subquery's mean",
        visits,
        "SELECT count(DISTINCT visitor) FROM t WHERE f > (SELECT avg(f) FROM t WHERE region < 2)",
    ),
]
