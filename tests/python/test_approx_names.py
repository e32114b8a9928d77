"""What the approx_ names allow, and distinct counts under a budget in larger queries."""

import re

import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb
from random_reports import random_report, report_table

import circa
from bench.answers import holds, to_answer, too_many_misses
from bench.coverage_cases import exact_answer

ROWS = 1_200_000
RUNS = 10


@pytest.fixture(scope="module")
def tables():
    random = np.random.default_rng(3)
    common = random.random(ROWS) < 0.97
    return {
        "t": pa.table(
            {
                "x": random.integers(100, 1000, ROWS),
                "f": random.integers(10, size=ROWS),
                "k": random.integers(3, size=ROWS),
                "id": random.integers(1 << 40, size=ROWS // 2).repeat(2),
                "shop": np.where(common, random.integers(2, size=ROWS), 2 + np.arange(ROWS) % 30),
            }
        ),
        "u": pa.table({"f": np.arange(20) % 10, "tag": np.arange(20) % 3}),
        "kinds": pa.table({"k": [0, 1, 2], "name": list("abc"), "size": [5, 5, 6]}),
    }


@pytest.fixture(scope="module")
def db(tables):
    db = circa.connect()
    for name, table in tables.items():
        db.load(name, table)
    return db


def plain(sql):
    sql = sql.replace("approx_count_distinct(", "count(DISTINCT ")
    return sql.replace("approx_", "")


def misses(db, tables, sql, keys, error, budget=""):
    truth = exact_answer(tables, plain(sql), keys)
    results = (db.sql(f"{sql} {budget}", seed=seed) for seed in range(RUNS))
    return sum(not holds(to_answer(pa.table(result), keys), truth, error) for result in results)


@pytest.mark.parametrize(
    "call", ["approx_count(*)", "approx_sum(x)", "approx_avg(x)", "approx_quantile(x, 0.9)"]
)
def test_a_name_alone_is_an_error_budget_of_two_percent(db, tables, call):
    sql = f"SELECT {call} FROM t WHERE f < 7"
    result = db.sql(sql)
    assert result.info["guarantee"] == "probabilistic"
    assert result.rows == db.sql(f"{plain(sql)} ERROR WITHIN 2%").rows
    assert not too_many_misses(misses(db, tables, sql, 0, 0.02), RUNS)
    assert too_many_misses(misses(db, tables, sql, 0, 1e-5), RUNS)


@pytest.mark.parametrize(
    ("clauses", "meaning"),
    [
        ("ERROR WITHIN 10%", ""),
        ("ERROR WITHIN 0%", ""),
        ("ROWS WITHIN 50%", ""),
        ("CONFIDENCE 99.9%", "ERROR WITHIN 2%"),
        ("METHOD normal", "ERROR WITHIN 2%"),
    ],
)
def test_budget_clauses_rule(db, clauses, meaning):
    sql = f"SELECT approx_sum(x) FROM t WHERE f < 7 {clauses}"
    assert db.sql(sql).rows == db.sql(f"{plain(sql)} {meaning}").rows


@pytest.mark.parametrize(
    "other", ["sum(x)", "count(DISTINCT id)", "(SELECT sum(x) FROM t WHERE f < 5) + approx_avg(0)"]
)
@pytest.mark.parametrize("call", ["approx_avg(x)", "approx_count_distinct(id)"])
def test_a_plain_aggregate_beside_them_stays_exact(db, tables, call, other):
    sql = f"SELECT {other}, {call} FROM t WHERE f < 7"
    exact, true = exact_answer(tables, plain(sql), 0).values[:, 0]
    ((*own, _, low, high),) = db.sql(f"{sql} CONFIDENCE 99.99%").rows
    assert own == [exact] * 3
    assert low * (1 - 1e-12) <= true <= high * (1 + 1e-12)


def test_under_a_budget_the_names_change_no_random_report():
    db = circa.connect()
    db.load("t", report_table(200_000))
    for seed in range(40):
        sql = f"{random_report(seed).sql} ERROR WITHIN 20%"
        renamed = re.sub(r"\b(count|sum|avg|median)\((x|y|price|DISTINCT)\b", r"approx_\g<0>", sql)
        assert repr(db.sql(renamed).rows) == repr(db.sql(sql).rows), renamed


def test_streams_plans_and_parameters_know_of_the_budget(db):
    sql = "SELECT approx_quantile(x, ?) AS q FROM t WHERE f < ?"
    *_, last = db.stream(sql, parameters=[0.9, 7])
    assert last.columns == ["q", "q_lo", "q_hi"]
    assert last.info["guarantee"] == "probabilistic"
    assert db.prepare(sql).sql(parameters=[0.9, 7]).info["rows_read"] < ROWS / 2
    explained = "EXPLAIN SELECT approx_sum(x) FROM t WHERE f < 7"
    assert db.sql(explained).rows == db.sql(f"{plain(explained)} ERROR WITHIN 2%").rows


@pytest.mark.parametrize(
    "sql_type",
    [
        "TINYINT",
        "UTINYINT",
        "SMALLINT",
        "USMALLINT",
        "INTEGER",
        "UINTEGER",
        "BIGINT",
        "UBIGINT",
        "HUGEINT",
        "FLOAT",
        "DOUBLE",
        "DECIMAL(9,2)",
        "DATE",
        "TIME",
        "TIMESTAMP",
        "TIMESTAMPTZ",
    ],
)
def test_names_and_types_are_duckdbs(sql_type):
    x = f"NULL::{sql_type}"
    sql = f"SELECT approx_quantile({x}, 0.5), approx_count_distinct({x})"
    result, expected = circa.connect().sql(sql), ask_duckdb(connect_duckdb(), sql)
    assert result.types[::3] == expected.types
    assert [name.split("(")[0] for name in result.columns[::3]] == [
        name.split("(")[0] for name in expected.names
    ]


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        ("SELECT k, count(DISTINCT id), sum(x) FROM t WHERE f < 7 GROUP BY ROLLUP (k)", 1),
        ("SELECT k, count(DISTINCT id) / sum(count(DISTINCT id)) OVER () FROM t GROUP BY k", 1),
        ("SELECT count(DISTINCT id) FROM t WHERE x > (SELECT avg(x) FROM t WHERE f < 7)", 0),
        ("SELECT sum(x) / (SELECT count(DISTINCT id) FROM t WHERE f < 7) FROM t WHERE k = 1", 0),
        ("SELECT tag, count(DISTINCT id) FROM t JOIN u USING (f) WHERE x < 200 GROUP BY tag", 1),
    ],
)
def test_distinct_counts_hold_their_bounds_in_larger_queries(db, tables, sql, keys):
    assert not too_many_misses(misses(db, tables, sql, keys, 0.1, "ERROR WITHIN 10%"), RUNS)


