"""Rare values of an indexed column: exact, beside the sampled groups of the common ones."""

import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import connect_duckdb

import circa
from bench.answers import Answer, holds, listed_hold, to_answer, too_many_misses
from bench.coverage_cases import exact_answer
from bench.coverage_seeks import skewed

ROWS = 1_500_000
RARE = "rare values"
GROUPS = "SELECT k, count(*) AS n, sum(x) AS total FROM t WHERE f < 7 GROUP BY k"


@pytest.fixture(scope="module")
def table():
    return skewed(ROWS)["t"]


@pytest.fixture(scope="module")
def oracle(table):
    oracle = connect_duckdb()
    oracle.from_arrow(table).create("t")
    return oracle


def indexed(table, **options):
    db = circa.connect(**options)
    db.load("t", table)
    db.sql("CREATE INDEX ON t (k)")
    db.sql("CREATE INDEX ON t (word)")
    return db


@pytest.fixture(scope="module")
def db(table):
    return indexed(table)


def truth_of(oracle, sql, keys=1):
    return to_answer(oracle.sql(sql).to_arrow_table(), keys)


def sampled(db, sql, runs, keys=1, plan=None):
    for seed in range(runs):
        result = db.sql(sql, seed=seed, plan=plan)
        info = result.info
        assert (info["plan"], info["guarantee"], info["all_groups"]) == (
            RARE,
            "probabilistic",
            True,
        )
        assert info["rows_read"] < info["rows_total"] / 2
        yield to_answer(pa.table(result), keys)


@pytest.mark.parametrize(
    ("sql", "keys", "plan"),
    [
        (GROUPS, 1, None),
        ("SELECT word, avg(x) FROM t GROUP BY word", 1, None),
        ("SELECT f < 5, word, sum(x) FROM t GROUP BY ALL", 2, None),
        (f"{GROUPS} HAVING count(*) > 2", 1, RARE),
    ],
)
def test_all_groups_hold_together(db, oracle, sql, keys, plan):
    truth = truth_of(oracle, sql, keys)
    found = sampled(db, f"{sql} ERROR WITHIN 10%", 40, keys, plan)
    assert not too_many_misses(sum(not holds(answer, truth, 0.1) for answer in found), 40)


def test_the_check_fails_intervals_that_are_too_narrow(db, oracle):
    truth, misses = truth_of(oracle, GROUPS), 0
    for answer in sampled(db, f"{GROUPS} ERROR WITHIN 10%", 20):
        values = np.repeat(answer.values[::3], 3, axis=0)
        misses += not holds(Answer(answer.keys, values + (answer.values - values) / 10), truth, 0.1)
    assert too_many_misses(misses, 20)


@pytest.mark.parametrize(
    "ending", ["ORDER BY k DESC NULLS FIRST", "ORDER BY k % 7, k LIMIT 50 OFFSET 1"]
)
def test_both_parts_share_the_order_and_the_limit(db, oracle, ending):
    result = db.sql(f"{GROUPS} {ending} ERROR WITHIN 10%")
    assert result.info["plan"] == RARE
    assert result.columns == ["k", "n", "n_lo", "n_hi", "total", "total_lo", "total_hi"]
    assert [row[0] for row in result] == [r[0] for r in oracle.sql(f"{GROUPS} {ending}").fetchall()]


def test_an_order_by_an_estimate_that_is_not_shown(db, oracle):
    sql = "SELECT k, avg(x) FROM t GROUP BY k ORDER BY count(*) DESC"
    result = db.sql(f"{sql} ERROR WITHIN 10%")
    assert (result.info["plan"], len(result.rows[0])) == (RARE, 4)
    assert [row[0] for row in result][:3] == [row[0] for row in oracle.sql(sql).fetchall()[:3]]


