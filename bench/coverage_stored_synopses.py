"""Coverage of queries that stored synopses answer, or try to."""

import numpy as np
import pyarrow as pa

from bench.coverage_cases import Scenario


def visits(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    return pa.table(
        {
            "visitor": random.integers(rows, size=rows, dtype=np.int32),
            "seconds": np.sort(random.lognormal(3, 1, rows)).astype(np.float32),
            "page": np.minimum(random.zipf(1.2, rows), 10**6).astype(np.int32),
        }
    )


def _on(column: str, kind: str, size: int) -> str:
    return f"CREATE SYNOPSIS ON t ({column}) USING {kind} WITH SIZE {size} SEED {{seed}}"


_MIXED = "SELECT count(DISTINCT visitor), median(seconds), avg(page) FROM t"
_PAGES = "SELECT count(*) FILTER (WHERE page = 2), count(*) FILTER (WHERE page IN (3, 5)) FROM t"
_RANGE = "SELECT count(*) FROM t WHERE visitor < 500000"

# The sizes are such that the bounds only just meet an error of 5%.
SCENARIOS = [
    Scenario(
        "stored KMV and KLL, sorted",
        visits,
        _MIXED,
        0,
        (_on("visitor", "kmv", 3500), _on("seconds", "kll", 256)),
    ),
    Scenario("stored Count-Sketch, Zipf", visits, _PAGES, 0, (_on("page", "count_sketch", 16384),)),
    Scenario("a sample after a stored KLL", visits, _RANGE, 0, (_on("visitor", "kll", 200),)),
]
