"""Distinct counts of values that are too scattered for a bitmap."""

import numpy as np
import pyarrow as pa

from bench.coverage_cases import Scenario


def visits(rows: int) -> dict[str, pa.Table]:
    """A few visitors make many visits. `step` is an arithmetic sequence, and `region` is skewed."""
    random = np.random.default_rng(0)
    ids = random.integers(2**60, size=rows // 4)
    columns = {
        "visitor": ids[(random.random(rows) ** 3 * len(ids)).astype(np.int64)],
        "step": np.arange(rows) // 2 * 2**32 + (np.arange(rows) == 0),
        "page": pa.array(random.integers(40, size=rows)).cast(pa.string()),
        "region": random.choice(5, size=rows, p=[0.5, 0.3, 0.15, 0.049, 0.001]),
        "f": random.integers(10, size=rows),
    }
    return {"t": pa.table(columns)}


def _scenario(name: str, select: str, rest: str, keys: int) -> Scenario:
    return Scenario(f"distinct: {name}", visits, f"SELECT {select} FROM t {rest}", keys)


SCENARIOS = [
    _scenario("a sequence", "count(DISTINCT step)", "WHERE f < 7", 0),
    _scenario("by region", "region, count(DISTINCT visitor), sum(f)", "GROUP BY region", 1),
    _scenario("a ratio", "count(DISTINCT step) / count(DISTINCT visitor)", "WHERE f < 7", 0),
    _scenario(
        "the top two",
        "region, count(DISTINCT visitor) AS n",
        "GROUP BY region ORDER BY n DESC LIMIT 2",
        1,
    ),
]
