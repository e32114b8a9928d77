"""count(DISTINCT), exact and under budgets, against DuckDB."""

import decimal

import numpy as np
import pyarrow as pa
import pytest
from duckdb_oracle import ask_duckdb, connect_duckdb, difference

import circa
from bench.answers import holds, listed_hold, to_answer, too_many_misses
from bench.coverage_cases import exact_answer
from bench.coverage_distinct import SCENARIOS, visits

SKETCH = "minimum values"
ROWS = 300_000


def awkward():
    random = np.random.default_rng(5)

    def nulls(values, share=0.1, **options):
        return pa.array(values, mask=random.random(ROWS) < share, **options)

    wide = random.integers(-(2**63), 2**63 - 1, 90_000)[random.integers(90_000, size=ROWS)]
    wide[:2] = -(2**63), 2**63 - 1
    reals = random.normal(size=50_000)[random.integers(50_000, size=ROWS)]
    reals[:6] = 0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf
    huge = [decimal.Decimal(int(value) * 10**15 + 1) for value in wide[:500]]
    text = pa.array(random.integers(250_000, size=ROWS)).cast(pa.string()).to_pylist()
    text[:3] = "", "a", "a\0"
    return pa.table(
        {
            "id": np.arange(ROWS),
            "few": nulls(random.integers(7, size=ROWS)),
            "dense": nulls(random.integers(-20_000, 20_000, ROWS) * 5),
            "sparse": random.integers(2**40, size=60_000)[random.integers(60_000, size=ROWS)],
            "wide": nulls(wide),
            "real": nulls(reals),
            "cents": random.integers(5000, size=ROWS) / 100,
            "huge": pa.array(huge, pa.decimal128(38, 0)).take(
                nulls(random.integers(500, size=ROWS))
            ),
            "word": nulls(random.integers(300, size=ROWS)).cast(pa.string()),
            "text": nulls(text),
            "day": pa.array(random.integers(18_000, 19_000, ROWS, np.int32), pa.date32()),
            "flag": nulls(random.random(ROWS) < 0.5),
            "nothing": nulls(np.zeros(ROWS, np.int32), 1),
        }
    )


@pytest.fixture(scope="module")
def engines():
    table = awkward()
    db = circa.connect()
    db.load("t", table.slice(0, 200_000))
    db.append("t", table.slice(200_000))
    oracle = connect_duckdb()
    oracle.register("t", table)
    return db, oracle


ARGUMENTS = [
    *("id", "few", "dense", "sparse", "wide", "real", "cents", "huge", "word", "text", "day"),
    *("flag", "nothing", "dense // 7", "length(word)", "nullif(few, 3)", "id + sparse"),
    *("word || few", "month(day)", "1", "NULL"),
]
SHAPES = {
    "alone": "SELECT count(DISTINCT {}) AS n FROM t",
    "filtered": "SELECT count(DISTINCT {}) AS n, sum(cents) AS s FROM t WHERE cents < 9",
    "no rows": "SELECT count(DISTINCT {}) AS n FROM t WHERE id + few < 0",
    "few groups": "SELECT few, count(DISTINCT {}) FILTER (flag) AS n, median(id) FROM t GROUP BY 1",
    "many groups": "SELECT dense, day, count(DISTINCT {}) AS n FROM t WHERE few < 2 GROUP BY ALL",
    "hashed keys": "SELECT sparse % 999, huge, count(DISTINCT {}) AS n FROM t GROUP BY ALL",
    "two": "SELECT word, count(DISTINCT {}) AS n, count(DISTINCT day) AS d FROM t GROUP BY word",
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=list(SHAPES))
def test_exact_counts_equal_duckdb(engines, shape):
    db, oracle = engines
    for argument in ARGUMENTS:
        sql = shape.format(argument)
        assert difference(db.sql(sql), ask_duckdb(oracle, sql), ordered=False) is None, sql


def test_a_dictionary_answers_without_reading_rows(engines):
    result = engines[0].sql("SELECT count(DISTINCT word) FROM t")
    assert result.rows == [(300,)] and result.info["rows_read"] == 0


TABLES = visits(400_000)


