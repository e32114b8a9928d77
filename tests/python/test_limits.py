"""Budgets of rows, energy and time. How long they take is for the benchmark to say."""

import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import Answer, listed_hold, to_answer, too_many_misses
from bench.coverage_cases import exact_answer

ROWS = 2_400_000
PARTS = 12
QUERY = "SELECT sum(x * y) AS s, avg(y) AS a, count(*) AS n FROM t WHERE f < 6"


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(3)
    place = np.arange(ROWS)
    return pa.table(
        {
            # Its mean drifts from segment to segment, and its range does not show it.
            "x": np.where(random.random(ROWS) < 0.2 + 0.6 * place / ROWS, 900, 100),
            "y": pa.array(random.uniform(1, 100, ROWS), mask=random.random(ROWS) < 0.1),
            "f": random.integers(10, size=ROWS),
            "g": random.integers(5, size=ROWS),
            "many": random.integers(300, size=ROWS),
            "word": pa.array(["ash", "elm", "oak"]).take(random.integers(3, size=ROWS)),
            "id": place,
        }
    )


def load(table, **options):
    """In segments of slightly different sizes, whose rows get different weights."""
    db = circa.connect(**options)
    ends = [round(ROWS * (i / PARTS) ** 1.02) for i in range(PARTS + 1)]
    for i in range(PARTS):
        (db.append if i else db.load)("t", table.slice(ends[i], ends[i + 1] - ends[i]))
    return db


@pytest.fixture(scope="module")
def db(table):
    return load(table)


def width(result, column=0):
    return result.rows[0][column + 2] - result.rows[0][column + 1]


def misses_of(db, table, sql, budget, keys, runs, shrink=1):
    truth = exact_answer(table, sql, keys)
    misses = 0
    for seed in range(runs):
        result = db.sql(f"{sql} {budget}", seed=seed)
        answer = to_answer(pa.table(result), keys)
        values = np.repeat(answer.values[::3], 3, axis=0)
        shrunk = Answer(answer.keys, values + (answer.values - values) / shrink)
        misses += not listed_hold(
            shrunk if shrink > 1 else answer, truth, result.info["all_groups"]
        )
    return misses


@pytest.mark.parametrize(
    "budget",
    [
        "ROWS WITHIN 600",
        "ROWS WITHIN 4000",
        "ROWS WITHIN 1%",
        "ROWS WITHIN 30%",
        "ENERGY WITHIN 10 mJ",
        "WITHIN 300 us",
        "ERROR WITHIN 0.1% ROWS WITHIN 2%",
    ],
)
@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        (QUERY, 0),
        ("SELECT median(y), stddev_pop(x), max(y) FROM t WHERE f > 0", 0),
        ("SELECT g, word, sum(x), avg(y) FROM t GROUP BY ALL", 2),
        ("SELECT many, sum(x) FROM t WHERE f < 8 GROUP BY ALL", 1),
    ],
)
def test_intervals_hold_under_every_limit(db, table, sql, keys, budget):
    assert not too_many_misses(misses_of(db, table, sql, budget, keys, 25), 25)


def test_the_check_fails_intervals_that_are_too_narrow(db, table):
    assert too_many_misses(misses_of(db, table, QUERY, "ROWS WITHIN 2%", 0, 25, shrink=5), 25)


@pytest.mark.parametrize(
    ("clause", "field", "amounts"),
    [
        ("ROWS WITHIN {}", "rows_read", [0, 1000, 10_000, 100_000, 1_000_000]),
        ("ENERGY WITHIN {} J", "joules", [1e-8, 0.05, 0.5]),
    ],
)
def test_ten_times_the_budget_is_kept_too_and_narrows(db, clause, field, amounts):
    if field == "joules":  # they are shares of the calibrated cost
        whole = db.sql(f"{QUERY} ENERGY WITHIN 1 kJ").info["joules"]
        amounts = [share * whole for share in amounts]
    results = [db.sql(f"{QUERY} {clause.format(amount)}") for amount in amounts]
    assert all(r.info[field] <= amount for r, amount in zip(results, amounts, strict=True))
    assert np.all(np.diff([width(result) for result in results]) < 0)


@pytest.mark.parametrize("aggregate", ["max(y)", "avg(y)"])
def test_rows_of_groups_that_are_passed_over_count_too(db, aggregate):
    sql = f"SELECT many < 3, {aggregate} FROM t GROUP BY 1 ROWS WITHIN 60000 ERROR WITHIN 2%"
    assert max(db.sql(sql, seed=seed).info["rows_read"] for seed in range(5)) <= 60_000


