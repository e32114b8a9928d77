"""Random walks through many-to-many joins, against DuckDB's exact answers."""

import threading
from functools import cache

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import circa
from bench.answers import holds, listed_hold, to_answer, too_many_misses
from bench.coverage_cases import exact_answer
from bench.coverage_walks import SCENARIOS, activity

WALKS = "random walks"
PAIRS = "clicks JOIN orders ON visitor = buyer"
TABLES = activity(100_000)
RUNS = 40


def connect(tables, **options):
    db = circa.connect(**options)
    for name, table in tables.items():
        db.load(name, table)
    return db


@pytest.fixture(scope="module")
def db():
    return connect(TABLES)


@pytest.fixture(scope="module")
def huge():
    """Each of 10 keys has 100,000 rows, so the join of `t` with itself has 10^11."""
    row = np.arange(1_000_000)
    columns = {"k": row % 10, "x": row // 10 % 100, "id": row, "g": row % 10 // 4 * 1000 + 1}
    return connect({"t": pa.table(columns)})


SELF = "t a JOIN t b ON a.k = b.k"


@cache
def truth_of(sql, keys):
    return exact_answer(TABLES, sql, keys)


def answer_of(result, keys=0):
    return to_answer(pa.table(result), keys)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_intervals_hold(db, scenario):
    truth = truth_of(scenario.sql, scenario.keys)
    misses = narrow_misses = 0
    for seed in range(RUNS):
        result = db.sql(f"{scenario.sql} ERROR WITHIN 10%", seed=seed, plan=WALKS)
        assert result.info["guarantee"] == "probabilistic" and result.info["all_groups"]
        answer = answer_of(result, scenario.keys)
        misses += not holds(answer, truth, 0.1)
        value, low, high = (answer.values[i::3] for i in range(3))
        narrow_misses += np.any(abs(value - truth.values) > (high - low) / 12)
    assert not too_many_misses(misses, RUNS)
    assert too_many_misses(narrow_misses, RUNS)


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        (
            f"SELECT sum(price) FILTER (WHERE page = 'home') / count(page) FROM {PAIRS}",
            0,
        ),
        (
            f"SELECT count(*) FILTER (WHERE item < 99), avg(1e9 - price) FROM {PAIRS}",
            0,
        ),
        (f"SELECT sum(-price * item) FROM {PAIRS} WHERE price > 50 AND page IS NULL", 0),
        (f"SELECT channel, page, count(*) FROM {PAIRS} GROUP BY 1, 2", 2),
        (f"SELECT upper(page), sum(price) FROM {PAIRS} WHERE page <> 'home' GROUP BY 1", 1),
        (f"SELECT 0 * (dwell - 40), count(*) FROM {PAIRS} GROUP BY 1", 1),
        (f"SELECT size, count(*) FROM {PAIRS} JOIN items ON item = id AND id < 3 GROUP BY 1", 1),
        (f"SELECT size, count(*) FROM {PAIRS} LEFT JOIN items ON item = id GROUP BY 1", 1),
        (f"SELECT count(id) FROM {PAIRS} LEFT JOIN items ON item = id AND id > dwell", 0),
        (f"SELECT count(*) FROM {PAIRS} LEFT JOIN tags ON item = tagged WHERE tagged IS NULL", 0),
        (f"SELECT count(*) FROM {PAIRS} WHERE item IN (SELECT tagged FROM tags)", 0),
        (
            f"SELECT count(*) FROM {PAIRS} "
            "WHERE NOT EXISTS (SELECT 1 FROM tags WHERE tagged = item)",
            0,
        ),
        ("SELECT count(price) FROM clicks LEFT JOIN orders ON visitor = buyer AND dwell > 40", 0),
        ("SELECT sum(a.item) FROM orders a JOIN orders b USING (buyer, channel)", 0),
        ("SELECT count(*) FROM clicks a JOIN clicks b ON a.page = b.page AND a.dwell < 20", 0),
        ("SELECT count(*) FROM orders, tags WHERE item < tagged", 0),
        (
            f"SELECT item < 30, sum(price) s FROM {PAIRS} GROUP BY 1 HAVING s > 2e7",
            1,
        ),
        (f"SELECT item < 30, count(*) n FROM {PAIRS} GROUP BY 1 ORDER BY n DESC LIMIT 1", 1),
    ],
)
def test_every_kind_of_step_and_clause(db, sql, keys):
    result = db.sql(f"{sql} ERROR WITHIN 5% CONFIDENCE 99.9%", plan=WALKS)
    assert result.info["plan"] == WALKS and result.info["all_groups"] and result.info["budget_met"]
    assert holds(answer_of(result, keys), truth_of(sql, keys), 0.05)


