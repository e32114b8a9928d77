"""Scalar subqueries under budgets, against DuckDB. The exact cases are in tests/sql."""

import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import holds, listed_hold, to_answer, too_many_misses
from bench.coverage_cases import exact_answer
from bench.coverage_subqueries import SCENARIOS, measurements

ROWS = 8_000_000
RUNS = 30
MEAN = "(SELECT avg(x) FROM t WHERE f < 7)"
ABOVE = f"SELECT count(*) AS n, sum(x) AS total FROM t WHERE x > {MEAN}"


@pytest.fixture(scope="module")
def table():
    return measurements(ROWS)


@pytest.fixture(scope="module")
def db(table):
    db = circa.connect()
    db.load("t", table)
    return db


def runs(db, sql, keys=0, count=RUNS):
    for seed in range(count):
        result = db.sql(sql, seed=seed)
        yield result.info, to_answer(pa.table(result), keys)


@pytest.mark.parametrize("case", SCENARIOS, ids=lambda case: case.name)
def test_error_budgets_hold(db, table, case):
    truth = exact_answer(table, case.sql, case.keys)
    found = list(runs(db, f"{case.sql} ERROR WITHIN 10%", case.keys))
    assert not too_many_misses(sum(not holds(answer, truth, 0.1) for _, answer in found), RUNS)
    assert all(info["budget_met"] and info["confidence"] == 0.95 for info, _ in found)
    # Only the exact mean tells on which side of it the tied rows lie.
    sampled = sum(info["rows_read"] < ROWS / 4 for info, _ in found)
    assert sampled == 0 if "tie" in case.name else sampled > RUNS / 2


def test_trusting_the_inner_estimate_would_miss(db, table):
    sql = "SELECT count(*) FROM t WHERE tied > {}"
    inner = "SELECT avg(tied) FROM t WHERE f < 7"
    truth = exact_answer(table, sql.format(f"({inner})"), 0)
    misses = 0
    for seed in range(RUNS):
        guess = db.sql(f"{inner} ERROR WITHIN 2.5%", seed=seed).rows[0][0]
        result = db.sql(sql.format(guess) + " ERROR WITHIN 10%", seed=seed)
        misses += not holds(to_answer(pa.table(result), 0), truth, 0.1)
    assert too_many_misses(misses, RUNS)


SHAPES = [
    (f"SELECT sum(signed), avg(signed), min(x), max(skewed) FROM t WHERE x <= 0.5 * {MEAN}", 0),
    (f"SELECT count(skewed) FROM t WHERE NOT (x < {MEAN} OR skewed >= {MEAN} / 4)", 0),
    (f"SELECT count(*) FROM t WHERE skewed > {MEAN} / 4 OR x > {MEAN}", 0),
    (f"SELECT count(*) FROM t WHERE abs(x - {MEAN}) > (SELECT stddev(x) FROM t WHERE f > 1)", 0),
    (f"SELECT count(*) FROM t WHERE ({MEAN} - signed) / -{MEAN} > 0.5", 0),
    (f"SELECT count(*) FROM t WHERE abs(x - {MEAN}) / {MEAN} < 0.5", 0),
    (f"SELECT count(*) FROM t WHERE x BETWEEN {MEAN} - 200 AND {MEAN} + 100", 0),
    (f"SELECT sum(x) FILTER (skewed < {MEAN} / 5) / sum(x) FROM t WHERE f = 3", 0),
    (f"SELECT f, count(*) FROM t WHERE x > 50.0 * f GROUP BY f HAVING avg(x) > 1.27 * {MEAN}", 1),
    (f"SELECT f, count(*) FROM t WHERE x > {MEAN} + 50.0 * f GROUP BY f ORDER BY 2 LIMIT 2", 1),
    (f"SELECT median(x), sum(x - {MEAN}) FROM t WHERE x = round({MEAN}) OR f = 1", 0),
    ("SELECT count(*), sum(x) FROM t WHERE x > (SELECT avg(x) FROM t WHERE f + k = 11 + x)", 0),
    ("SELECT count(*), sum(x) FROM t WHERE x > (SELECT avg(x) FROM t WHERE f + k > 11 + x)", 0),
    ("SELECT sum(x) * (SELECT avg(x) FROM t WHERE f > 9), count(*) FROM t WHERE f < 5", 0),
]