def test_a_scan_whose_groups_do_not_fit_leaves_a_sample(db):
    sql = "SELECT id::VARCHAR || word, count(*) FROM t GROUP BY 1"
    result = db.sql(f"{sql} ENERGY WITHIN {db.sql(sql).info['joules'] * 0.7:.6f} J")
    assert len(result) > 1000
    assert not result.info["all_groups"]


def test_a_small_budget_of_energy_finds_a_row(db):
    whole = db.sql("SELECT id FROM t ENERGY WITHIN 1 kJ").info["joules"]  # as calibrated
    assert len(db.sql(f"SELECT id FROM t LIMIT 1 ENERGY WITHIN {whole / 25:.9f} J")) == 1


def test_a_short_interval_does_not_cut_the_budget(db):
    *_, last = db.stream(f"{QUERY} ROWS WITHIN 20% INTERVAL 1 us")
    assert last.info["rows_read"] > 0.18 * ROWS


def test_few_rows_are_enough_to_beat_the_statistics(table):
    db = circa.connect()
    db.load("t", table.slice(0, 1_000_000))
    sql = "SELECT avg(x + f) FROM t"
    assert width(db.sql(f"{sql} ROWS WITHIN 0.1%")) < width(db.sql(f"{sql} ROWS WITHIN 0")) / 4


@pytest.mark.parametrize(
    ("budget", "limit"),
    [("ROWS WITHIN 5", "rows"), ("ENERGY WITHIN 1 nJ", "energy"), ("WITHIN 0 us", "time")],
)
def test_a_budget_too_small_gives_the_bounds_of_the_statistics(db, table, budget, limit):
    result = db.sql(f"{QUERY} {budget}")
    info = result.info
    assert (info["plan"], info["guarantee"]) == ("statistics", "deterministic")
    assert (info["rows_read"], info["joules"], info["stopped_by"]) == (0, 0, limit)
    assert info["is_final"]
    assert not info["budget_met"]
    assert listed_hold(to_answer(pa.table(result), 0), exact_answer(table, QUERY, 0), True)
    assert 1 <= result.rows[0][4] <= result.rows[0][3] <= result.rows[0][5] <= 100.001

    grouped = db.sql(f"SELECT g, count(*) FROM t GROUP BY g {budget}")
    assert not grouped.info["all_groups"]
    assert grouped.info["unlisted_group_rows"] == ROWS


@pytest.mark.parametrize("budget", ["ROWS WITHIN 100%", "ENERGY WITHIN 1 kJ", "WITHIN 1 hour"])
def test_the_answer_is_exact_whenever_that_fits(db, budget):
    result = db.sql(f"{QUERY} {budget}")
    assert result.rows[0][::3] == result.rows[0][1::3] == db.sql(QUERY).rows[0]
    assert (result.info["guarantee"], result.info["stopped_by"]) == ("exact", "")
    assert result.info["budget_met"]


def test_a_little_more_than_the_exact_energy_is_enough(db):
    db.prepare("SELECT 1 ENERGY WITHIN 1 J")
    joules = db.sql(QUERY).info["joules"]
    assert db.sql(f"{QUERY} ENERGY WITHIN {joules * 1.3:.6f} J").info["guarantee"] == "exact"
    assert db.sql(f"{QUERY} ENERGY WITHIN {joules / 3:.6f} J").info["guarantee"] != "exact"


def test_the_first_budget_that_is_reached_stops_it(db):
    by_error = db.sql(f"{QUERY} ERROR WITHIN 10% ROWS WITHIN 50%")
    assert by_error.rows == db.sql(f"{QUERY} ERROR WITHIN 10% ROWS WITHIN 50%").rows
    assert by_error.info["budget_met"]
    assert by_error.info["rows_read"] < 0.05 * ROWS
    by_rows = db.sql(f"{QUERY} ERROR WITHIN 0.01% ROWS WITHIN 5% WITHIN 1 hour").info
    assert (by_rows["budget_met"], by_rows["stopped_by"]) == (False, "rows")
    assert 0.04 * ROWS < by_rows["rows_read"] <= 0.05 * ROWS


def test_a_budget_of_rows_repeats_whatever_the_threads_and_the_calibration(db, table):
    other = load(table, threads=1)
    other.prepare("SELECT 1 WITHIN 1 s")
    for budget in ("ROWS WITHIN 20%", "ERROR WITHIN 0.5%", "ERROR WITHIN 1% MINIMIZE ENERGY"):
        sql = f"SELECT g, sum(y) FROM t WHERE f < 9 GROUP BY g {budget}"
        assert db.sql(sql, seed=4).rows == other.sql(sql, seed=4).rows