@pytest.mark.parametrize(
    ("sql", "keys", "budget"),
    [
        (f"SELECT max(price), count(*) FROM {PAIRS}", 0, "ERROR WITHIN 5%"),
        (f"SELECT sum(price) FROM {PAIRS}", 0, "ERROR WITHIN 0.01%"),
        (f"SELECT sum(price) FROM {PAIRS}", 0, "ERROR WITHIN 5% CONFIDENCE 100%"),
        (f"SELECT sum(price) FROM {PAIRS}", 0, "ROWS WITHIN 100000000"),
        (f"SELECT sum(price) FROM {PAIRS}", 0, "WITHIN 100 s"),
        (f"SELECT sum(1 / (dwell - price)) FROM {PAIRS}", 0, "ERROR WITHIN 5%"),
        (f"SELECT count(*), sum(price) FROM {PAIRS} WHERE dwell + price < 0", 0, "ERROR WITHIN 5%"),
        (f"SELECT buyer, sum(dwell * price) FROM {PAIRS} GROUP BY 1", 1, "ERROR WITHIN 5%"),
    ],
)
def test_the_exact_join_takes_over(db, sql, keys, budget):
    result = db.sql(f"{sql} {budget}")
    assert result.info["guarantee"] == "exact"
    assert holds(answer_of(result, keys), truth_of(sql, keys), 1e-9)
    plans = pa.table(db.sql(f"EXPLAIN {sql} {budget}")).to_pylist()
    assert [plan["chosen"] for plan in plans if plan["plan"] == WALKS] == [False]


def test_a_rare_group_is_never_lost():
    rows = np.arange(4001)
    rare = pa.table({"k": np.where(rows == 0, -1, rows % 4), "g": rows == 0})
    db = connect({"t": rare})
    sql = f"SELECT a.g, sum(b.k) FROM {SELF} GROUP BY 1 ORDER BY 1 ERROR WITHIN 10%"
    assert [row[:2] for row in db.sql(sql).rows] == [(False, 6_000_000), (True, -1)]
    waived = db.sql(f"{sql} GROUPS ABOVE 1%", plan=WALKS)
    assert waived.rows[0][1] == pytest.approx(6_000_000, rel=0.1)
    assert len(waived) == 2 or 1 <= waived.info["unlisted_group_rows"] <= 40_000


def test_a_join_too_large_to_compute(huge):
    result = huge.sql(f"SELECT a.g, count(*), avg(b.x) FROM {SELF} GROUP BY 1 ERROR WITHIN 2%")
    assert result.info["plan"] == WALKS and result.info["all_groups"]
    assert result.info["rows_read"] < 1_000_000
    rows = sorted(result.rows)
    assert [row[1] for row in rows] == pytest.approx([4e10, 4e10, 2e10], rel=0.02)
    assert [row[4] for row in rows] == pytest.approx([49.5] * 3, rel=0.02)


def test_semi_joins_rule_out_groups_that_have_no_partner(huge):
    result = huge.sql(f"SELECT a.g, sum(a.x) FROM {SELF} WHERE b.k < 8 GROUP BY 1 ERROR WITHIN 5%")
    assert result.info["plan"] == WALKS and result.info["all_groups"]
    assert sorted(row[0] for row in result.rows) == [1, 1001]


def test_a_selective_table_becomes_the_root(huge):
    for name in "ab":
        sql = f"SELECT sum(a.x + b.x) FROM {SELF} WHERE {name}.id % 20 + {name}.x = 0"
        result = huge.sql(f"{sql} ERROR WITHIN 1%")
        assert result.info["plan"] == WALKS and result.info["rows_read"] < 500_000
        assert result.rows[0][0] == pytest.approx(1000 * 100_000 * 49.5, rel=0.01)


def test_answers_repeat_on_any_number_of_threads():
    sql = f"SELECT page, avg(dwell), sum(price) FROM {PAIRS} GROUP BY 1 ERROR WITHIN 3%"
    dbs = [connect(TABLES, threads=threads) for threads in (1, 2, 5)]
    first, *others = (db.sql(sql, plan=WALKS).rows for db in dbs + dbs)
    assert all(rows == first for rows in others)
    assert dbs[0].sql(sql, seed=1, plan=WALKS).rows != first


@pytest.mark.parametrize("rows", [0, 1, 30, 5000, 50_000])
def test_a_budget_of_rows(db, rows):
    sql = f"SELECT page, count(*), sum(price), avg(dwell) FROM {PAIRS} GROUP BY 1"
    result = db.sql(f"{sql} ROWS WITHIN {rows}", plan=WALKS)
    info = result.info
    assert (info["rows_read"], info["stopped_by"], info["budget_met"]) == (rows, "rows", rows > 0)
    assert info["all_groups"] == (len(result) == 3) == (info["unlisted_group_rows"] == 0)
    assert listed_hold(answer_of(result, 1), truth_of(sql, 1), info["all_groups"])