def test_subtotals_of_distinct_counts_are_sketched(db):
    result = db.sql(
        "SELECT k, approx_count_distinct(id) FROM t GROUP BY ROLLUP (k) ERROR WITHIN 10%"
    )
    assert all(low < high for *_, low, high in result.rows)


def test_a_report_is_sampled_where_a_join_folds_its_keys_into_one(db, tables):
    sql = "SELECT kinds.k, name, size, approx_sum(x) FROM t JOIN kinds ON t.k = kinds.k "
    sql += "GROUP BY ROLLUP (1, 2, 3)"
    assert db.sql(f"{sql} ERROR WITHIN 5%").info["guarantee"] == "probabilistic"
    assert not too_many_misses(misses(db, tables, sql, 3, 0.05, "ERROR WITHIN 5%"), RUNS)


def test_an_estimated_threshold_bounds_a_distinct_count_from_both_sides(db, tables):
    sql = "SELECT count(DISTINCT x) FROM t WHERE x > (SELECT avg(x) FROM t WHERE f < 7)"
    true = exact_answer(tables, sql, 0).values[0, 0]
    ((_, low, high),) = db.sql(f"{sql} ROWS WITHIN 5% CONFIDENCE 99.99%").rows
    assert 0.9 * true < low < true <= high <= ROWS


@pytest.mark.parametrize(
    ("sql", "keys", "plan"),
    [
        ("SELECT approx_count_distinct(id) FROM t WHERE shop = 1", 0, "index seek"),
        ("SELECT shop, approx_count_distinct(id) FROM t GROUP BY shop", 1, "rare values"),
    ],
)
def test_a_plan_with_an_index_keeps_to_a_tighter_budget(tables, sql, keys, plan):
    db = circa.connect()
    db.load("t", tables["t"])
    db.sql("CREATE INDEX ON t (shop)")
    result = db.sql(f"{sql} ERROR WITHIN 0.01%", plan=plan)
    assert result.info["budget_met"]
    assert holds(to_answer(pa.table(result), keys), exact_answer(tables, plain(sql), keys), 1e-4)