def test_a_row_limit_lists_every_group_where_the_rare_rows_fit(db, oracle):
    truth = truth_of(oracle, GROUPS)
    result = db.sql(f"{GROUPS} ROWS WITHIN 30%")
    assert (result.info["plan"], result.info["all_groups"]) == (RARE, True)
    assert result.info["rows_read"] <= 0.3 * ROWS
    assert listed_hold(to_answer(pa.table(result), 1), truth, True)
    tight = db.sql(f"{GROUPS} ROWS WITHIN 1%").info
    assert (tight["plan"], tight["all_groups"]) == ("row sample", False)


def test_a_stream_shows_the_rare_groups_from_the_start(db, oracle):
    truth = truth_of(oracle, GROUPS)
    *looks, last = db.stream(f"{GROUPS} ERROR WITHIN 3%", plan=RARE)
    assert looks
    assert all(listed_hold(to_answer(pa.table(look), 1), truth, True) for look in looks)
    assert holds(to_answer(pa.table(last), 1), truth, 0.03)


def test_a_filter_on_rare_values_reads_only_their_rows(db, table):
    sql = "SELECT x, word FROM t WHERE k IN (4, 5, 6, 900, -1)"
    result = db.sql(sql)
    assert (result.info["plan"], result.info["rows_total"]) == (RARE, ROWS)
    assert result.info["rows_read"] < ROWS / 8
    passing = table.filter(np.isin(table["k"].to_numpy(), [4, 5, 6, 900]))
    assert pa.table(result).to_pydict() == passing.select(["x", "word"]).to_pydict()
    assert db.sql("SELECT sum(x) FROM t WHERE k IN (1, 4)").info["plan"] == "exact scan"


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        (GROUPS, "only a budget of error or rows"),
        (f"{GROUPS} ERROR WITHIN 0.1%", "even the common values need most rows"),
        (f"{GROUPS} ERROR WITHIN 10% GROUPS ABOVE 1%", "dismiss the small ones"),
        (f"{GROUPS} ORDER BY n DESC LIMIT 2 ERROR WITHIN 10%", "dismiss the small ones"),
        (f"{GROUPS} ERROR WITHIN 10% CONFIDENCE 100%", "sure bounds"),
        ("SELECT f, sum(x) FROM t GROUP BY f ERROR WITHIN 10%", "neither groups by an indexed"),
    ],
)
def test_it_is_left_out_where_it_does_not_pay(db, sql, reason):
    plans = {row["plan"]: row for row in pa.table(db.sql(f"EXPLAIN {sql}")).to_pylist()}
    assert reason in plans[RARE]["reason"]
    assert [name for name, row in plans.items() if row["chosen"]] not in ([], [RARE])


def test_answers_repeat_after_an_append_and_a_reopening(table, tmp_path):
    db = indexed(pa.concat_tables([table, table]), path=tmp_path)
    sql = f"{GROUPS} ERROR WITHIN 10%"
    db.sql(sql)
    db.append("t", pa.table({"k": [-7], "word": ["new"], "x": [3], "f": [0]}))
    result = db.sql(sql)
    assert result.info["plan"] == RARE
    assert (-7, 1, 1, 1, 3, 3, 3) in result.rows
    assert result.rows == circa.connect(tmp_path, threads=1).sql(sql).rows
    plans = pa.table(db.sql(f"EXPLAIN ANALYZE {sql}")).to_pylist()
    assert [(row["plan"], row["rows_read"]) for row in plans if row["chosen"]] == [
        (RARE, result.info["rows_read"])
    ]


def test_a_value_that_an_append_makes_common_is_counted_once(table):
    tables = [table, table, table.slice(0, 400_000).set_column(0, "k", pa.array([9] * 400_000))]
    db = indexed(pa.concat_tables(tables[:2]))
    before = db.sql("SHOW INDEXES").rows[0][5]
    db.append("t", tables[2])
    assert db.sql("SHOW INDEXES").rows[0][5] < before
    (answer,) = sampled(db, f"{GROUPS} ERROR WITHIN 10% CONFIDENCE 99.99%", 1)
    assert holds(answer, exact_answer(pa.concat_tables(tables), GROUPS, 1), 0.1)
