"""Limits on rows near what the exact scan reads, where the statistics spare it a segment."""

import numpy as np
import pyarrow as pa
import pytest

import circa

PART = 600_000
PREPARATIONS = {
    "sample": lambda db: db.sql("CREATE SAMPLE ON t STRATIFIED BY k WITH SIZE 20%"),
    "index": lambda db: db.sql("CREATE INDEX ON t (k)"),
}


@pytest.fixture(scope="module", params=PREPARATIONS)
def db(request):
    random = np.random.default_rng(0)
    db = circa.connect()
    for part, add in enumerate((db.load, db.append)):
        columns = {
            "part": np.full(PART, part),
            "k": random.integers(3, size=PART),
            "x": random.normal(size=PART),
        }
        add("t", pa.table(columns))
    PREPARATIONS[request.param](db)
    return db


@pytest.mark.parametrize("limit", [PART - 1, PART, PART + 5000, 2 * PART - 1])
@pytest.mark.parametrize("error", ["0.01%", "5%"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT k, avg(x) FROM t WHERE part = 0 GROUP BY k",
        "SELECT sum(x * x) FROM t WHERE part = 0 AND k = 1",
    ],
)
def test_no_other_copy_of_the_table_takes_a_query_past_its_limit(db, query, error, limit):
    info = db.sql(f"{query} ERROR WITHIN {error} ROWS WITHIN {limit}").info
    assert 0 < info["rows_read"] <= limit
    assert info["budget_met"] or limit < PART