@pytest.mark.parametrize(("sql", "keys"), SHAPES)
def test_every_shape_keeps_an_error_budget_and_a_limit(db, table, sql, keys):
    truth = exact_answer(table, sql, keys)
    for info, answer in runs(db, f"{sql} ERROR WITHIN 10% CONFIDENCE 99.9%", keys, 2):
        assert holds(answer, truth, 0.1)
        assert info["all_groups"]
    for rows in (0, 4000, 400_000):
        for info, answer in runs(db, f"{sql} ROWS WITHIN {rows} CONFIDENCE 99.9%", keys, 3):
            assert info["rows_read"] <= rows
            assert (keys and not info["all_groups"]) or listed_hold(answer, truth, True)


def test_a_limit_gives_useful_intervals_or_the_exact_answer(db):
    result = db.sql(f"{ABOVE} ROWS WITHIN 5%")
    _, low, high, *_ = result.rows[0]
    assert high < 1.15 * low
    assert result.info["stopped_by"] == "rows"
    assert db.sql(f"{ABOVE} ROWS WITHIN {2 * ROWS}").info["guarantee"] == "exact"
    assert not db.sql(f"{ABOVE} ERROR WITHIN 0.1% ROWS WITHIN 1%").info["budget_met"]
    assert db.sql(f"{ABOVE} ERROR WITHIN 10% ROWS WITHIN 20%").info["budget_met"]
    assert db.sql(f"{ABOVE} ENERGY WITHIN 1 mJ").info["joules"] <= 1e-3
    with pytest.raises(circa.Error, match="the subquery has to be exact"):
        db.sql(f"SELECT x FROM t WHERE x > {MEAN} LIMIT 1 ROWS WITHIN 1%")


def test_a_group_that_may_be_empty_is_not_listed_as_proven(db, table):
    sql = f"SELECT x // 5 AS bin, count(*) FROM t WHERE x > {MEAN} AND x < 520 GROUP BY bin"
    truth = exact_answer(table, sql, 1)
    assert all(holds(answer, truth, 0.3) for _, answer in runs(db, f"{sql} ERROR WITHIN 30%", 1, 3))
    assert not db.sql(f"{sql} ROWS WITHIN 1%").info["all_groups"]


def test_a_stream_holds_throughout_and_ends_exact(db, table):
    truth = exact_answer(table, ABOVE, 0)
    results = list(db.stream(ABOVE))
    assert results[0].info["rows_read"] < ROWS / 4
    assert all(listed_hold(to_answer(pa.table(each), 0), truth, True) for each in results)
    assert results[-1].info["guarantee"] == "exact"


def test_answers_repeat_on_any_threads(db, table):
    single = circa.connect(threads=1)
    single.load("t", table)
    sql = f"{ABOVE} ERROR WITHIN 10%"
    assert single.sql(sql, seed=3).rows == db.sql(sql, seed=3).rows != db.sql(sql, seed=4).rows


def test_explain_lists_the_plans_of_each_part(db):
    for budget, plan in (("", "exact scan"), ("ERROR WITHIN 10%", "row sample")):
        rows = pa.table(db.sql(f"EXPLAIN ANALYZE {ABOVE} {budget}")).to_pylist()
        chosen = [row for row in rows if row["chosen"]]
        assert [row["plan"] for row in chosen] == [f"subquery: {plan}", plan]
        assert all(row["rows_read"] > 0 for row in chosen)


@pytest.mark.parametrize("outer", ["t", "t JOIN kinds USING (k)"])
def test_a_join_too_large_to_make_is_walked(outer):
    rows = 1_000_000
    k, x = np.arange(rows) % 10, np.arange(rows) % 97
    db = circa.connect(memory_limit=10**9)
    db.load("t", pa.table({"k": k, "x": x}))
    db.load("kinds", pa.table({"k": np.arange(20) % 10}))
    threshold = np.mean([x[k == key].mean() ** 2 for key in range(10)]) / 50
    truth = (x > threshold).sum() * (1 if outer == "t" else 2)
    inner = "SELECT avg(a.x * b.x) / 50 FROM t a JOIN t b USING (k)"
    result = db.sql(f"SELECT count(*) FROM {outer} WHERE x > ({inner}) ERROR WITHIN 5%", seed=1)
    ((value, low, high),) = result.rows
    assert result.info["budget_met"]
    assert low <= truth <= high
    assert value == pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize("aggregate", ["max", "avg"])
def test_a_join_that_walks_cannot_speed_up_is_exact(aggregate):
    db = circa.connect()
    db.load("t", pa.table({"k": [1, 1, 2, 2], "x": [1, 2, 3, 4]}))
    inner = f"SELECT {aggregate}(a.x + b.x) / 2 FROM t a JOIN t b USING (k)"
    result = db.sql(f"SELECT count(*) FROM t WHERE x < ({inner}) ERROR WITHIN 5%")
    assert result.rows == [({"max": 3, "avg": 2}[aggregate],) * 3]
    assert result.info["guarantee"] == "exact"