@pytest.fixture(scope="module")
def site():
    db = circa.connect()
    db.load("t", TABLES["t"])
    return db


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_intervals_hold(site, scenario):
    runs = 60
    truth = exact_answer(TABLES, scenario.sql, scenario.keys)
    misses = narrow_misses = 0
    for seed in range(runs):
        result = site.sql(f"{scenario.sql} ERROR WITHIN 10%", seed=seed, plan=SKETCH)
        assert result.info["guarantee"] == "probabilistic"
        answer = to_answer(pa.table(result), scenario.keys)
        misses += result.info["budget_met"] and not holds(answer, truth, 0.1)
        narrow_misses += not holds(answer, truth, 0.01)
    assert not too_many_misses(misses, runs)
    assert too_many_misses(narrow_misses, runs)


@pytest.mark.parametrize("budget", ["5%", "15000", "5% OF MAX", "5% CONFIDENCE 99.9%"])
def test_an_error_budget_takes_a_sketch_of_wide_values(site, budget):
    sql = "SELECT count(DISTINCT visitor) FROM t WHERE f < 9"
    ((truth,),) = site.sql(sql).rows
    result = site.sql(f"{sql} ERROR WITHIN {budget}")
    ((value, low, high),) = result.rows
    assert result.info["plan"] == SKETCH and result.info["budget_met"]
    assert low <= truth <= high
    assert max(high - value, value - low) <= (15000 if budget == "15000" else 0.05 * high)


def test_plain_aggregates_stay_exact_beside_an_approximate_one(site):
    plain = "sum(visitor), count(DISTINCT visitor // 2), min(page)"
    (wanted,) = site.sql(f"SELECT {plain} FROM t").rows
    result = site.sql(f"SELECT approx_count_distinct(visitor), {plain} FROM t", plan=SKETCH)
    (row,) = result.rows
    assert row[1] < row[2]
    assert row[3::3] == row[4::3] == row[5::3] == wanted


def test_sure_bounds_take_the_exact_count(site):
    sql = "SELECT count(DISTINCT visitor) FROM t"
    ((truth,),) = site.sql(sql).rows
    assert site.sql(f"{sql} ERROR WITHIN 5% CONFIDENCE 100%").rows == [(truth,) * 3]


def test_a_sample_that_sees_every_value_ends_the_query(site):
    result = site.sql("SELECT count(DISTINCT region) FROM t WHERE f < 7 ERROR WITHIN 1%")
    assert result.rows == [(5, 5, 5)] and result.info["rows_read"] < 40_000


@pytest.mark.parametrize("rows", [0, 600, 50_000])
def test_a_row_budget_gives_sure_bounds(site, rows):
    sql = "SELECT region, count(DISTINCT visitor), count(DISTINCT page) FROM t GROUP BY region"
    result = site.sql(f"{sql} ROWS WITHIN {rows or 1}")
    assert result.info["rows_read"] <= rows
    truth = exact_answer(TABLES, sql, 1)
    assert listed_hold(to_answer(pa.table(result), 1), truth, result.info["all_groups"])


def test_a_sample_estimates_equally_frequent_values(db):
    db.load("t", pa.table({"x": np.arange(1_000_000) % 50_000 * (2**40 + 1)}))
    ((value, low, high),) = db.sql("SELECT count(DISTINCT x) FROM t ROWS WITHIN 5%").rows
    assert low < 40_000 and 45_000 < value < 55_000 and high >= 50_000


def test_threads_do_not_change_an_estimate():
    sql = "SELECT region, count(DISTINCT visitor) FROM t GROUP BY region ERROR WITHIN 10%"
    answers = []
    for threads in (1, 2, 8):
        db = circa.connect(threads=threads)
        db.load("t", TABLES["t"])
        answers.append(db.sql(sql, seed=3, plan=SKETCH).rows)
    assert answers[0] == answers[1] == answers[2]


def test_a_stored_sketch_counts_no_more_values_than_rows(db):
    db.load("t", pa.table({"x": np.arange(200_000) ** 2}))
    for seed in range(4):
        db.sql(f"CREATE SYNOPSIS k ON t (x) USING kmv SEED {seed}")
        result = db.sql("SELECT count(DISTINCT x) FROM t ERROR WITHIN 2%")
        assert result.info["plan"] == "synopsis k" and max(result.rows[0]) <= 200_000
        db.sql("DROP SYNOPSIS k")
