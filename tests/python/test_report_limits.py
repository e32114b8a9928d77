"""Reports with more groups than a limit lets them sample, or roll up."""

import threading

import numpy as np
import pyarrow as pa
import pytest

import circa

ROWS = 1_000_000
ROW = np.arange(ROWS)
Y = np.random.default_rng(0).random(ROWS)
PASSES = Y < 0.7
FROM = "FROM t WHERE y < 0.7"
SURELY = "CONFIDENCE 99.99%"

# Its scan is over at once, and its 1,024 sets have some 18 million rows.
SMALL_ROWS = 20_000
KEYS = [f"c{i}" for i in range(10)]
LONG = (
    f"SELECT grouping({', '.join(KEYS)}) g, sum(x), sum(sum(x)) OVER (ORDER BY c0) "
    f"FROM small GROUP BY CUBE ({', '.join(KEYS)})"
)


@pytest.fixture(scope="module")
def db():
    db = circa.connect()
    db.load("t", pa.table({"j": ROW % 50_000, "x": ROW % 97, "k": ROW % 10, "y": Y}))
    random = np.random.default_rng(1)
    small = {key: random.integers(100, size=SMALL_ROWS) for key in KEYS}
    db.load("small", pa.table({**small, "x": np.arange(SMALL_ROWS)}))
    return db


@pytest.mark.parametrize("keys", ["j", "k", "x, k", "k, j"])
@pytest.mark.parametrize("budget", ["ROWS WITHIN 10%", "ERROR WITHIN 1% ROWS WITHIN 10%"])
def test_a_grand_total_is_about_as_precise_as_its_plain_query(db, keys, budget):
    select = f"SELECT count(*), sum(y) {FROM}"
    sql = f"{select} GROUP BY ROLLUP ({keys}) HAVING grouping({keys.split(',')[0]}) = 1"
    result = db.sql(f"{sql} {budget} {SURELY}", seed=1)
    (row,), (plain,) = result.rows, db.sql(f"{select} ROWS WITHIN 10% {SURELY}", seed=1).rows
    assert result.info["rows_read"] <= ROWS / 10
    for at, truth in ((0, PASSES.sum()), (3, Y[PASSES].sum())):
        value, low, high = row[at : at + 3]
        assert low <= truth <= high
        assert value == pytest.approx(truth, rel=0.03)
        assert high - low < 3 * (plain[at + 2] - plain[at + 1])


def test_subtotals_have_scans_of_their_own(db):
    sql = f"SELECT k, count(*) {FROM} GROUP BY ROLLUP (k, j) HAVING grouping(k, j) = 1"
    rows = db.sql(f"{sql} ROWS WITHIN 20% {SURELY}", seed=1).rows
    assert len(rows) == 10
    for k, value, low, high in rows:
        truth = PASSES[k::10].sum()
        assert 0.85 * truth < low <= truth <= high < 1.15 * truth
        assert low <= value <= high
    plans = {row[0] for row in db.sql(f"EXPLAIN ANALYZE {sql} ROWS WITHIN 20%")}
    assert {"row sample", "subtotal 1: row sample", "subtotal 2: row sample"} <= plans


@pytest.mark.parametrize("limit", ["ROWS WITHIN 100%", "WITHIN 100 s"])
def test_a_limit_that_allows_the_exact_answer_takes_one_scan(db, limit):
    info = db.sql(f"SELECT sum(y) {FROM} GROUP BY ROLLUP (x, k) {limit}").info
    assert info["guarantee"] == "exact"
    assert info["rows_read"] <= ROWS


def test_a_window_over_some_of_the_groups_has_limits_but_no_estimate(db):
    sql = f"SELECT sum(count(*)) OVER (), count(*) {FROM} GROUP BY {{}} ROWS WITHIN 10% {SURELY}"
    total, low, high, own, *_ = db.sql(sql.format("j"), seed=1).rows[0]
    assert total is None
    assert own > 0
    assert low <= PASSES.sum() <= high
    for few in ("x, k", "sqrt(k)"):
        assert db.sql(sql.format(few), seed=1).rows[0][0] == pytest.approx(PASSES.sum(), rel=0.03)


def test_a_subtotal_of_some_of_the_groups_has_no_estimate(db):
    """The limit is too small to share."""
    sql = f"SELECT count(*) {FROM} GROUP BY ROLLUP (j) HAVING grouping(j) = 1 ROWS WITHIN 8000"
    ((total, low, high),) = db.sql(f"{sql} {SURELY}", seed=1).rows
    assert total is None
    assert low <= PASSES.sum() <= high


def test_a_deadline_ends_the_work_after_the_scan(db):
    result = db.sql(f"{LONG} WITHIN 300 ms")
    assert len(result) < 100_000
    assert (result.info["all_groups"], result.info["stopped_by"]) == (False, "time")
    (total,) = (row[1:4] for row in result if row[0] == 1023)
    assert total == (sum(range(SMALL_ROWS)),) * 3


@pytest.mark.parametrize("limit", ["", "WITHIN 100 s"])
def test_a_long_report_can_be_cancelled(db, limit):
    threading.Timer(0.1, db.interrupt).start()
    with pytest.raises(circa.Cancelled):
        db.sql(f"{LONG} {limit}")
    assert db.sql("SELECT count(*) FROM small GROUP BY ROLLUP (x < 0)").rows == [(SMALL_ROWS,)] * 2
