"""Groups by an indexed column with rare values, which are exact while the others are sampled."""

import numpy as np
import pyarrow as pa

from bench.coverage_cases import Scenario


def skewed(rows: int) -> dict[str, pa.Table]:
    """`k` is Zipf-distributed and seldom NULL. `word` is often NULL, and has a long tail."""
    random = np.random.default_rng(0)
    words = pa.array(np.minimum(random.zipf(2.5, rows), 40), mask=random.random(rows) < 0.3)
    columns = {
        "k": pa.array(random.zipf(2.3, rows), mask=random.random(rows) < 1e-5),
        "word": words.cast(pa.string()),
        "x": random.integers(1000, size=rows),
        "f": random.integers(10, size=rows),
    }
    return {"t": pa.table(columns)}


def _by(key: str, aggregates: str) -> Scenario:
    sql = f"SELECT {key}, {aggregates} FROM t WHERE f < 7 GROUP BY {key}"
    return Scenario(f"rare values: by {key}", skewed, sql, 1, (f"CREATE INDEX ON t ({key})",))


SCENARIOS = [_by("k", "count(*), sum(x)"), _by("word", "avg(x)")]
