"""Thresholds that a sample of the same table estimates: with skew, NULLs and heavy ties."""

import re
from functools import partial

import numpy as np
import pyarrow as pa

from bench.coverage_cases import Scenario

# On fewer rows, a subquery is quicker to work out exactly.
_ENLARGEMENT = 6


def measurements(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    uniform = random.integers(1000, size=rows)
    return pa.table(
        {
            "x": uniform,
            "skewed": pa.array(random.gamma(2, 50, rows).round(1), mask=random.random(rows) < 0.1),
            "signed": random.integers(-300, 1000, rows),
            # A third of the rows lie at the mean, give or take its sampling error.
            "tied": np.where(random.random(rows) < 1 / 3, 500, uniform + 1),
            "f": random.integers(10, size=rows, dtype=np.int8),
            "k": random.integers(3, size=rows, dtype=np.int8),
        }
    )


def _table_for(sql: str, rows: int) -> pa.Table:
    table = measurements(rows * _ENLARGEMENT)
    return table.select([name for name in table.column_names if name in re.findall(r"\w+", sql)])


def _above_mean(outputs: str, column: str) -> str:
    return f"SELECT {outputs} FROM t WHERE {column} > (SELECT avg({column}) FROM t WHERE f < 7)"


SCENARIOS = [
    Scenario(name, partial(_table_for, sql), sql, keys)
    for name, sql, keys in [
        ("above a subquery's mean", _above_mean("count(*) AS n, sum(x) AS total", "x"), 0),
        ("the same, skewed and with NULLs", _above_mean("sum(skewed) AS total", "skewed"), 0),
        ("the same, of signed values", _above_mean("avg(signed) AS mean", "x"), 0),
        ("the same, on a heavy tie", _above_mean("count(*) AS n", "tied"), 0),
        ("the same, by group", _above_mean("k, sum(x) AS total", "x") + " GROUP BY k", 1),
        (
            "a share of a subquery's total",
            "SELECT sum(x) / (SELECT sum(x) FROM t WHERE f < 7) AS part FROM t WHERE f < 4",
            0,
        ),
    ]
]