def test_rows_are_proven_only_when_they_are(db):
    sql = "SELECT f < 1, count(*) FROM t GROUP BY 1 ORDER BY 2 DESC LIMIT 1 ROWS WITHIN 5%"
    assert db.sql(sql).info["all_groups"]
    tied = "SELECT g, count(*) FROM t GROUP BY g ORDER BY 2 DESC LIMIT 1 ROWS WITHIN 1%"
    assert not db.sql(tied).info["all_groups"]


def test_an_aggregate_without_bounds_has_null_limits(db):
    result = db.sql("SELECT max(word) FROM t WHERE f = 1 ROWS WITHIN 1%")
    assert result.rows == [("oak", None, None)]


@pytest.mark.parametrize("budget", ["ROWS WITHIN 300000", "ENERGY WITHIN 3 mJ", "WITHIN 200 us"])
@pytest.mark.parametrize("order", ["", "ORDER BY x, id LIMIT 50", "ORDER BY id DESC"])
def test_a_selection_is_exact_or_marked_incomplete(db, budget, order):
    sql = f"SELECT id, x FROM t WHERE many = 7 AND f < 5 {order}"
    result = db.sql(f"{sql} {budget}")
    if result.info["guarantee"] == "exact":
        assert result.rows == db.sql(sql).rows
    else:
        assert not result.info["all_groups"]
        assert not result.info["budget_met"]
        assert len(set(result.rows)) == len(result)
        assert set(result.rows) <= set(db.sql(sql.partition("ORDER")[0]).rows)
    assert db.sql(f"{sql} WITHIN 1 hour").rows == db.sql(sql).rows


def test_a_limit_that_the_first_rows_fill_is_exact(db):
    sql = "SELECT id FROM t WHERE f = 3 LIMIT 5"
    result = db.sql(f"{sql} ROWS WITHIN 50%")
    assert (result.rows, result.info["guarantee"]) == (db.sql(sql).rows, "exact")


@pytest.mark.parametrize(
    "budget", ["ROWS WITHIN 30%", "INTERVAL 50 us", "WITHIN 500 us INTERVAL 0 s"]
)
def test_a_stream_narrows_and_ends(db, budget):
    *looks, last = db.stream(f"{QUERY} {budget}")
    assert last.info["is_final"]
    assert not any(look.info["is_final"] or look.info["budget_met"] for look in looks)
    assert np.all(np.diff([width(result) for result in (*looks, last)]) <= 0)
    if "WITHIN" not in budget:
        assert looks
        assert last.info["guarantee"] == "exact"


@pytest.mark.parametrize("budget", ["", "ERROR WITHIN 0.001%"])
def test_a_stream_reads_no_rounds_that_only_delay_it(db, budget):
    (groups,) = db.stream(f"SELECT id % 200000 AS k, sum(y) FROM t GROUP BY k {budget}")
    assert len(groups) == 200_000
    assert groups.info["rounds"] <= 3
    # A row of a sampled median costs many times what one of an exact median does.
    *looks, last = db.stream(f"SELECT median(id) FROM t {budget}")
    assert 0 < looks[-1].info["rows_read"] < ROWS / 20
    assert last.rows[0][0] == pytest.approx((ROWS - 1) / 2, rel=1e-5 if budget else 0)


def test_a_long_interval_needs_no_interim_result(db):
    assert [r.info["guarantee"] for r in db.stream(f"{QUERY} INTERVAL 1 min")] == ["exact"]


@pytest.mark.parametrize("method", ["normal", "bootstrap", "hoeffding"])
def test_a_method_keeps_a_budget_of_energy(db, method):
    joules = db.sql(QUERY).info["joules"] / 2
    assert (
        db.sql(f"{QUERY} METHOD {method} ENERGY WITHIN {joules:.9f} J").info["joules"]
        < joules + 1e-9
    )


def test_a_group_that_bounds_prove_to_pass_is_listed_without_an_estimate():
    db = circa.connect()
    db.load("t", pa.table({"x": [-np.inf, 30.0, 40.0], "y": [1, 2, 3]}))
    result = db.sql("SELECT sum(x * y) FROM t HAVING min(x) < 20 ROWS WITHIN 1")
    assert (len(result), result.info["all_groups"]) == (1, True)
