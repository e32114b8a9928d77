"""Distinct counts in subtotals, and against a threshold that a subquery gives."""

import numpy as np
import pyarrow as pa

from bench.coverage_cases import Scenario


def visits(rows: int) -> pa.Table:
    """Half of the rows come from a thousand visitors, who appear in every group."""
    random = np.random.default_rng(0)
    visitors = random.integers(1 << 40, size=rows // 2)
    is_regular = random.random(rows) < 0.5
    return pa.table(
        {
            "visitor": visitors[random.integers(np.where(is_regular, 1000, len(visitors)))],
            "x": random.integers(1000, size=rows, dtype=np.int16),
            "k": random.integers(3, size=rows, dtype=np.int8),
        }
    )


SCENARIOS = [
    Scenario(
        "distinct counts in a ROLLUP",
        visits,
        "SELECT k, count(DISTINCT visitor) FROM t WHERE x < 700 GROUP BY ROLLUP (k)",
        keys=1,
    ),
    Scenario(
        "a share of a subquery's distinct count",
        visits,
        "SELECT count(DISTINCT visitor) / (SELECT count(DISTINCT visitor) FROM t WHERE k < 2) "
        "FROM t WHERE x > (SELECT avg(x) FROM t WHERE k < 2)",
    ),
]
