"""Limits that leave room for one or two rounds, on a column whose values are far from even."""

import numpy as np
import pyarrow as pa
import pytest

import circa

ROWS = 2_000_000
SAMPLE = "CREATE SAMPLE ON t STRATIFIED BY k WITH SIZE 3%"


@pytest.fixture(scope="module")
def columns():
    random = np.random.default_rng(1)
    return {
        "k": random.choice(44, ROWS, p=[0.5, 0.3, 0.12, 0.04] + [0.001] * 40),
        "g": random.integers(3, size=ROWS),
        "q": random.integers(1, 50, ROWS),
    }


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "with a sample"])
def db(request, columns):
    db = circa.connect()
    db.load("t", pa.table(columns))
    if request.param:
        db.sql(SAMPLE)
    return db


@pytest.mark.parametrize("keys", ["", "GROUP BY g"])
def test_energy_that_is_spent_buys_an_estimate(db, keys):
    # What a millijoule buys depends on the machine, so the budgets span a wide range.
    for joules in np.geomspace(2e-4, 5e-2, 30):
        sql = f"SELECT sum(q * q) FROM t WHERE k < 2 {keys} ENERGY WITHIN {joules:.6f} J"
        info = db.sql(sql).info
        assert info["joules"] <= round(joules, 6)
        assert info["plan"] != "statistics" or info["joules"] < joules / 2, sql
    assert info["rows_read"] > 0


@pytest.mark.parametrize("rows", [3000, 4000, 5000, 7000, 10_000])
def test_few_rows_narrow_the_bounds_of_groups(db, columns, rows):
    sql = f"SELECT k, sum(q * q) FROM t WHERE k < 3 GROUP BY k ORDER BY k ROWS WITHIN {rows}"
    result = db.sql(f"{sql} CONFIDENCE 99.9%")
    assert result.info["rows_read"] <= rows
    assert [row[0] for row in result.rows] == [0, 1, 2]
    for k, _, low, high in result.rows:
        truth = (columns["q"][columns["k"] == k] ** 2).sum()
        assert truth / 3 < low <= truth <= high < truth * 3