@pytest.mark.parametrize(
    ("limit", "name"), [("WITHIN 5 ms", "time"), ("ENERGY WITHIN {} J", "energy")]
)
def test_other_limits_end_the_walks(huge, limit, name):
    sql = f"SELECT sum(a.x * b.x) FROM {SELF} ERROR WITHIN 0.001%"
    joules = huge.sql(f"{sql} ROWS WITHIN 50000 ENERGY WITHIN 1 kJ").info["joules"]  # as calibrated
    result = huge.sql(f"{sql} {limit.format(joules)}")
    info = result.info
    assert (info["plan"], info["stopped_by"], info["budget_met"]) == (WALKS, name, False)
    assert result.rows[0][1] <= 49.5**2 * 1e11 <= result.rows[0][2]
    assert name != "energy" or 8 / 9 * joules < info["joules"] <= joules


def test_a_stream_narrows(huge):
    results = list(huge.stream(f"SELECT avg(a.x * b.x) FROM {SELF} ERROR WITHIN 0.5%"))
    assert [result.info["is_final"] for result in results] == [False] * (len(results) - 1) + [True]
    _, lows, highs = zip(*(result.rows[0] for result in results), strict=True)
    assert len(results) > 2 and lows[-1] <= 49.5**2 <= highs[-1]
    assert list(lows) == sorted(lows) and list(highs) == sorted(highs, reverse=True)


def test_explain_names_the_order_and_counts_the_walks(huge):
    sql = f"SELECT sum(a.x * b.x) FROM {SELF} ERROR WITHIN 1%"
    walks, exact = pa.table(huge.sql(f"EXPLAIN ANALYZE {sql}")).to_pylist()
    assert walks["chosen"] and walks["reason"].endswith("from a to b")
    assert walks["rows_read"] == huge.sql(sql).info["rows_read"]
    assert walks["predicted_rows"] == pytest.approx(walks["rows_read"], rel=0.5)
    assert (exact["chosen"], exact["predicted_rows"]) == (False, 10**11)


def test_walks_can_be_cancelled(huge):
    stream = huge.stream(f"SELECT sum(a.x) FROM {SELF} ROWS WITHIN 50000000000 INTERVAL 50 ms")
    next(stream)
    threading.Timer(0.02, huge.interrupt).start()
    with pytest.raises(circa.Cancelled):
        list(stream)


def test_forcing_and_errors(db):
    sql = f"SELECT sum(price) FROM {PAIRS}"
    exact = db.sql(f"{sql} ERROR WITHIN 20%", plan="exact scan")
    assert holds(answer_of(exact), truth_of(sql, 0), 1e-9)
    with pytest.raises(circa.Error, match=r"cannot force .* only count, sum and avg"):
        db.sql(f"SELECT min(price) FROM {PAIRS} ERROR WITHIN 5%", plan=WALKS)
    with pytest.raises(circa.Error, match=r"home|cart"):
        db.sql(f"SELECT count((page || item)::INT) FROM {PAIRS} ERROR WITHIN 5%")


def random_join(random):
    """Three or four tables, each joined to any earlier one, and grouped by one or two."""
    count = random.integers(3, 5)
    sql = "t0 JOIN t1 ON t0.a = t1.a"
    for i in range(2, count):
        kind = random.choice(["JOIN", "LEFT JOIN"])
        probe = random.choice(["t{}.b", "coalesce(t{}.b, 1)"]).format(random.integers(i))
        more = random.choice(["", f" AND t{i}.g < 9", f" AND t{random.integers(i)}.g > 2"])
        sql += f" {kind} t{i} ON {probe} = t{i}.{random.choice(['a', 'id'])}{more}"
    where = random.choice(["true", "t{}.a < 6", "t2.b IS NULL", "t{}.g > t0.b"])
    keys = [f"t{i}.g" for i in random.choice(count, random.integers(1, 3), replace=False)]
    return (
        f"SELECT {', '.join(keys)}, count(*), sum(t1.id) FROM {sql} "
        f"WHERE {where.format(random.integers(count))} GROUP BY {', '.join(keys)}"
    ), len(keys)


def test_a_list_that_is_called_complete_is_so():
    random = np.random.default_rng(0)

    def column(values):
        return pa.array(random.integers(values, size=24), mask=random.random(24) < 0.1)

    tables = {
        f"t{i}": pa.table({"id": range(24), "a": column(9), "b": column(12), "g": column(14)})
        for i in range(4)
    }
    db = connect(tables)
    oracle = duckdb.connect(config={"threads": 1})
    for name, table in tables.items():
        oracle.from_arrow(table).create(name)
    proven = 0
    for _ in range(60):
        sql, keys = random_join(random)
        rows = random.choice([60, 3000])
        result = db.sql(f"{sql} ROWS WITHIN {rows} CONFIDENCE 99.99%", plan=WALKS)
        proven += result.info["all_groups"]
        truth = to_answer(oracle.sql(sql).to_arrow_table(), keys)
        assert listed_hold(answer_of(result, keys), truth, result.info["all_groups"]), sql
    assert 10 < proven < 50
